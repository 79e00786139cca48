locals {
  tag_edits = toset(["added", "changed", "removed", "default_changed", "default_removed"])
}

resource "aws_vpc" "plain" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }
}

resource "aws_vpc" "tags" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }

  lifecycle {
    ignore_changes = [tags]
  }
}

resource "aws_vpc" "tags_all" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }

  lifecycle {
    ignore_changes = [tags_all]
  }
}

resource "aws_vpc" "both" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }

  lifecycle {
    ignore_changes = [tags, tags_all]
  }
}

resource "aws_vpc" "all" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }

  lifecycle {
    ignore_changes = all
  }
}

resource "aws_vpc" "one_key" {
  provider   = aws.tagged
  for_each   = local.tag_edits
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key, Role = "app" }

  lifecycle {
    ignore_changes = [tags["Role"], tags["Owner"], tags["Team"]]
  }
}

resource "aws_vpc" "provider_ignores" {
  provider   = aws.tagged
  for_each   = toset(["key", "prefix"])
  cidr_block = "10.0.0.0/16"
}

resource "aws_vpc" "untagged" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_vpc" "tagged_apart" {
  cidr_block = "10.0.0.0/16"

  lifecycle {
    ignore_changes = [tags]
  }
}

resource "aws_ec2_tag" "apart" {
  resource_id = aws_vpc.tagged_apart.id
  key         = "Role"
  value       = "app"
}
