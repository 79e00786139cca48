package terraform.data_loss

import rego.v1

holds_data := {
	"aws_db_instance", "aws_dynamodb_table", "aws_ebs_volume", "aws_efs_file_system",
	"aws_kms_key", "aws_rds_cluster", "aws_redshift_cluster", "aws_s3_bucket",
}

deny contains sprintf("%s would be destroyed with its data", [it.address]) if {
	some it in input.plan.resource_changes
	it.type in holds_data
	"delete" in it.change.actions
}
