# What the function may do to the cloud that it watches. Unasked, that is nothing.

locals {
  may_revoke = !try(var.auto_undo.dry_run, true) && var.record_only != true

  # modules/forwarder gives its undo role this name.
  undo_role  = "${local.role_name}-undo"
  undo_roles = [for arn in local.read_roles : "${trimsuffix(arn, local.read_role)}${local.undo_role}" if local.may_revoke]

  live_calls = {
    # EC2's reads take no resource. An undo reads the group first, in a dry run too.
    ReadGroups = {
      Action   = ["ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules"]
      Resource = var.live_reads || var.auto_undo != null ? ["*"] : []
    }
    ReadRouteTables = {
      Action   = ["ec2:DescribeRouteTables"]
      Resource = var.live_reads ? ["*"] : []
    }
    ReadRoles = {
      Action   = ["iam:GetRole", "iam:ListRolePolicies", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies"]
      Resource = var.live_reads ? ["arn:${local.partition}:iam::${local.account}:role/*"] : []
    }
    RevokeIngress = {
      Action   = ["ec2:RevokeSecurityGroupIngress"]
      Resource = [for region in local.regions[local.account] : "arn:${local.partition}:ec2:${region}:${local.account}:security-group/*" if local.may_revoke]
    }
    AssumeUndoRoles = {
      Action   = ["sts:AssumeRole"]
      Resource = var.organization_id == null ? local.undo_roles : []
    }
    AssumeUndoRolesInOrganization = {
      Action    = ["sts:AssumeRole"]
      Resource  = var.organization_id != null && length(local.undo_roles) > 0 ? ["arn:${local.partition}:iam::*:role/${local.undo_role}"] : []
      Condition = { StringEquals = { "aws:ResourceOrgID" = var.organization_id } }
    }
  }
}
