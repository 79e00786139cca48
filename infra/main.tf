# The function, its log and its ledger.

data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}

locals {
  account   = data.aws_caller_identity.this.account_id
  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region

  # Below the three minutes for which the function leases an outbox.
  timeout       = 120
  fourteen_days = 14 * 24 * 60 * 60
  package_hash  = filebase64sha256(var.package)

  settings = {
    DRIFTWIRE_BUILD        = local.package_hash
    DRIFTWIRE_LEDGER_TABLE = aws_dynamodb_table.ledger.name
    DRIFTWIRE_CONFIG       = var.config == "" ? null : base64gzip(var.config)
    DRIFTWIRE_POLICIES     = local.policies_hash

    DRIFTWIRE_STATES                = jsonencode(local.state_urls)
    DRIFTWIRE_BUCKETS               = length(local.bucket_settings) == 0 ? null : jsonencode(local.bucket_settings)
    DRIFTWIRE_STATE_PASSPHRASE_FROM = var.state_passphrase_arn

    DRIFTWIRE_SINKS              = length(local.sinks) == 0 ? null : base64gzip(jsonencode(local.sinks))
    DRIFTWIRE_SLACK_WEBHOOK_FROM = one(local.slack_webhook)
    DRIFTWIRE_RECORD_ONLY        = var.record_only

    DRIFTWIRE_TERRAFORM_PRINCIPALS = length(var.terraform_principals) == 0 ? null : jsonencode(var.terraform_principals)
    DRIFTWIRE_SETTLE_MINUTES       = var.settle_minutes
    DRIFTWIRE_SETTLE_CAP_MINUTES   = var.settle_cap_minutes

    DRIFTWIRE_LIVE_READS = var.live_reads ? true : null
    DRIFTWIRE_AUTO_UNDO  = var.auto_undo == null ? null : jsonencode(var.auto_undo)
  }
  environment = { for name, value in local.settings : name => tostring(value) if value != null }

  # The first plan does not know the alert queue's URL, so it measures the one that AWS will give.
  # length() counts characters, hence the base64.
  environment_bytes = ceil(0.75 * length(base64encode(jsonencode(merge(local.environment, {
    DRIFTWIRE_ALERT_QUEUE = "https://sqs.${local.region}.${data.aws_partition.this.dns_suffix}/${local.account}/${aws_sqs_queue.alerts.name}"
  })))))
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = "Checks each CloudTrail event against Terraform state"
  role             = aws_iam_role.this.arn
  runtime          = "provided.al2023"
  architectures    = [var.architecture]
  handler          = "bootstrap"
  filename         = var.package
  source_code_hash = local.package_hash
  memory_size      = var.memory_size
  timeout          = local.timeout
  tags             = var.tags

  environment {
    variables = merge(local.environment, { DRIFTWIRE_ALERT_QUEUE = aws_sqs_queue.alerts.url })
  }

  lifecycle {
    precondition {
      condition     = local.environment_bytes <= 4096
      error_message = "The function's environment would be ${local.environment_bytes} bytes, and Lambda allows 4096. Shorten config (its comments count), sinks, terraform_principals or auto_undo, or use fewer, wider state prefixes."
    }
  }

  depends_on = [aws_iam_role_policy.this, aws_dynamodb_table_item.policies]
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_retention_days
  kms_key_id        = var.kms_key_arns.logs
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

  # Off means a key that AWS owns. The table is encrypted either way.
  server_side_encryption {
    enabled     = var.kms_key_arns.table != null
    kms_key_arn = var.kms_key_arns.table
  }
}

# What the environment has no room for, and what the CLI needs to know of a deployment.
resource "aws_dynamodb_table_item" "deployment" {
  table_name = aws_dynamodb_table.ledger.name
  hash_key   = aws_dynamodb_table.ledger.hash_key
  range_key  = aws_dynamodb_table.ledger.range_key

  item = jsonencode({
    pk = { S = "service" }
    sk = { S = "deployment" }
    body = { S = jsonencode({
      format = 1
      data = {
        accounts          = local.accounts
        sinks             = concat(local.built_in_sinks, local.sinks)
        event_queue       = aws_sqs_queue.events.url
        dead_letter_queue = aws_sqs_queue.dead_letters.url
      }
    }) }
  })
}
