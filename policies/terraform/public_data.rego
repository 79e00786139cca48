package terraform.public_data

import rego.v1

import data.terraform.lib

deny contains sprintf("%s has the ACL %s", [it.address, it.values.acl]) if {
	some it in lib.resources
	it.type in {"aws_s3_bucket", "aws_s3_bucket_acl"}
	it.values.acl in {"public-read", "public-read-write", "authenticated-read"}
}

deny contains sprintf("%s has %s turned off", [it.address, guard]) if {
	some it in lib.resources
	it.type in {"aws_s3_bucket_public_access_block", "aws_s3_account_public_access_block"}
	some guard in ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"]
	it.values[guard] == false
}

deny contains sprintf("%s is publicly accessible", [it.address]) if {
	some it in lib.resources
	it.type in {"aws_db_instance", "aws_rds_cluster_instance", "aws_redshift_cluster"}
	it.values.publicly_accessible == true
}
