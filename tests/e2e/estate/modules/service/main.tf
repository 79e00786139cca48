# Security groups and instances of each style, with one for each edit that test_estate.py makes.
# The defaults say the opposite of what the runs set.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "stage" {
  type = string
}

variable "ports" {
  type    = list(number)
  default = []
}

variable "inline_rules" {
  type    = bool
  default = true
}

variable "hardened" {
  type    = bool
  default = false
}

data "aws_availability_zones" "all" {}

module "label" {
  source = "../label"
  parts  = ["Acme", var.stage]
  tags   = { Role = "web" }
}

resource "aws_vpc" "this" {
  cidr_block = "10.1.0.0/16"
}

resource "aws_subnet" "this" {
  vpc_id            = aws_vpc.this.id
  cidr_block        = cidrsubnet(aws_vpc.this.cidr_block, 8, 1)
  availability_zone = data.aws_availability_zones.all.names[0]
}

module "inline" {
  source   = "../security-group"
  for_each = toset(["opened", "revoked", "egress", "added", "changed", "default_changed", "key", "prefix"])
  context  = module.label.context
  name     = "inline-${each.key}"
  vpc_id   = aws_vpc.this.id
  rules    = [for port in var.ports : { port = port }]
  egress   = { https = var.hardened, cidr = aws_vpc.this.cidr_block }
}

module "chosen" {
  source       = "../security-group"
  for_each     = toset(["opened", "revoked", "egress", "edited"])
  context      = module.label.context
  name         = "chosen-${each.key}"
  vpc_id       = aws_vpc.this.id
  inline_rules = var.inline_rules
  rules        = [{ port = 22 }]
}

module "host" {
  source             = "../instance"
  for_each           = toset(["type", "tokens", "hops", "groups"])
  context            = module.label.context
  name               = "host-${each.key}"
  subnet_id          = aws_subnet.this.id
  security_group_ids = var.hardened ? [module.inline["opened"].id] : null
  settings           = { for key, value in { metadata = { tokens = "required" } } : key => value if var.hardened }
}
