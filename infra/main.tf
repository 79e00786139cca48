# The function, its ledger, and the queue that its alerts go to.

locals {
  # Below the three minutes for which the function leases an outbox.
  timeout       = 120
  fourteen_days = 14 * 24 * 60 * 60

  environment = {
    DRIFTWIRE_STATES             = jsonencode([for prefix in var.state_prefixes : "s3://${var.state_bucket}/${prefix}"])
    DRIFTWIRE_LEDGER_TABLE       = aws_dynamodb_table.ledger.name
    DRIFTWIRE_ALERT_QUEUE        = aws_sqs_queue.alerts.url
    DRIFTWIRE_SLACK_WEBHOOK_FROM = try(coalesce(var.slack_webhook_parameter, var.slack_webhook_secret_arn), null)

    DRIFTWIRE_CONFIG                = var.config == "" ? null : base64gzip(var.config)
    DRIFTWIRE_STATE_PASSPHRASE_FROM = var.state_passphrase_arn
    DRIFTWIRE_TERRAFORM_PRINCIPALS  = length(var.terraform_principals) == 0 ? null : jsonencode(var.terraform_principals)
    DRIFTWIRE_SETTLE_MINUTES        = var.settle_minutes
    DRIFTWIRE_SETTLE_CAP_MINUTES    = var.settle_cap_minutes
  }
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = "Checks each CloudTrail event against Terraform state"
  role             = aws_iam_role.this.arn
  runtime          = "provided.al2023"
  architectures    = ["x86_64"]
  handler          = "bootstrap"
  filename         = var.package
  source_code_hash = filebase64sha256(var.package)
  memory_size      = var.memory_size
  timeout          = local.timeout
  tags             = var.tags

  environment {
    variables = { for name, value in local.environment : name => value if value != null }
  }

  depends_on = [aws_iam_role_policy.this]
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_dynamodb_table" "ledger" {
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "pk"
  range_key    = "sk"
  tags         = var.tags

  dynamic "attribute" {
    for_each = { pk = "S", sk = "S", watched = "S", attention = "N" }

    content {
      name = attribute.key
      type = attribute.value
    }
  }

  # Only the items that the tick has to look at are in this index.
  # The provider would rather have key_schema, but that needs 6.29 and has shown endless diffs.
  global_secondary_index {
    name            = "attention"
    hash_key        = "watched"
    range_key       = "attention"
    projection_type = "KEYS_ONLY"
  }

  ttl {
    attribute_name = "expires"
    enabled        = true
  }

  point_in_time_recovery {
    enabled = true
  }
}

resource "aws_sqs_queue" "alerts" {
  name                      = "${var.name}-alerts"
  message_retention_seconds = local.fourteen_days
  sqs_managed_sse_enabled   = true
  tags                      = var.tags
}
