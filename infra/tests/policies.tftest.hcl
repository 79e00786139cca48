# finding_policies are passed to the function through the DynamoDB table.

mock_provider "aws" {
  source = "./tests/aws"
}

variables {
  # Any file will do for a plan.
  package      = "versions.tf"
  state_bucket = "acme-state"
}

run "none_by_default" {
  command = plan

  assert {
    condition     = length(aws_dynamodb_table_item.policies) == 0 && !can(local.environment.DRIFTWIRE_POLICIES)
    error_message = "Policies were set up unasked."
  }
}

run "their_text_is_in_the_table_and_their_hash_in_the_environment" {
  command = plan

  variables {
    finding_policies = { "tags.rego" = "package driftwire.tags\nseverity := \"high\"\n" }
  }

  assert {
    condition     = tomap(jsondecode(jsondecode(aws_dynamodb_table_item.policies[0].item).body.S).data) == var.finding_policies
    error_message = "The item does not have the policies."
  }

  assert {
    condition     = startswith(sha256(jsondecode(aws_dynamodb_table_item.policies[0].item).body.S), local.environment.DRIFTWIRE_POLICIES)
    error_message = "A change of policy would not restart the function."
  }
}

run "too_many_bytes" {
  command = plan

  variables {
    # 180,000 characters of two bytes each.
    finding_policies = { "big.rego" = replace(format("%180000s", ""), " ", "ж") }
  }

  expect_failures = [var.finding_policies]
}

run "a_name_that_is_no_file" {
  command = plan

  variables {
    finding_policies = { tags = "package driftwire.tags" }
  }

  expect_failures = [var.finding_policies]
}
