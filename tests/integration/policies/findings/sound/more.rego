package driftwire.more

severity = "high" {
	input.finding.attribute == "instance_type"
}
