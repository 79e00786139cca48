variable "accounts" {
  description = "Account ids whose events match. Null matches every account."
  type        = list(string)
}

variable "own_role" {
  description = "ARN of the function's role. Its own API calls are excluded."
  type        = string
}
