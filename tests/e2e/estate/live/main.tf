# A root module that is run in a workspace, with a variables file.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "ports" {
  type    = list(number)
  default = []
}

variable "inline_rules" {
  type    = bool
  default = true
}

variable "scanner_tags" {
  type    = list(string)
  default = ["Owner"]
}

variable "api_token" {
  type    = string
  default = ""
}

provider "aws" {
  region = "us-east-1"

  default_tags {
    tags = { Team = "core", Stage = terraform.workspace }
  }

  ignore_tags {
    keys = var.scanner_tags
  }
}

module "service" {
  source       = "../modules/service"
  stage        = terraform.workspace
  ports        = var.ports
  inline_rules = var.inline_rules
  hardened     = terraform.workspace == "prod"
}

resource "aws_ssm_parameter" "token" {
  name  = "/estate/token"
  type  = "String"
  value = var.api_token
}
