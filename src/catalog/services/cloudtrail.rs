//! CloudTrail's own trails.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "cloudtrail:trail",
    key: &["name|trailName"],
    types: &[primary("aws_cloudtrail")],
    rows: &[
        row("CreateTrail", Create, &[]),
        row("DeleteTrail", Delete, &[]),
        row("StartLogging", Edit, &[constant("enable_logging", "true")]),
        row("StopLogging", Edit, &[constant("enable_logging", "false")]),
        row("UpdateTrail", Edit, &[
            text("s3BucketName", "s3_bucket_name"),
            text("s3KeyPrefix", "s3_key_prefix"),
            text("snsTopicName", "sns_topic_name").also("sns_topic_arn"),
            value("kmsKeyId", "kms_key_id", read::tail),
            flag("isMultiRegionTrail", "is_multi_region_trail"),
            flag("isOrganizationTrail", "is_organization_trail"),
            flag("includeGlobalServiceEvents", "include_global_service_events"),
            flag("enableLogFileValidation", "enable_log_file_validation"),
            text("cloudWatchLogsLogGroupArn", "cloud_watch_logs_group_arn"),
            text("cloudWatchLogsRoleArn", "cloud_watch_logs_role_arn"),
        ]),
        // Setting either kind of selector removes those of the other kind.
        row("PutEventSelectors", Put, &[
            value("eventSelectors", "event_selector", selectors).owned(),
            value("advancedEventSelectors", "advanced_event_selector", advanced_selectors).owned(),
        ]),
    ],
    tags: &["AddTags", "RemoveTags"],
}];

/// Summarizes basic event selectors. The selector that a trail has by default gives empty text.
fn selectors(nodes: &[Node]) -> Option<String> {
    Some(read::summaries(
        nodes,
        &[
            Part("read_write_type", "readWriteType", "All"),
            Part("management_events", "includeManagementEvents", "true"),
            Part("excluded", "excludeManagementEventSources", ""),
            Part("data", "dataResources.type|dataResource.type", ""),
            Part("in", "dataResources.values|dataResource.values", ""),
        ],
    ))
}

fn advanced_selectors(nodes: &[Node]) -> Option<String> {
    const PARTS: &[Part] = &[
        Part("field", "field", ""),
        Part("equals", "equals", ""),
        Part("not_equals", "notEquals", ""),
        Part("starts_with", "startsWith", ""),
        Part("not_starts_with", "notStartsWith", ""),
        Part("ends_with", "endsWith", ""),
        Part("not_ends_with", "notEndsWith", ""),
    ];
    let selector = |node: &Node| {
        format!("({})", read::summaries(&node.all("fieldSelectors|fieldSelector"), PARTS))
    };
    Some(read::sorted(nodes.iter().map(selector).collect(), " or "))
}
