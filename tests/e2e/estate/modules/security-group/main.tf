# A group whose rules are inline blocks or separate resources, as the caller chooses.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "context" {
  type = any
}

variable "name" {
  type = string
}

variable "vpc_id" {
  type = string
}

variable "inline_rules" {
  type    = bool
  default = true
}

variable "rules" {
  type = list(object({
    port  = number
    cidrs = optional(list(string), ["10.0.0.0/8"])
  }))
  default = []
}

variable "egress" {
  type    = map(any)
  default = {}
}

module "label" {
  source  = "../label"
  context = var.context
  parts   = [var.name]
}

locals {
  separate_rules = flatten([
    for rule in var.rules : [for cidr in rule.cidrs : { port = rule.port, cidr = cidr }]
    if module.label.enabled && !var.inline_rules
  ])
}

resource "aws_security_group" "this" {
  count  = module.label.enabled ? 1 : 0
  name   = module.label.id
  vpc_id = var.vpc_id
  tags   = module.label.tags

  dynamic "ingress" {
    for_each = var.inline_rules ? var.rules : []
    content {
      protocol    = "tcp"
      from_port   = ingress.value.port
      to_port     = ingress.value.port
      cidr_blocks = ingress.value.cidrs
    }
  }

  # In a `map(any)` that also has a string, `true` becomes "true".
  dynamic "egress" {
    for_each = lookup(var.egress, "https", false) == "true" ? [443] : []
    content {
      protocol    = "tcp"
      from_port   = egress.value
      to_port     = egress.value
      cidr_blocks = [var.egress.cidr]
    }
  }
}

resource "aws_vpc_security_group_ingress_rule" "this" {
  for_each          = { for rule in local.separate_rules : format("%d-%s", rule.port, rule.cidr) => rule }
  security_group_id = one(aws_security_group.this[*].id)
  ip_protocol       = "tcp"
  from_port         = each.value.port
  to_port           = each.value.port
  cidr_ipv4         = each.value.cidr
}

output "id" {
  value = try(aws_security_group.this[0].id, null)
}
