variable "hub_bus_arn" {
  description = "The hub's output of that name. The forwarder's resources are named after the bus."
  type        = string

  validation {
    condition     = can(regex("^arn:[^:]+:events:[a-z0-9-]+:[0-9]{12}:event-bus/[A-Za-z0-9_-]{3,44}$", var.hub_bus_arn)) && !endswith(coalesce(var.hub_bus_arn, "none"), "/default")
    error_message = "Give the hub's hub_bus_arn, which it has once watched_accounts or organization_id is set. It is not a default bus."
  }
}

variable "regions" {
  description = "The regions to forward from, as in the hub's watched_accounts. IAM and Route 53 report only in us-east-1."
  type        = list(string)

  validation {
    condition     = length(var.regions) > 0 && alltrue([for region in var.regions : can(regex("^[a-z]+(-[a-z]+)+-[0-9]+$", region))])
    error_message = "Give at least one region, such as us-east-1."
  }
}

variable "state_buckets" {
  description = "Buckets in this account whose notices the hub listens to. They must already send to EventBridge."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(var.state_buckets) <= 25 && alltrue([for name in var.state_buckets : can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", name))])
    error_message = "Give up to 25 buckets' names, without s3:// or a key."
  }
}

variable "allow_live_reads" {
  description = "Whether the hub may read this account's security groups, route tables and roles, for its live_reads."
  type        = bool
  default     = false
  nullable    = false
}

variable "allow_auto_undo" {
  description = "Whether the hub may read this account's security groups and revoke their ingress, for its auto_undo."
  type        = bool
  default     = false
  nullable    = false
}

variable "kms_key_arns" {
  description = "Customer managed keys for the dead-letter queues, by region. A queue has SQS's own encryption without one."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for region, arn in var.kms_key_arns : can(regex("^arn:[^:]+:kms:${region}:.+:key/", arn))])
    error_message = "Give each region the ARN of a key in that region."
  }
}

variable "tags" {
  description = "Tags for every resource."
  type        = map(string)
  default     = {}
}
