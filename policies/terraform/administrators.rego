package terraform.administrators

import rego.v1

import data.terraform.lib

deny contains sprintf("%s grants AdministratorAccess", [it.address]) if {
	some it in lib.resources
	regex.match(`^aws_iam_(role_|user_|group_)?policy_attachment$`, it.type)
	endswith(it.values.policy_arn, ":iam::aws:policy/AdministratorAccess")
}
