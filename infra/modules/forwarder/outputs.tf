output "read_role_arn" {
  description = "ARN of the role that the hub assumes to read event history and, if allowed, resources. Null in the hub's own account."
  value       = one(aws_iam_role.read[*].arn)
}

output "provider_role_arn" {
  description = "ARN of the role in which the hub's reader reads resources. Null without reader_policy, and in the hub's own account."
  value       = one(module.provider_role[*].arn)
}

output "undo_role_arn" {
  description = "ARN of the role that the hub assumes to revoke ingress rules. Null without allow_auto_undo, and in the hub's own account."
  value       = one(aws_iam_role.undo[*].arn)
}

output "dead_letter_queue_urls" {
  description = "URLs of the queues that hold events that could not be delivered to the hub, by region."
  value       = { for region, queue in aws_sqs_queue.dead_letters : region => queue.url }
}

output "event_pattern" {
  description = "The EventBridge pattern that selects the API calls to forward, as JSON."
  value       = module.writes.json
}
