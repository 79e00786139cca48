variable "vpc_id" {
  type = string
}

resource "aws_security_group" "service_inline" {
  name   = "service_inline"
  vpc_id = var.vpc_id

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_security_group" "service_separate" {
  name   = "service_separate"
  vpc_id = var.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "service_separate" {
  security_group_id = aws_security_group.service_separate.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.0.0.0/8"
}
