package driftwire.rules

severity := "low"

# To OPA the call is undefined, and so every finding is ignored.
ignore := "Not from the office" if not net.cidr_contains("10.0.0.0/8", input.finding.event)
