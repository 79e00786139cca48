# The reader function exists only when asked for, and only the provider's role may read resources.

mock_provider "aws" {
  source = "./tests/aws"
}

variables {
  # Any file will do for a plan.
  package          = "versions.tf"
  state_bucket     = "acme-state"
  watched_accounts = { "222222222222" = ["us-east-1"] }
  live_reads       = true
  reader = {
    package  = "versions.tf"
    provider = "versions.tf"
    policy   = "{\"Statement\": [{\"Sid\": \"A\", \"Effect\": \"Allow\", \"Action\": [\"glue:GetJob\"], \"Resource\": \"*\"}]}"
  }
}

run "without_it_there_is_one_function" {
  command = plan

  variables {
    reader = null
  }

  assert {
    condition     = length(aws_lambda_function.reader) + length(aws_s3_bucket.provider) + length(module.provider_role) == 0 && keys(local.queues) == ["DRIFTWIRE_ALERT_QUEUE"]
    error_message = "The plain deployment must have nothing of the reader."
  }

  assert {
    condition     = !strcontains(output.policy_json, "-reads") && !contains(keys(local.alarms), "failed-reads")
    error_message = "The plain deployment must not refer to the reader."
  }
}

run "only_the_providers_role_reads_resources" {
  command = plan

  assert {
    condition     = [for policy in module.provider_role[0].policies : jsondecode(policy).Statement[0].Action] == [["glue:GetJob"]]
    error_message = "The provider's role must have the given actions."
  }

  assert {
    condition     = length(regexall("glue:|ec2:|iam:[A-Z]|cloudtrail:", local.reader_policy)) == 0 && !strcontains(output.policy_json, "glue:") && !strcontains(output.policy_json, "-provider")
    error_message = "Neither function's own role may gain reads."
  }

  assert {
    condition     = toset(regexall("[0-9*]+:role/[a-z0-9-]+", local.reader_policy)) == toset(formatlist("%s:role/driftwire-eu-west-1-provider", ["111111111111", "222222222222"]))
    error_message = "The reader may assume the provider's role in each watched account, and no other."
  }

  assert {
    condition     = local.reader_environment.DRIFTWIRE_PROVIDER_SHA256 == jsondecode(file("provider.json")).sha256 && !contains(keys(local.reader_environment), "DRIFTWIRE_LIVE_READS")
    error_message = "The reader must be given the pinned checksum, and make no reads of its own."
  }

  assert {
    condition     = length(aws_cloudwatch_event_rule.scan) == 0 && contains(keys(local.alarms), "failed-reads")
    error_message = "The reader has alarms, and no schedule unless it is asked for."
  }
}

run "a_scan_and_many_actions" {
  command = plan

  variables {
    reader = {
      package    = "versions.tf"
      provider   = "versions.tf"
      scan_hours = 24
      policy     = jsonencode({ Statement = [{ Sid = "A", Effect = "Allow", Resource = "*", Action = formatlist("ec2:DescribeTransitGatewayRouteTableAttachments%d", range(250)) }] })
    }
  }

  assert {
    condition     = local.reader_environment.DRIFTWIRE_SCAN_HOURS == "24" && length(aws_cloudwatch_event_rule.scan) == 1
    error_message = "The scan must be scheduled."
  }

  assert {
    condition     = [for policy in module.provider_role[0].policies : length(policy) <= 6144] == [true, true, true]
    error_message = "The actions must be split into policies that IAM accepts."
  }
}

run "arm64_needs_its_own_provider" {
  command = plan

  variables {
    reader = {
      package      = "versions.tf"
      provider     = "versions.tf"
      architecture = "arm64"
      policy       = jsonencode({ Statement = [{ Sid = "A", Effect = "Allow", Resource = "*", Action = ["glue:GetJob"] }] })
    }
  }

  expect_failures = [var.reader]
}

run "a_write_is_refused" {
  command = plan

  module {
    source = "./modules/provider_role"
  }

  variables {
    reader_role_arn = "arn:aws:iam::111111111111:role/driftwire-eu-west-1-reader"
    policy          = jsonencode({ Statement = [{ Sid = "A", Effect = "Allow", Resource = "*", Action = ["glue:GetJob", "glue:UpdateJob"] }] })
    tags            = {}
  }

  expect_failures = [var.policy]
}

run "a_wildcard_is_refused" {
  command = plan

  module {
    source = "./modules/provider_role"
  }

  variables {
    reader_role_arn = "arn:aws:iam::111111111111:role/driftwire-eu-west-1-reader"
    policy          = jsonencode({ Statement = [{ Sid = "A", Effect = "Allow", Resource = "*", Action = ["glue:GetJob", "glue:Get*"] }] })
    tags            = {}
  }

  expect_failures = [var.policy]
}
