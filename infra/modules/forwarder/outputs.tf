output "read_role_arn" {
  description = "The role with which the hub catches up and reads. It is null in the hub's own account."
  value       = one(aws_iam_role.read[*].arn)
}

output "undo_role_arn" {
  description = "The role with which the hub revokes. It is null without allow_auto_undo, and in the hub's own account."
  value       = one(aws_iam_role.undo[*].arn)
}

output "dead_letter_queue_urls" {
  description = "The queues of events that the hub did not take, by region."
  value       = { for region, queue in aws_sqs_queue.dead_letters : region => queue.url }
}

output "event_pattern" {
  description = "The pattern of the rules that forward writes, as JSON."
  value       = module.writes.json
}
