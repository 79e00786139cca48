package syntax

deny contains "never" if {
	input.plan ==
}
