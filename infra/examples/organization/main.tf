# driftwire in a security account (the hub), watching one member account. For each further account, add
# an entry to watched_accounts, a provider and a forwarder. This assumes an organisation trail exists.

provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "production"
  region = "eu-west-1"

  assume_role {
    role_arn = "arn:aws:iam::${var.production_account}:role/deploy"
  }
}

data "aws_caller_identity" "hub" {}

locals {
  # IAM and Route 53 events appear only in us-east-1.
  regions = ["eu-west-1", "us-east-1"]
}

resource "aws_sns_topic" "on_call" {
  name = "on-call"
}

module "driftwire" {
  source               = "../.."
  package              = var.package
  organization_id      = var.organization_id
  terraform_principals = ["arn:aws:iam::*:role/deploy"]
  alarm_actions        = [aws_sns_topic.on_call.arn]

  watched_accounts = {
    (data.aws_caller_identity.hub.account_id) = local.regions
    (var.production_account)                  = local.regions
  }

  state_buckets = {
    (var.state_bucket) = { lock_table = "terraform-locks", notifications = "listen" }
  }

  sinks = {
    platform = { type = "slack", target = "/driftwire/slack", min_severity = "medium" }
    on-call  = { type = "sns", target = aws_sns_topic.on_call.arn, min_severity = "critical", accounts = [var.production_account] }
  }
}

# Forwards the hub account's us-east-1 events. The forwarder skips the hub's own region.
module "forward_hub" {
  source      = "../../modules/forwarder"
  hub_bus_arn = module.driftwire.hub_bus_arn
  regions     = local.regions
}

module "forward_production" {
  source      = "../../modules/forwarder"
  providers   = { aws = aws.production }
  hub_bus_arn = module.driftwire.hub_bus_arn
  regions     = local.regions
}
