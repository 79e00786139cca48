package terraform.imdsv2

import rego.v1

import data.terraform.lib

deny contains sprintf("%s gives its metadata without a session token", [it.address]) if {
	some it in lib.resources
	it.type in {"aws_instance", "aws_launch_template"}
	some options in it.values.metadata_options
	options.http_tokens == "optional"
	not options.http_endpoint == "disabled"
}
