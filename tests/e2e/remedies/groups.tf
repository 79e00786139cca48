resource "aws_security_group" "peer" {
  name   = "peer"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group" "inline" {
  name   = "inline"
  vpc_id = aws_vpc.main.id

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_security_group" "inline_revoked" {
  name   = "inline_revoked"
  vpc_id = aws_vpc.main.id

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_security_group" "emptied" {
  name   = "emptied"
  vpc_id = aws_vpc.main.id

  ingress = []
}

resource "aws_security_group" "bare" {
  name   = "bare"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group" "separate" {
  name   = "separate"
  vpc_id = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "separate" {
  security_group_id = aws_security_group.separate.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_security_group" "older" {
  name   = "older"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group_rule" "older" {
  security_group_id = aws_security_group.older.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["10.0.0.0/8"]
}

resource "aws_security_group" "older_revoked" {
  name   = "older_revoked"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group_rule" "older_revoked" {
  security_group_id = aws_security_group.older_revoked.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["10.0.0.0/8"]
}

resource "aws_security_group" "exclusive" {
  name   = "exclusive"
  vpc_id = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "exclusive" {
  security_group_id = aws_security_group.exclusive.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_vpc_security_group_rules_exclusive" "exclusive" {
  security_group_id = aws_security_group.exclusive.id
  egress_rule_ids   = []

  ingress_rule_ids = [aws_vpc_security_group_ingress_rule.exclusive.id]
}

resource "aws_security_group" "tagged" {
  name   = "tagged"
  vpc_id = aws_vpc.main.id

  tags = local.tags
}

locals {
  tags = { Team = "core" }
}
