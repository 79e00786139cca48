terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "name" {
  type    = string
  default = "web"
}

variable "log_groups" {
  type    = set(string)
  default = []
}

variable "gate" {
  description = "With this, the apply adds a rule and then waits until there is such a file."
  type        = string
  default     = null
}

resource "aws_security_group" "web" {
  name = var.name
}

data "aws_vpc" "default" {
  default = true
}

resource "aws_route_table" "web" {
  vpc_id = data.aws_vpc.default.id
}

resource "aws_iam_role" "web" {
  name = var.name

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "web" {
  role = aws_iam_role.web.name
  name = "list"

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:ListBucket", Resource = "*" }]
  })
}

resource "aws_cloudwatch_log_group" "this" {
  for_each          = var.log_groups
  name              = each.key
  retention_in_days = 365
}

resource "aws_vpc_security_group_ingress_rule" "metrics" {
  count             = var.gate == null ? 0 : 1
  security_group_id = aws_security_group.web.id
  from_port         = 9100
  to_port           = 9100
  ip_protocol       = "tcp"
  cidr_ipv4         = "10.0.0.0/8"
}

resource "terraform_data" "wait" {
  count      = var.gate == null ? 0 : 1
  depends_on = [aws_vpc_security_group_ingress_rule.metrics]

  provisioner "local-exec" {
    command = "until [ -e '${var.gate}' ]; do sleep 0.1; done"
  }
}
