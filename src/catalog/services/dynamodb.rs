//! DynamoDB tables.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "dynamodb:table",
    key: &["tableName"],
    types: &[
        primary("aws_dynamodb_table"),
        separate("aws_dynamodb_global_secondary_index", &["table_name"], &[Declares::Member("global_secondary_index", &[])]),
    ],
    rows: &[
        row("CreateTable", Create, &[]),
        row("DeleteTable", Delete, &[]),
        row("UpdateTable", Edit, &[
            text("billingMode", "billing_mode"),
            number("provisionedThroughput.readCapacityUnits", "read_capacity"),
            number("provisionedThroughput.writeCapacityUnits", "write_capacity"),
            number("onDemandThroughput.maxReadRequestUnits", "on_demand_throughput.max_read_request_units"),
            number("onDemandThroughput.maxWriteRequestUnits", "on_demand_throughput.max_write_request_units"),
            flag("deletionProtectionEnabled", "deletion_protection_enabled"),
            text("tableClass", "table_class").or("STANDARD"),
            flag("streamSpecification.streamEnabled", "stream_enabled"),
            text("streamSpecification.streamViewType", "stream_view_type"),
            flag("sSESpecification.enabled", "server_side_encryption.enabled"),
            value("sSESpecification.kMSMasterKeyId", "server_side_encryption.kms_key_arn", read::tail),
            adds("globalSecondaryIndexUpdates.create", "global_secondary_index").of(index_name),
            removes("globalSecondaryIndexUpdates.delete", "global_secondary_index").of(index_name),
            hidden("replicaUpdates", "replica"),
            quiet("attributeDefinitions|sSESpecification.sSEType"),
        ]),
        row("UpdateTimeToLive", Edit, &[
            flag("timeToLiveSpecification.enabled", "ttl.enabled"),
            text("timeToLiveSpecification.attributeName", "ttl.attribute_name"),
        ]).amended(drop_attribute_if_ttl_off),
        row("UpdateContinuousBackups", Edit, &[
            flag("pointInTimeRecoverySpecification.pointInTimeRecoveryEnabled", "point_in_time_recovery.enabled"),
            text("pointInTimeRecoverySpecification.recoveryPeriodInDays", "point_in_time_recovery.recovery_period_in_days"),
        ]),
    ],
    tags: &["TagResource", "UntagResource"],
}];

/// Drops the attribute name from a call that switches TTL off. The call must give it, but the table
/// then forgets it.
fn drop_attribute_if_ttl_off(exchange: &Exchange, changes: &mut Vec<Change>) {
    let is_on = exchange.request.is_true("timeToLiveSpecification.enabled");
    changes.retain(|change| is_on || change.op.attribute() != Some("ttl.attribute_name"));
}

/// Reads a global secondary index by its name alone.
fn index_name(node: Node) -> Option<Vec<Member>> {
    read::member(node.given("indexName|name")?, "")
}
