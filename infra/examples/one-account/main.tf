# A single account that uses eu-west-1 and has no CloudTrail trail yet. IAM and Route 53 events appear
# only in us-east-1, so a forwarder sends them from there. Create the /driftwire/slack parameter
# first, as docs/getting-started.md shows.

provider "aws" {
  region = "eu-west-1"
}

data "aws_caller_identity" "this" {}

locals {
  other_regions = ["us-east-1"]
}

module "driftwire" {
  source       = "../.."
  package      = var.package
  state_bucket = var.state_bucket
  trail        = {}

  watched_accounts = { (data.aws_caller_identity.this.account_id) = local.other_regions }

  sinks = {
    platform = { type = "slack", target = "/driftwire/slack" }
  }

  # Logs alerts instead of sending them. Review them on the dashboard for a week, then remove this.
  record_only = true
}

module "forwarder" {
  source      = "../../modules/forwarder"
  hub_bus_arn = module.driftwire.hub_bus_arn
  regions     = local.other_regions
}
