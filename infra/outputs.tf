output "alert_queue_url" {
  description = "The queue that receives each alert, as the JSON of a finding."
  value       = aws_sqs_queue.alerts.url
}

output "alert_queue_arn" {
  description = "The ARN of the alert queue, for its consumers' policies."
  value       = aws_sqs_queue.alerts.arn
}

output "event_queue_url" {
  description = "The queue between EventBridge and the function."
  value       = aws_sqs_queue.events.url
}

output "dead_letter_queue_url" {
  description = "The queue of events that could not be delivered or judged."
  value       = aws_sqs_queue.dead_letters.url
}

output "function_name" {
  description = "The name of the function."
  value       = aws_lambda_function.this.function_name
}

output "role_arn" {
  description = "The function's role, for bucket and key policies."
  value       = aws_iam_role.this.arn
}

output "ledger" {
  description = "The ledger, as the CLI's --ledger takes it."
  value       = "dynamodb://${aws_dynamodb_table.ledger.name}"
}
