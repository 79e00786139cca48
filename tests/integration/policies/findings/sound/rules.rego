package driftwire.rules

severity := "low" if input.type == "aws_instance"

ignore := "The bastion is rebuilt every night" if input.finding.address == "aws_security_group.bastion"

route contains "chat" if input.finding.actor.via == "console"
