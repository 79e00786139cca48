# One resource for each way that code can own, or fail to own, what someone edits.
# test_verdicts.py edits each, and compares driftwire's verdict with a real plan.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "tagged"
  region = "us-east-1"

  default_tags {
    tags = { Team = "core" }
  }

  ignore_tags {
    keys         = ["Scanned"]
    key_prefixes = ["cost:"]
  }
}
