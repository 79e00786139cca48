//! Secrets Manager and Parameter Store. Secret values are never read, from a call or from a state.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "secretsmanager:secret",
        key: &["secretId|name"],
        types: &[
            primary("aws_secretsmanager_secret").named(&["name|arn"]),
            separate("aws_secretsmanager_secret_policy", &["secret_arn"], &[As("policy", "policy")]),
            separate("aws_secretsmanager_secret_version", &["secret_id"], &[As(VALUE, VALUE)]),
        ],
        rows: &[
            row("CreateSecret", Create, &[]),
            row("DeleteSecret", Delete, &[]),
            row("RestoreSecret", Restore, &[]),
            row("UpdateSecret", Edit, &[
                text("description", "description"),
                text("kmsKeyId", "kms_key_id"),
                hidden("secretString|secretBinary", VALUE),
            ]),
            // CloudTrail leaves the value out altogether.
            row("PutSecretValue", Edit, &[hidden("", VALUE)]).amended(unless_rotating),
            row("PutResourcePolicy", Edit, POLICY),
            row("DeleteResourcePolicy", Clear, POLICY),
        ],
        tags: &["TagResource", "UntagResource"],
    },
    Table {
        kind: "ssm:parameter",
        key: &["name|names"],
        types: &[primary("aws_ssm_parameter").named(&["name"])],
        rows: &[
            row("PutParameter", Ensure, &[
                hidden("", "value"),
                text("type", "type"),
                text("description", "description"),
                text("allowedPattern", "allowed_pattern"),
                text("keyId", "key_id"),
                text("response.tier|tier", "tier"),
            ]),
            row("DeleteParameter", Delete, &[]),
            row("DeleteParameters", Delete, &[]).on(&["response.deletedParameters|names"]),
        ],
        tags: &["AddTagsToResource", "RemoveTagsFromResource"],
    },
];

const VALUE: &str = "secret_string";
const POLICY: &[Field] = &[policy("resourcePolicy", "policy"), quiet("blockPublicPolicy")];

/// Drops a value that is only staged as `AWSPENDING`, which is what a rotation function does.
fn unless_rotating(exchange: &Exchange, changes: &mut Vec<Change>) {
    changes.retain(|_| exchange.request.texts("versionStages") != ["AWSPENDING"]);
}
