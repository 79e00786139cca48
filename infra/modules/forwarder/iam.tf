# The account's roles: EventBridge sends with one, and the hub reads with another and revokes with a third.

locals {
  # A role that is named as the principal must exist first, and loses the trust if it is made anew.
  trust_in_the_hub = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { AWS = "arn:${local.hub.partition}:iam::${local.hub.account}:root" }
      Action    = "sts:AssumeRole"
      Condition = { ArnEquals = { "aws:PrincipalArn" = local.hub_role_arn } }
    }]
  })

  # These take no resource. An undo reads the group first.
  regional_reads = {
    Effect = "Allow"
    Action = concat(
      ["cloudtrail:LookupEvents"],
      var.allow_live_reads || var.allow_auto_undo ? ["ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules"] : [],
      var.allow_live_reads ? ["ec2:DescribeRouteTables"] : [],
    )
    Resource  = "*"
    Condition = { StringEquals = { "aws:RequestedRegion" = var.regions } }
  }
  role_reads = {
    Effect   = "Allow"
    Action   = ["iam:GetRole", "iam:ListRolePolicies", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies"]
    Resource = "arn:${local.hub.partition}:iam::${local.account}:role/*"
  }
}

resource "aws_iam_role" "send" {
  count = length(local.regions) > 0 ? 1 : 0
  name  = "${local.hub_role_name}-send"
  tags  = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })
}

resource "aws_iam_role_policy" "send" {
  count = length(aws_iam_role.send)
  name  = "send"
  role  = aws_iam_role.send[0].id

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "events:PutEvents", Resource = var.hub_bus_arn }]
  })
}

# In its own account the function needs neither of the next two.
resource "aws_iam_role" "read" {
  count              = local.is_hub_account ? 0 : 1
  name               = "${local.hub_role_name}-read"
  assume_role_policy = local.trust_in_the_hub
  tags               = var.tags
}

resource "aws_iam_role_policy" "read" {
  count = length(aws_iam_role.read)
  name  = "read"
  role  = aws_iam_role.read[0].id

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = concat([local.regional_reads], var.allow_live_reads ? [local.role_reads] : [])
  })
}

resource "aws_iam_role" "undo" {
  count              = var.allow_auto_undo && !local.is_hub_account ? 1 : 0
  name               = "${local.hub_role_name}-undo"
  assume_role_policy = local.trust_in_the_hub
  tags               = var.tags
}

resource "aws_iam_role_policy" "undo" {
  count = length(aws_iam_role.undo)
  name  = "undo"
  role  = aws_iam_role.undo[0].id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = "ec2:RevokeSecurityGroupIngress"
      Resource = [for region in distinct(var.regions) : "arn:${local.hub.partition}:ec2:${region}:${local.account}:security-group/*"]
    }]
  })
}
