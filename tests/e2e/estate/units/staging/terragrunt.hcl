include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules//service"
}

inputs = {
  stage        = "staging"
  ports        = [22]
  inline_rules = false
}
