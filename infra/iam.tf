# The function reads states and writes to what this module made. It cannot change what it watches.

data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}

locals {
  bucket_arn       = "arn:${data.aws_partition.this.partition}:s3:::${var.state_bucket}"
  parameter_prefix = "arn:${data.aws_partition.this.partition}:ssm:${data.aws_region.this.region}:${data.aws_caller_identity.this.account_id}:parameter"

  # A grant with no resources is left out.
  grants = {
    ReadStates = {
      actions   = ["s3:GetObject"]
      resources = [for prefix in var.state_prefixes : "${local.bucket_arn}/${prefix}*"]
    }
    TakeEvents = {
      actions   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
      resources = [aws_sqs_queue.events.arn]
    }
    KeepLedger = {
      actions   = ["dynamodb:GetItem", "dynamodb:PutItem"]
      resources = [aws_dynamodb_table.ledger.arn]
    }
    FindWaitingWork = {
      actions   = ["dynamodb:Query"]
      resources = ["${aws_dynamodb_table.ledger.arn}/index/attention"]
    }
    SendAlerts = {
      actions   = ["sqs:SendMessage"]
      resources = [aws_sqs_queue.alerts.arn]
    }
    Log = {
      actions   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      resources = ["${aws_cloudwatch_log_group.this.arn}:*"]
    }
    ReadWebhookParameter = {
      actions   = ["ssm:GetParameter"]
      resources = [for name in var.slack_webhook_parameter[*] : "${local.parameter_prefix}/${trimprefix(name, "/")}"]
    }
    ReadWebhookSecret = {
      actions   = ["secretsmanager:GetSecretValue"]
      resources = var.slack_webhook_secret_arn[*]
    }
    ReadPassphrase = {
      actions   = [for arn in var.state_passphrase_arn[*] : split(":", arn)[2] == "ssm" ? "ssm:GetParameter" : "secretsmanager:GetSecretValue"]
      resources = var.state_passphrase_arn[*]
    }
    Decrypt = {
      actions   = ["kms:Decrypt"]
      resources = var.decrypt_key_arns
    }
  }
}

data "aws_iam_policy_document" "this" {
  statement {
    sid       = "ListStates"
    actions   = ["s3:ListBucket"]
    resources = [local.bucket_arn]

    # Listing the whole bucket sends no prefix for a condition to match.
    dynamic "condition" {
      for_each = contains(var.state_prefixes, "") ? [] : [var.state_prefixes]

      content {
        test     = "StringLike"
        variable = "s3:prefix"
        values   = formatlist("%s*", condition.value)
      }
    }
  }

  dynamic "statement" {
    for_each = { for sid, grant in local.grants : sid => grant if length(grant.resources) > 0 }

    content {
      sid       = statement.key
      actions   = statement.value.actions
      resources = statement.value.resources
    }
  }
}

resource "aws_iam_role" "this" {
  # IAM's names are global, and the module may be deployed in each region.
  name = "${var.name}-${data.aws_region.this.region}"
  tags = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "lambda.amazonaws.com" }
      Action    = "sts:AssumeRole"
    }]
  })
}

resource "aws_iam_role_policy" "this" {
  name   = var.name
  role   = aws_iam_role.this.id
  policy = data.aws_iam_policy_document.this.json
}
