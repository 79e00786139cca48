variable "state_bucket" {
  description = "The S3 bucket that holds the Terraform states to watch, in this account."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.state_bucket))
    error_message = "Give the bucket's name, without s3:// or a key."
  }
}

variable "package" {
  description = "The path of the zip that `make package` builds."
  type        = string

  validation {
    condition     = fileexists(var.package)
    error_message = "There is no such file. Run `make package` to build dist/driftwire-lambda.zip."
  }
}

variable "name" {
  description = "The name of the function and the table, and the prefix of the other names."
  type        = string
  default     = "driftwire"

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{3,44}$", var.name))
    error_message = "Use 3 to 44 letters, digits, hyphens and underscores."
  }
}

variable "state_prefixes" {
  description = "The key prefixes under which to look for states. The default is the whole bucket."
  type        = list(string)
  default     = [""]

  validation {
    condition     = length(var.state_prefixes) > 0 && !anytrue([for prefix in var.state_prefixes : can(regex("^/|[*?]", prefix))])
    error_message = "Give at least one prefix, with no leading slash and no wildcard."
  }
}

variable "config" {
  description = "The text of a driftwire.toml, as from file(). The variables below that it also has take its place."
  type        = string
  default     = ""

  validation {
    condition     = length(base64gzip(var.config)) <= 3000
    error_message = "The configuration must fit the function's environment: 3,000 characters, gzipped and in base64."
  }
}

variable "state_passphrase_arn" {
  description = "The ARN of the SSM parameter or Secrets Manager secret that holds the passphrase of OpenTofu's encrypted states."
  type        = string
  default     = null

  validation {
    condition     = var.state_passphrase_arn == null || can(regex("^arn:[^:]+:(ssm|secretsmanager):", var.state_passphrase_arn))
    error_message = "Give the full ARN of a parameter or a secret, not the passphrase."
  }
}

variable "slack_webhook_parameter" {
  description = "The name of the SSM parameter that holds a Slack incoming webhook's address."
  type        = string
  default     = null

  validation {
    condition     = var.slack_webhook_parameter == null || can(regex("^[A-Za-z0-9_./-]+$", var.slack_webhook_parameter))
    error_message = "Give the parameter's name, not its ARN or the address itself."
  }
}

variable "slack_webhook_secret_arn" {
  description = "The ARN of the Secrets Manager secret that holds the address, in place of a parameter."
  type        = string
  default     = null

  validation {
    condition     = var.slack_webhook_secret_arn == null || can(regex("^arn:[^:]+:secretsmanager:", var.slack_webhook_secret_arn))
    error_message = "Give the secret's full ARN."
  }

  validation {
    condition     = var.slack_webhook_secret_arn == null || var.slack_webhook_parameter == null
    error_message = "Give slack_webhook_parameter or slack_webhook_secret_arn, not both."
  }
}

variable "decrypt_key_arns" {
  description = "The customer managed KMS keys that encrypt the states, their passphrase or the webhook's address."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for arn in var.decrypt_key_arns : can(regex("^arn:[^:]+:kms:.+:key/", arn))])
    error_message = "Give the keys' ARNs, not their aliases or ids."
  }
}

variable "terraform_principals" {
  description = "ARNs, with * and ?, of the roles and users that run Terraform. With none, the user agent decides."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for arn in var.terraform_principals : can(regex("^(arn:|\\*)", arn))])
    error_message = "Give ARNs, such as arn:aws:iam::*:role/deploy."
  }
}

variable "settle_minutes" {
  description = "How long a call waits for a state to account for it. The default is 15."
  type        = number
  default     = null

  validation {
    condition     = var.settle_minutes == null || can(regex("^[0-9]{1,4}$", var.settle_minutes))
    error_message = "Give a whole number of minutes, below 10000."
  }
}

variable "settle_cap_minutes" {
  description = "The longest that a call waits while an apply holds its lock. The default is 120."
  type        = number
  default     = null

  validation {
    condition     = var.settle_cap_minutes == null || can(regex("^[0-9]{1,4}$", var.settle_cap_minutes))
    error_message = "Give a whole number of minutes, below 10000."
  }
}

variable "memory_size" {
  description = "The function's memory in MB. It reads up to eight states at a time."
  type        = number
  default     = 512

  validation {
    condition     = var.memory_size >= 128 && var.memory_size <= 10240
    error_message = "Lambda allows 128 to 10240 MB."
  }
}

variable "log_retention_days" {
  description = "How long the function's logs are kept."
  type        = number
  default     = 30
}

variable "tags" {
  description = "Tags for every resource."
  type        = map(string)
  default     = {}
}
