output "ledger" {
  description = "The DynamoDB table that stores findings, in the form that the CLI's --ledger flag takes."
  value       = module.driftwire.ledger
}

output "alert_queue_url" {
  description = "URL of the SQS queue that receives every alert."
  value       = module.driftwire.alert_queue_url
}
