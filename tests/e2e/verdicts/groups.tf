resource "aws_security_group" "inline" {
  for_each = toset(["opened", "revoked", "described", "edited", "egress", "deleted"])
  name     = "inline-${each.key}"

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_security_group" "emptied" {
  name    = "emptied"
  ingress = []
}

resource "aws_security_group" "ignored" {
  name = "ignored"

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }

  lifecycle {
    ignore_changes = [ingress]
  }
}

resource "aws_security_group" "separate" {
  for_each = toset(["opened", "revoked", "described", "edited", "retyped", "tagged"])
  name     = "separate-${each.key}"
}

resource "aws_vpc_security_group_ingress_rule" "ssh" {
  for_each          = aws_security_group.separate
  security_group_id = each.value.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_security_group" "lenient" {
  for_each = toset(["edited", "revoked"])
  name     = "lenient-${each.key}"
}

resource "aws_vpc_security_group_ingress_rule" "lenient" {
  for_each          = aws_security_group.lenient
  security_group_id = each.value.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"

  lifecycle {
    ignore_changes = [cidr_ipv4]
  }
}

resource "aws_security_group" "legacy" {
  for_each = toset(["opened", "revoked", "edited"])
  name     = "legacy-${each.key}"
}

resource "aws_security_group_rule" "ssh" {
  for_each          = aws_security_group.legacy
  security_group_id = each.value.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["10.0.0.0/8"]
}

resource "aws_security_group" "exclusive" {
  name = "exclusive"
}

resource "aws_vpc_security_group_ingress_rule" "exclusive" {
  security_group_id = aws_security_group.exclusive.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_vpc_security_group_rules_exclusive" "all" {
  security_group_id = aws_security_group.exclusive.id
  ingress_rule_ids  = [aws_vpc_security_group_ingress_rule.exclusive.id]
  egress_rule_ids   = []
}

resource "aws_vpc" "defaults" {
  count      = 2
  cidr_block = "10.${count.index}.0.0/16"
}

resource "aws_default_security_group" "with_rules" {
  vpc_id = aws_vpc.defaults[0].id

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_default_security_group" "bare" {
  vpc_id = aws_vpc.defaults[1].id
}

module "group" {
  source   = "./modules/group"
  for_each = { some = [443], none = [] }
  name     = "dynamic-${each.key}"
  ports    = each.value
}
