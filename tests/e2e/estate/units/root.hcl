# The provider block exists only while Terragrunt runs.

generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<-EOF
    provider "aws" {
      region     = "us-east-1"
      access_key = "testing"
      secret_key = "CANARY-in-a-provider"

      default_tags {
        tags = { Team = "core" }
      }

      ignore_tags {
        key_prefixes = ["cost:"]
      }
    }
  EOF
}

remote_state {
  backend  = "local"
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
  generate = { path = "backend.tf", if_exists = "overwrite" }
}
