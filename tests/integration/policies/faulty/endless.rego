package endless

deny contains "never" if {
	all := numbers.range(1, 10000)
	some a in all
	some b in all
	some c in all
	a + b + c < 0
}
