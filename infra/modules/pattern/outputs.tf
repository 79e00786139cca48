output "json" {
  description = "The event pattern as JSON. EventBridge limits a pattern to 2,048 characters."
  value       = jsonencode(merge(local.writes, var.accounts == null ? {} : { account = var.accounts }))
}
