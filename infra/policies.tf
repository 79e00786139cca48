# Stores finding_policies in the DynamoDB table, because they would not fit in the function's environment.

locals {
  has_policies = length(var.finding_policies) > 0
  policies     = jsonencode({ format = 1, data = var.finding_policies })

  # The function loads the policies once per cold start. This hash is in its environment, so changing
  # a policy forces a cold start.
  policies_hash = local.has_policies ? substr(sha256(local.policies), 0, 16) : null
}

resource "aws_dynamodb_table_item" "policies" {
  count = local.has_policies ? 1 : 0

  table_name = aws_dynamodb_table.ledger.name
  hash_key   = aws_dynamodb_table.ledger.hash_key
  range_key  = aws_dynamodb_table.ledger.range_key

  item = jsonencode({
    pk   = { S = "service" }
    sk   = { S = "policies" }
    body = { S = local.policies }
  })
}
