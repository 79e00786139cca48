# The function gets permission to read or change watched resources only when a variable asks for it.

mock_provider "aws" {
  source = "./tests/aws"
}

variables {
  # Any file will do for a plan.
  package          = "versions.tf"
  state_bucket     = "acme-state"
  watched_accounts = { "111111111111" = ["us-east-1"], "222222222222" = ["us-east-1"] }
}

run "live_reads" {
  command = plan

  variables {
    live_reads = true
  }

  assert {
    condition     = local.environment.DRIFTWIRE_LIVE_READS == "true" && !contains(keys(local.environment), "DRIFTWIRE_AUTO_UNDO")
    error_message = "The function must be told to read, and not to undo."
  }

  assert {
    condition = toset(regexall("(?:ec2|iam):[A-Z]\\w+|-undo", output.policy_json)) == toset([
      "ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules", "ec2:DescribeRouteTables",
      "iam:GetRole", "iam:ListRolePolicies", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies",
    ])
    error_message = "The policy must have the function's reads, and no others."
  }
}

run "auto_undo_begins_as_a_dry_run" {
  command = plan

  variables {
    auto_undo = {}
  }

  assert {
    condition     = local.environment.DRIFTWIRE_AUTO_UNDO == jsonencode({ dry_run = true, exempt_actors = [], exempt_tags = {}, per_hour = 10 })
    error_message = "The function needs all four keys."
  }

  assert {
    condition     = toset(regexall("(?:ec2|iam):[A-Z]\\w+|-undo", output.policy_json)) == toset(["ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules"])
    error_message = "A dry run reads groups, and can revoke nowhere."
  }
}

run "auto_undo_while_only_recording" {
  command = plan

  variables {
    auto_undo   = { dry_run = false }
    record_only = true
  }

  assert {
    condition     = length(regexall("Revoke|-undo", output.policy_json)) == 0
    error_message = "A function that only records can revoke nowhere."
  }
}

run "auto_undo" {
  command = plan

  variables {
    auto_undo = { dry_run = false, exempt_actors = ["*/break-glass/*"], exempt_tags = { Public = true }, per_hour = 3 }
  }

  assert {
    condition     = local.environment.DRIFTWIRE_AUTO_UNDO == jsonencode({ dry_run = false, exempt_actors = ["*/break-glass/*"], exempt_tags = { Public = "true" }, per_hour = 3 })
    error_message = "The function must get the settings as they were given."
  }

  assert {
    condition = one([for it in jsondecode(output.policy_json).Statement : it if it.Sid == "RevokeIngress"]) == {
      Sid      = "RevokeIngress"
      Effect   = "Allow"
      Action   = ["ec2:RevokeSecurityGroupIngress"]
      Resource = ["arn:aws:ec2:eu-west-1:111111111111:security-group/*", "arn:aws:ec2:us-east-1:111111111111:security-group/*"]
    }
    error_message = "The revoke has a statement of its own, for this account's watched regions."
  }

  assert {
    condition     = one([for it in jsondecode(output.policy_json).Statement : it.Resource if it.Sid == "AssumeUndoRoles"]) == ["arn:aws:iam::222222222222:role/driftwire-eu-west-1-undo"]
    error_message = "Another account is reached through its forwarder's undo role."
  }
}

run "auto_undo_in_an_organization" {
  command = plan

  variables {
    auto_undo       = { dry_run = false }
    organization_id = "o-a1b2c3d4e5"
  }

  assert {
    condition = [for it in jsondecode(output.policy_json).Statement : [it.Resource, it.Condition] if startswith(it.Sid, "AssumeUndo")] == [
      [["arn:aws:iam::*:role/driftwire-eu-west-1-undo"], { StringEquals = { "aws:ResourceOrgID" = "o-a1b2c3d4e5" } }],
    ]
    error_message = "One statement stands for the undo roles of the organisation, and of no one else."
  }
}

run "no_turns_in_an_hour" {
  command = plan

  variables {
    auto_undo = { per_hour = 0 }
  }

  expect_failures = [var.auto_undo]
}

run "an_empty_actor" {
  command = plan

  variables {
    auto_undo = { exempt_actors = [""] }
  }

  expect_failures = [var.auto_undo]
}

run "a_tag_with_no_pattern" {
  command = plan

  variables {
    auto_undo = { exempt_tags = { Public = null } }
  }

  expect_failures = [var.auto_undo]
}
