# An instance, most of whose arguments are null unless the caller sets them.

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

variable "subnet_id" {
  type = string
}

variable "security_group_ids" {
  type    = list(string)
  default = null
}

variable "settings" {
  type    = any
  default = {}
}

module "label" {
  source  = "../label"
  context = var.context
  parts   = [var.name]
}

resource "aws_instance" "this" {
  count                  = module.label.enabled ? 1 : 0
  ami                    = "ami-12c6146b"
  instance_type          = try(var.settings.instance_type, "t3.micro")
  subnet_id              = var.subnet_id
  vpc_security_group_ids = var.security_group_ids
  tags                   = module.label.tags

  dynamic "metadata_options" {
    for_each = length(try(var.settings.metadata, {})) > 0 ? [var.settings.metadata] : []
    content {
      http_tokens                 = try(metadata_options.value.tokens, null)
      http_put_response_hop_limit = try(metadata_options.value.hops, null)
    }
  }
}
