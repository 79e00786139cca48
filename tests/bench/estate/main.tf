# 200 resources, for comparing one event with a refresh.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  default_tags {
    tags = { Stack = "bench" }
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_security_group" "app" {
  count  = 50
  name   = "app-${count.index}"
  vpc_id = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "https" {
  count             = 50
  security_group_id = aws_security_group.app[count.index].id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_iam_role" "app" {
  count = 50
  name  = "app-${count.index}"

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

variable "workflows" {
  description = "How many of the resources are of a type that only the provider can read."
  type        = number
  default     = 0
}

resource "aws_glue_workflow" "app" {
  count               = var.workflows
  name                = "app-${count.index}"
  max_concurrent_runs = 1
}

resource "aws_cloudwatch_log_group" "app" {
  count = 49 - var.workflows
  name  = "app-${count.index}"
}
