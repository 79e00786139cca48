# Every ARN and URL that the module builds uses the current AWS partition.

mock_provider "aws" {
  source = "./tests/aws"
}

variables {
  # Any file will do for a plan.
  package          = "versions.tf"
  state_bucket     = "acme-state"
  state_lock_table = "locks"
}

run "china" {
  command = plan

  override_data {
    target = data.aws_partition.this
    values = { partition = "aws-cn", dns_suffix = "amazonaws.com.cn" }
  }

  override_data {
    target = data.aws_region.this
    values = { region = "cn-north-1" }
  }

  variables {
    sinks = {
      chat  = { type = "slack", target = "/chat" }
      queue = { type = "sqs", target = "arn:aws-cn:sqs:cn-north-1:111111111111:drift" }
    }
    watched_accounts = { "222222222222" = ["cn-north-1"] }
  }

  assert {
    condition = toset(flatten(regexall("arn:([^:]+):", join(" ", [
      output.policy_json, output.hub_event_pattern, output.hub_bus_arn, aws_cloudwatch_event_bus_policy.hub[0].policy, local.trail_arn,
    ])))) == toset(["aws-cn"])
    error_message = "An ARN is in another partition."
  }

  assert {
    condition     = local.queue_urls.queue == "https://sqs.cn-north-1.amazonaws.com.cn/111111111111/drift"
    error_message = "A queue's URL is in another partition."
  }
}

run "govcloud" {
  command = plan

  override_data {
    target = data.aws_partition.this
    values = { partition = "aws-us-gov", dns_suffix = "amazonaws.com" }
  }

  override_data {
    target = data.aws_region.this
    values = { region = "us-gov-west-1" }
  }

  variables {
    sinks = {
      chat  = { type = "slack", target = "/chat" }
      queue = { type = "sqs", target = "arn:aws-us-gov:sqs:us-gov-west-1:111111111111:drift" }
    }
    watched_accounts = { "222222222222" = ["us-gov-west-1"] }
  }

  assert {
    condition = toset(flatten(regexall("arn:([^:]+):", join(" ", [
      output.policy_json, output.hub_event_pattern, output.hub_bus_arn, aws_cloudwatch_event_bus_policy.hub[0].policy, local.trail_arn,
    ])))) == toset(["aws-us-gov"])
    error_message = "An ARN is in another partition."
  }

  assert {
    condition     = local.queue_urls.queue == "https://sqs.us-gov-west-1.amazonaws.com/111111111111/drift"
    error_message = "A queue's URL is in another partition."
  }
}
