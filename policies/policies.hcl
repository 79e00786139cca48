# Example policies for `driftwire policy eval`, laid out as an HCP Terraform policy set.

policy "no-open-ports" {
  description       = "Only ports 80 and 443 are open to the world"
  query             = "data.terraform.open_ports.deny"
  enforcement_level = "mandatory"
}

policy "no-public-data" {
  description       = "No bucket or database is public"
  query             = "data.terraform.public_data.deny"
  enforcement_level = "mandatory"
}

policy "no-data-loss" {
  description       = "A plan destroys nothing that holds data"
  query             = "data.terraform.data_loss.deny"
  enforcement_level = "mandatory"
}

policy "no-administrators" {
  description = "No role, user or group has AdministratorAccess"
  query       = "data.terraform.administrators.deny"
}

policy "imdsv2" {
  description = "Instances require session tokens for their metadata"
  query       = "data.terraform.imdsv2.deny"
}
