//! KMS keys and aliases.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "kms:key",
        key: &["keyId|response.keyMetadata.keyId"],
        types: &[
            primary("aws_kms_key"),
            primary("aws_kms_replica_key").with(&[As("is_enabled", "enabled")]),
            primary("aws_kms_external_key").with(&[As("is_enabled", "enabled")]),
            separate("aws_kms_key_policy", &["key_id"], &[As("policy", "policy")]),
        ],
        rows: &[
            row("CreateKey", Create, &[]),
            // The provider treats a key that is pending deletion as deleted.
            row("ScheduleKeyDeletion", Delete, &[]),
            row("CancelKeyDeletion", Restore, &[constant("is_enabled", "false")]),
            row("EnableKey", Edit, &[constant("is_enabled", "true")]),
            row("DisableKey", Edit, &[constant("is_enabled", "false")]),
            row("EnableKeyRotation", Edit, &[constant("enable_key_rotation", "true").or("false"), text("rotationPeriodInDays", "rotation_period_in_days")]),
            row("DisableKeyRotation", Edit, &[constant("enable_key_rotation", "false").or("false")]),
            row("UpdateKeyDescription", Edit, &[text("description", "description")]),
            row("PutKeyPolicy", Edit, &[policy("policy", "policy"), quiet("policyName|bypassPolicyLockoutSafetyCheck")]),
        ],
        tags: &["TagResource", "UntagResource"],
    },
    Table {
        kind: "kms:alias",
        key: &["aliasName"],
        types: &[primary("aws_kms_alias")],
        rows: &[
            row("CreateAlias", Create, &[]),
            row("DeleteAlias", Delete, &[]),
            row("UpdateAlias", Edit, &[value("targetKeyId", "target_key_id", read::tail)]),
        ],
        tags: &[],
    },
];
