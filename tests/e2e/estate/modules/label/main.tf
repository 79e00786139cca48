# Makes a name and tags from a context that is passed from module to module.

variable "context" {
  type = any
  default = {
    enabled = true
    parts   = []
    tags    = {}
  }
}

variable "enabled" {
  type    = bool
  default = null
}

variable "parts" {
  type    = list(string)
  default = []
}

variable "tags" {
  type    = map(string)
  default = {}
}

variable "letter_case" {
  type    = string
  default = "lower"
}

locals {
  enabled = var.enabled == null ? var.context.enabled : var.enabled
  parts   = compact(distinct(concat(coalesce(var.context.parts, []), var.parts)))
  cleaned = { for part in local.parts : part => var.letter_case == "upper" ? upper(part) :
    var.letter_case == "lower" ? lower(part) : part
  }
  id   = join("-", [for part in local.parts : replace(local.cleaned[part], "/[^a-zA-Z0-9]/", "")])
  tags = merge(var.context.tags, var.tags, { Name = local.id })
}

output "enabled" {
  value = local.enabled
}

output "id" {
  value = local.enabled ? local.id : ""
}

output "tags" {
  value = local.enabled ? local.tags : {}
}

output "context" {
  value = { enabled = local.enabled, parts = local.parts, tags = local.tags }
}
