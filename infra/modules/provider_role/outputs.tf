output "arn" {
  description = "ARN of the role."
  value       = aws_iam_role.this.arn
}

output "policies" {
  description = "The role's IAM policies, each as JSON."
  value       = aws_iam_policy.reads[*].policy
}
