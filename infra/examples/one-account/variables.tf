variable "package" {
  description = "Path to the Lambda zip that `make package` builds."
  type        = string
  default     = "../../../dist/driftwire-lambda.zip"
}

variable "state_bucket" {
  description = "Name of the S3 bucket that holds the Terraform states."
  type        = string
}
