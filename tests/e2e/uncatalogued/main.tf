# Mostly types that the catalogue does not have, so that only the provider knows their values.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region = "us-east-1"
}

variable "max_runs" {
  type    = number
  default = 1
}

resource "aws_glue_workflow" "etl" {
  for_each            = toset(["burst", "failing", "life", "quiet", "unread"])
  name                = each.key
  max_concurrent_runs = 1
}

resource "aws_glue_workflow" "adopted" {
  name                = "adopted"
  max_concurrent_runs = var.max_runs
}

resource "aws_cognito_user_pool" "customers" {
  name                = "customers"
  deletion_protection = "ACTIVE"
}

resource "aws_cognito_identity_provider" "google" {
  user_pool_id  = aws_cognito_user_pool.customers.id
  provider_name = "Google"
  provider_type = "Google"

  provider_details = {
    client_id     = "web"
    client_secret = "old-canary"
  }
}

resource "aws_cloudwatch_log_resource_policy" "delivery" {
  policy_name = "delivery"

  policy_document = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "events.amazonaws.com" }, Action = "logs:PutLogEvents", Resource = "*" }]
  })
}

resource "aws_backup_vault" "main" {
  name        = "main"
  kms_key_arn = "arn:aws:kms:us-east-1:123456789012:key/11111111-1111-1111-1111-111111111111"
}

resource "aws_iam_user" "ci" {
  name          = "ci"
  force_destroy = true
}

resource "aws_iam_instance_profile" "web" {
  name = "web"
}

resource "aws_ssm_parameter" "password" {
  name  = "password"
  type  = "SecureString"
  value = "parameter-canary"
}
