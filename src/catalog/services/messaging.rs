//! SQS queues, and SNS topics and subscriptions.

use serde_json::Value as Json;

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "sqs:queue",
        key: &["queueUrl|queueName"],
        types: &[
            primary("aws_sqs_queue"),
            separate("aws_sqs_queue_policy", QUEUE, &[As("policy", "policy")]),
            separate("aws_sqs_queue_redrive_policy", QUEUE, &[As("redrive_policy", "redrive_policy")]),
            separate("aws_sqs_queue_redrive_allow_policy", QUEUE, &[As("redrive_allow_policy", "redrive_allow_policy")]),
        ],
        rows: &[
            row("CreateQueue", Ensure, &[]),
            row("DeleteQueue", Delete, &[]),
            row("SetQueueAttributes", Edit, &[
                policy("attributes.Policy", "policy"),
                text("attributes.VisibilityTimeout", "visibility_timeout_seconds"),
                text("attributes.MessageRetentionPeriod", "message_retention_seconds"),
                text("attributes.MaximumMessageSize", "max_message_size"),
                number("attributes.DelaySeconds", "delay_seconds"),
                number("attributes.ReceiveMessageWaitTimeSeconds", "receive_wait_time_seconds"),
                document("attributes.RedrivePolicy", "redrive_policy", redrive),
                json("attributes.RedriveAllowPolicy", "redrive_allow_policy"),
                text("attributes.KmsMasterKeyId", "kms_master_key_id"),
                text("attributes.KmsDataKeyReusePeriodSeconds", "kms_data_key_reuse_period_seconds").or("300").never_compared(),
                flag("attributes.SqsManagedSseEnabled", "sqs_managed_sse_enabled"),
                flag("attributes.ContentBasedDeduplication", "content_based_deduplication"),
                text("attributes.DeduplicationScope", "deduplication_scope"),
                text("attributes.FifoThroughputLimit", "fifo_throughput_limit"),
            ]),
        ],
        tags: &["TagQueue", "UntagQueue"],
    },
    Table {
        kind: "sns:topic",
        key: &["topicArn|response.topicArn"],
        types: &[primary("aws_sns_topic"), separate("aws_sns_topic_policy", &["arn"], &[As("policy", "policy")])],
        rows: &[
            row("CreateTopic", Ensure, &[]),
            row("DeleteTopic", Delete, &[]),
            row("SetTopicAttributes", Edit, &[
                policy("attributes.Policy", "policy"),
                text("attributes.DisplayName", "display_name"),
                text("attributes.KmsMasterKeyId", "kms_master_key_id"),
                json("attributes.DeliveryPolicy", "delivery_policy"),
                json("attributes.ArchivePolicy", "archive_policy"),
                text("attributes.SignatureVersion", "signature_version"),
                text("attributes.TracingConfig", "tracing_config").or("PassThrough"),
                flag("attributes.ContentBasedDeduplication", "content_based_deduplication"),
            ]).reshaped(one_attribute),
        ],
        tags: &["TagResource", "UntagResource"],
    },
    Table {
        kind: "sns:subscription",
        key: &["subscriptionArn"],
        types: &[primary("aws_sns_topic_subscription")],
        rows: &[
            row("Unsubscribe", Delete, &[]),
            row("SetSubscriptionAttributes", Edit, &[
                flag("attributes.RawMessageDelivery", "raw_message_delivery"),
                json("attributes.FilterPolicy", "filter_policy"),
                text("attributes.FilterPolicyScope", "filter_policy_scope").or("MessageAttributes").owned(),
                document("attributes.RedrivePolicy", "redrive_policy", redrive),
                json("attributes.DeliveryPolicy", "delivery_policy"),
            ]).reshaped(one_attribute),
        ],
        tags: &[],
    },
];

const QUEUE: &[&str] = &["queue_url"];

/// Rewrites the `attributeName` and `attributeValue` of an SNS call as `attributes.NAME`.
fn one_attribute(request: &mut Json) {
    let mut take = |key| request.as_object_mut()?.remove(key);
    if let (Some(Json::String(name)), value) = (take("attributeName"), take("attributeValue")) {
        request["attributes"] = serde_json::json!({name: value.unwrap_or("".into())});
    }
}

/// Summarizes a redrive policy. It cannot be compared as JSON, because callers may give the count
/// as a number or as a string.
fn redrive(nodes: &[Node]) -> Option<String> {
    let policy = crate::model::document(nodes.first()?.json())?;
    let parts = [Part("to", "deadLetterTargetArn", ""), Part("after", "maxReceiveCount", "")];
    Some(read::summary(Node::new(&policy), &parts))
}
