variable "package" {
  description = "Path to the Lambda zip that `make package` builds."
  type        = string
  default     = "../../../dist/driftwire-lambda.zip"
}

variable "state_bucket" {
  description = "Name of the S3 bucket that holds the Terraform states, in the hub's account and region."
  type        = string
}

variable "organization_id" {
  description = "AWS Organizations id, such as o-a1b2c3d4e5."
  type        = string
}

variable "production_account" {
  description = "Id of the member account to watch."
  type        = string
}
