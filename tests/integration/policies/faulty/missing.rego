package missing

deny contains "never" if {
	input.plan.nothing
	data.sound.digest("x")
}
