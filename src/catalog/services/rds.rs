//! RDS, whose API also serves DocumentDB and Neptune.

use super::prelude::*;

const LOG_EXPORTS: &str = "enabled_cloudwatch_logs_exports";

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "rds:db",
        key: &["dBInstanceIdentifier"],
        types: &[
            primary("aws_db_instance").refined(storage_autoscaling_off, &[]),
            primary("aws_rds_cluster_instance").with(&[
                As("parameter_group_name", "db_parameter_group_name"),
                As("backup_window", "preferred_backup_window"),
                As("maintenance_window", "preferred_maintenance_window"),
            ]),
        ],
        rows: &[
            row("CreateDBInstance", Create, &[flag("publiclyAccessible", "publicly_accessible")]),
            row("DeleteDBInstance", Delete, &[]),
            row("ModifyDBInstance", Edit, &[
                value("newDBInstanceIdentifier", "identifier", read::lowercase),
                flag("publiclyAccessible", "publicly_accessible"),
                flag("deletionProtection", "deletion_protection"),
                ids("vpcSecurityGroupIds", "vpc_security_group_ids"),
                text("dBInstanceClass", "instance_class"),
                text("engineVersion", "engine_version").also("engine_version_actual"),
                text("allocatedStorage", "allocated_storage"),
                number("maxAllocatedStorage", "max_allocated_storage"),
                text("storageType", "storage_type"),
                number("iops", "iops"),
                number("storageThroughput", "storage_throughput"),
                flag("multiAZ", "multi_az"),
                number("backupRetentionPeriod", "backup_retention_period"),
                text("preferredBackupWindow", "backup_window"),
                value("preferredMaintenanceWindow", "maintenance_window", read::lowercase),
                flag("autoMinorVersionUpgrade", "auto_minor_version_upgrade"),
                flag("copyTagsToSnapshot", "copy_tags_to_snapshot"),
                text("dBSubnetGroupName", "db_subnet_group_name"),
                text("dBParameterGroupName", "parameter_group_name"),
                text("optionGroupName", "option_group_name"),
                text("dBPortNumber", "port"),
                text("networkType", "network_type"),
                text("licenseModel", "license_model"),
                text("cACertificateIdentifier", "ca_cert_identifier"),
                text("promotionTier", "promotion_tier"),
                flag("dedicatedLogVolume", "dedicated_log_volume"),
                flag("enableIAMDatabaseAuthentication", "iam_database_authentication_enabled"),
                flag("manageMasterUserPassword", "manage_master_user_password"),
                number("monitoringInterval", "monitoring_interval"),
                text("monitoringRoleArn", "monitoring_role_arn"),
                text("databaseInsightsMode", "database_insights_mode"),
                flag("enablePerformanceInsights", "performance_insights_enabled"),
                text("performanceInsightsKMSKeyId", "performance_insights_kms_key_id"),
                number("performanceInsightsRetentionPeriod", "performance_insights_retention_period"),
                adds("cloudwatchLogsExportConfiguration.enableLogTypes", LOG_EXPORTS),
                removes("cloudwatchLogsExportConfiguration.disableLogTypes", LOG_EXPORTS),
                hidden("masterUserPassword", "password"),
                APPLY_OPTIONS,
            ]).amended(touch_if_deferred),
        ],
        tags: TAGS,
    },
    Table {
        kind: "rds:cluster",
        key: &["dBClusterIdentifier"],
        types: &[primary("aws_rds_cluster"), primary("aws_docdb_cluster"), primary("aws_neptune_cluster")],
        rows: &[
            row("CreateDBCluster", Create, &[]),
            row("DeleteDBCluster", Delete, &[]),
            row("ModifyDBCluster", Edit, &[
                value("newDBClusterIdentifier", "cluster_identifier", read::lowercase),
                flag("deletionProtection", "deletion_protection"),
                ids("vpcSecurityGroupIds", "vpc_security_group_ids"),
                text("engineVersion", "engine_version").also("engine_version_actual"),
                text("dBClusterInstanceClass", "db_cluster_instance_class"),
                text("allocatedStorage", "allocated_storage"),
                text("storageType", "storage_type"),
                number("iops", "iops"),
                number("backupRetentionPeriod", "backup_retention_period"),
                number("backtrackWindow", "backtrack_window"),
                text("preferredBackupWindow", "preferred_backup_window"),
                value("preferredMaintenanceWindow", "preferred_maintenance_window", read::lowercase),
                flag("copyTagsToSnapshot", "copy_tags_to_snapshot"),
                text("dBClusterParameterGroupName", "db_cluster_parameter_group_name"),
                text("port", "port"),
                text("networkType", "network_type"),
                flag("enableHttpEndpoint", "enable_http_endpoint"),
                flag("enableIAMDatabaseAuthentication", "iam_database_authentication_enabled"),
                flag("manageMasterUserPassword", "manage_master_user_password"),
                text("serverlessV2ScalingConfiguration.minCapacity", "serverlessv2_scaling_configuration.min_capacity"),
                text("serverlessV2ScalingConfiguration.maxCapacity", "serverlessv2_scaling_configuration.max_capacity"),
                number("monitoringInterval", "monitoring_interval"),
                flag("enablePerformanceInsights", "performance_insights_enabled"),
                adds("cloudwatchLogsExportConfiguration.enableLogTypes", LOG_EXPORTS),
                removes("cloudwatchLogsExportConfiguration.disableLogTypes", LOG_EXPORTS),
                hidden("masterUserPassword", "master_password"),
                APPLY_OPTIONS,
            ]).amended(touch_if_deferred),
        ],
        tags: TAGS,
    },
    Table {
        kind: "rds:subgrp",
        key: &["dBSubnetGroupName"],
        types: &[primary("aws_db_subnet_group"), primary("aws_docdb_subnet_group"), primary("aws_neptune_subnet_group")],
        rows: &[
            row("CreateDBSubnetGroup", Create, &[]),
            row("DeleteDBSubnetGroup", Delete, &[]),
            row("ModifyDBSubnetGroup", Edit, &[ids("subnetIds", "subnet_ids"), text("dBSubnetGroupDescription", "description")]),
        ],
        tags: TAGS,
    },
    Table {
        kind: "rds:snapshot",
        key: &["dBSnapshotIdentifier"],
        types: &[primary("aws_db_snapshot")],
        rows: &[
            row("ModifyDBSnapshotAttribute", Edit, &[
                adds("valuesToAdd", "shared_accounts"),
                removes("valuesToRemove", "shared_accounts"),
                quiet("attributeName"),
            ]),
        ],
        tags: TAGS,
    },
];

const TAGS: &[&str] = &["AddTagsToResource", "RemoveTagsFromResource"];

/// The parameters that only say how and when to make the change.
const APPLY_OPTIONS: Field = quiet(
    "applyImmediately|allowMajorVersionUpgrade|allowEngineModeChange|certificateRotationRestart|\
     rotateMasterUserPassword",
);

/// Accepts a storage limit that equals the allocated size, where the state has a limit of 0. Both
/// mean that storage autoscaling is off.
fn storage_autoscaling_off(declarer: &Declarer, mut instance: Declaration) -> Vec<Declaration> {
    let limits =
        instance.settings.iter_mut().filter(|setting| setting.attribute == "max_allocated_storage");
    for limit in limits.filter(|limit| limit.value == Some("0".into())) {
        limit.synonym = declarer.resource.text("allocated_storage").map(Into::into);
    }
    vec![instance]
}

/// Turns Terraform's own changes into touches if they wait for the maintenance window, because the
/// state that the apply writes does not have the new values yet.
#[expect(clippy::ptr_arg, reason = "a row takes this signature")]
fn touch_if_deferred(exchange: &Exchange, changes: &mut Vec<Change>) {
    if (exchange.by_terraform)() && !exchange.request.is_true("applyImmediately") {
        for change in changes.iter_mut().filter(|change| matches!(change.op, Op::Set { .. })) {
            change.op = Op::Touch { attribute: change.op.attribute().map(Into::into) };
        }
    }
}
