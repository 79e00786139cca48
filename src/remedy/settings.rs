//! Builds the call that restores a setting, from a table of AWS CLI commands. The table has only
//! calls that can set one setting and leave the others alone.

use serde_json::json;

use super::{AwsCall, Difference, Undo, for_aws, is_literal};
use crate::model::{PropertyPath, PropertyValue, Value};

/// One way to restore a setting. The first recipe that matches is used.
///
/// The command can have these placeholders:
///
/// - `<value>` is the declared value, and `<name>` is the API's name for the attribute.
/// - `<option>` is both as an option: `--min-size 2`, or `--no-multi-az` for a boolean.
/// - `<map>` is both as a JSON object.
/// - `<id>` is the resource's id. `<parent>` and `<own>` are the parts before and after its last
///   slash, and `<qualified>` is the id with colons for slashes, as Lambda writes an alias.
///   If the id has no slash, `<parent>` is `default`.
/// - `<account>`, `<topic>` and `<queue>` are the account id, an SNS ARN and an SQS URL.
/// - `<block>` is all four settings of an S3 public access block.
/// - Any other name is an attribute of the resource, and stands for its declared value.
struct Recipe(
    /// The kind of resource, or the prefix of an EC2 id.
    &'static str,
    /// The attributes, separated by `|`. `policy=policy-text` gives the API's name for one.
    &'static str,
    /// The declared values that the command is for, separated by `|`, or [`ANY`] or [`UNSET`].
    &'static str,
    /// The command, without the leading `aws`.
    &'static str,
);

/// Matches any declared value that is not empty and is safe to put in a command.
const ANY: &str = "*";
/// Matches an empty declared value.
const UNSET: &str = "";
const PUBLIC_ACCESS_BLOCK: &str =
    "block_public_acls|block_public_policy|ignore_public_acls|restrict_public_buckets";
/// S3 sets all four at once, so the call must repeat the three that did not change.
const PUBLIC_ACCESS_BLOCK_VALUES: &str = "BlockPublicAcls=<block_public_acls>,BlockPublicPolicy=<block_public_policy>,\
    IgnorePublicAcls=<ignore_public_acls>,RestrictPublicBuckets=<restrict_public_buckets>";

#[rustfmt::skip]
const RECIPES: &[Recipe] = &[
    Recipe("autoscaling:autoscalinggroup", "min_size|max_size|desired_capacity|default_cooldown|health_check_type", ANY,
        "autoscaling update-auto-scaling-group --auto-scaling-group-name <id> <option>"),
    Recipe("cloudtrail:trail", "enable_logging", "true", "cloudtrail start-logging --name <id>"),
    Recipe("cloudtrail:trail", "s3_bucket_name|is_multi_region_trail|include_global_service_events|enable_log_file_validation", ANY,
        "cloudtrail update-trail --name <id> <option>"),
    Recipe("cloudwatch:alarm", "actions_enabled", "true", "cloudwatch enable-alarm-actions --alarm-names <id>"),
    Recipe("dynamodb:table", "deletion_protection_enabled", ANY, "dynamodb update-table --table-name <id> <option>"),
    Recipe("dynamodb:table", "point_in_time_recovery.enabled", "true",
        "dynamodb update-continuous-backups --table-name <id> --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true"),
    Recipe("ecr:repository", "policy", UNSET, "ecr delete-repository-policy --repository-name <id>"),
    Recipe("ecr:repository", "policy=policy-text", ANY, "ecr set-repository-policy --repository-name <id> <option>"),
    Recipe("ecr:repository", "lifecycle_policy", UNSET, "ecr delete-lifecycle-policy --repository-name <id>"),
    Recipe("ecr:repository", "image_tag_mutability", "MUTABLE|IMMUTABLE", "ecr put-image-tag-mutability --repository-name <id> <option>"),
    Recipe("ecs:service", "enable_execute_command", "false", "ecs update-service --cluster <parent> --service <own> --disable-execute-command"),
    Recipe("ecs:service", "desired_count|task_definition|enable_execute_command", ANY, "ecs update-service --cluster <parent> --service <own> <option>"),
    Recipe("eks:cluster", "vpc_config.endpoint_public_access=endpointPublicAccess|vpc_config.endpoint_private_access=endpointPrivateAccess", ANY,
        "eks update-cluster-config --name <id> --resources-vpc-config <name>=<value>"),
    Recipe("eks:nodegroup", "scaling_config.min_size=minSize|scaling_config.max_size=maxSize|scaling_config.desired_size=desiredSize", ANY,
        "eks update-nodegroup-config --cluster-name <parent> --nodegroup-name <own> --scaling-config <name>=<value>"),
    Recipe("events:rule", "state", "ENABLED", "events enable-rule --event-bus-name <parent> --name <own>"),
    Recipe("events:rule", "state", "DISABLED", "events disable-rule --event-bus-name <parent> --name <own>"),
    Recipe("i", "monitoring", "true", "ec2 monitor-instances --instance-ids <id>"),
    Recipe("i", "monitoring", "false", "ec2 unmonitor-instances --instance-ids <id>"),
    Recipe("iam:role", "assume_role_policy=policy-document", ANY, "iam update-assume-role-policy --role-name <id> <option>"),
    Recipe("iam:role", "max_session_duration", ANY, "iam update-role --role-name <id> <option>"),
    Recipe("iam:role", "permissions_boundary", UNSET, "iam delete-role-permissions-boundary --role-name <id>"),
    Recipe("iam:role", "permissions_boundary", ANY, "iam put-role-permissions-boundary --role-name <id> <option>"),
    Recipe("iam:user", "permissions_boundary", UNSET, "iam delete-user-permissions-boundary --user-name <id>"),
    Recipe("iam:user", "permissions_boundary", ANY, "iam put-user-permissions-boundary --user-name <id> <option>"),
    Recipe("kms:key", "is_enabled", "true", "kms enable-key --key-id <id>"),
    Recipe("kms:key", "enable_key_rotation", "false", "kms disable-key-rotation --key-id <id>"),
    Recipe("kms:key", "policy", ANY, "kms put-key-policy --key-id <id> --policy-name default <option>"),
    Recipe("lambda:function", "role|runtime|handler|timeout|memory_size", ANY, "lambda update-function-configuration --function-name <id> <option>"),
    Recipe("lambda:function", "function_version", ANY, "lambda update-alias --function-name <parent> --name <own> <option>"),
    Recipe("lambda:function", "authorization_type", UNSET, "lambda delete-function-url-config --function-name <qualified>"),
    Recipe("lambda:function", "authorization_type=auth-type", ANY, "lambda update-function-url-config --function-name <qualified> <option>"),
    Recipe("lambda:function", "reserved_concurrent_executions", "-1", "lambda delete-function-concurrency --function-name <id>"),
    Recipe("lambda:function", "reserved_concurrent_executions", ANY, "lambda put-function-concurrency --function-name <id> <option>"),
    Recipe("logs:loggroup", "retention_in_days", "0", "logs delete-retention-policy --log-group-name <id>"),
    Recipe("logs:loggroup", "retention_in_days", ANY, "logs put-retention-policy --log-group-name <id> <option>"),
    Recipe("rds:db", "publicly_accessible|deletion_protection|multi_az|backup_retention_period|instance_class=db-instance-class", ANY,
        "rds modify-db-instance --db-instance-identifier <id> <option> --apply-immediately"),
    Recipe("rds:cluster", "deletion_protection|backup_retention_period", ANY, "rds modify-db-cluster --db-cluster-identifier <id> <option> --apply-immediately"),
    Recipe("s3:accountpublicaccessblock", PUBLIC_ACCESS_BLOCK, ANY, "s3control put-public-access-block --account-id <account> --public-access-block-configuration <block>"),
    Recipe("s3:bucket", PUBLIC_ACCESS_BLOCK, ANY, "s3api put-public-access-block --bucket <id> --public-access-block-configuration <block>"),
    Recipe("s3:bucket", "acl", "private|public-read|public-read-write|authenticated-read|log-delivery-write", "s3api put-bucket-acl --bucket <id> <option>"),
    Recipe("s3:bucket", "policy", UNSET, "s3api delete-bucket-policy --bucket <id>"),
    Recipe("s3:bucket", "policy", ANY, "s3api put-bucket-policy --bucket <id> <option>"),
    Recipe("s3:bucket", "versioning.enabled", ANY, "s3api put-bucket-versioning --bucket <id> --versioning-configuration Status=<value>"),
    Recipe("s3:bucket", "object_ownership", ANY, "s3api put-bucket-ownership-controls --bucket <id> --ownership-controls Rules=[{ObjectOwnership=<value>}]"),
    Recipe("secretsmanager:secret", "policy", UNSET, "secretsmanager delete-resource-policy --secret-id <id>"),
    Recipe("secretsmanager:secret", "policy=resource-policy", ANY, "secretsmanager put-resource-policy --secret-id <id> <option>"),
    Recipe("sns:topic", "policy=Policy", ANY, "sns set-topic-attributes --topic-arn <topic> --attribute-name <name> --attribute-value <value>"),
    Recipe("sqs:queue", "policy=Policy|redrive_policy=RedrivePolicy", UNSET, "sqs set-queue-attributes --queue-url <queue> --attributes <map>"),
    Recipe("sqs:queue", "policy=Policy|visibility_timeout_seconds=VisibilityTimeout|message_retention_seconds=MessageRetentionPeriod|delay_seconds=DelaySeconds", ANY,
        "sqs set-queue-attributes --queue-url <queue> --attributes <map>"),
    Recipe("subnet", "map_public_ip_on_launch", ANY, "ec2 modify-subnet-attribute --subnet-id <id> <option>"),
    Recipe("vpce", "policy=policy-document", ANY, "ec2 modify-vpc-endpoint --vpc-endpoint-id <id> <option>"),
];

pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<AwsCall> {
    let kind = difference.property.subject.kind_or_prefix()?;
    let (PropertyPath::Value(attribute), PropertyValue::Present { value: Value::Text(value), .. }) =
        (&difference.property.path, expected)
    else {
        return None;
    };
    // `update-function-url-config` cannot bring back a function URL that was deleted.
    if difference.cause.call().event.starts_with("DeleteFunctionUrl") {
        return None;
    }
    let (name, template) = find_recipe(kind, attribute, value)?;
    let option = match (name.replace('_', "-"), value.as_str()) {
        (flag, "true") => format!("--{flag}"),
        (flag, "false") => format!("--no-{flag}"),
        (flag, _) => format!("--{flag} <value>"),
    };
    let template =
        template.replace("<option>", &option).replace("<block>", PUBLIC_ACCESS_BLOCK_VALUES);
    if let Some(template) = template.strip_suffix(" --attributes <map>") {
        let call = fill(difference, template, |_| None)?;
        return Some(call.json("attributes", json!({name: for_aws(value)})));
    }
    fill(difference, &template, |placeholder| match placeholder {
        "name" => Some(name.into()),
        "value" => Some(for_aws(value)),
        other => (difference.declared)(other),
    })
}

/// Returns the API's name for the attribute, and the command that sets it to `value`.
fn find_recipe(kind: &str, attribute: &str, value: &str) -> Option<(&'static str, &'static str)> {
    RECIPES.iter().find_map(|&Recipe(recipe_kind, attributes, values, template)| {
        let value_matches = match values {
            ANY => !value.is_empty() && is_literal(value),
            listed => listed.split('|').any(|listed_value| listed_value == value),
        };
        if recipe_kind != kind || !value_matches {
            return None;
        }
        let mut names =
            attributes.split('|').map(|name| name.split_once('=').unwrap_or((name, name)));
        let (_, api_name) = names.find(|(name, _)| *name == attribute)?;
        Some((api_name, template))
    })
}

/// Cancels the scheduled deletion of a KMS key. An apply would create a new key, which could not
/// decrypt the existing data.
pub fn cancel_key_deletion(difference: &Difference) -> Option<Undo> {
    let (PropertyPath::Existence, PropertyValue::Absent) =
        (&difference.property.path, &difference.cause.actual)
    else {
        return None;
    };
    difference.expectation.filter(|_| difference.cause.call().event == "ScheduleKeyDeletion")?;
    let is_enabled = (difference.declared)("is_enabled").is_some_and(|value| value == "true");
    // Cancelling the deletion leaves the key disabled.
    let steps = ["kms cancel-key-deletion --key-id <id>", "kms enable-key --key-id <id>"];
    let steps = steps.iter().take(1 + usize::from(is_enabled));
    let steps: Option<Vec<_>> = steps.map(|step| fill(difference, step, |_| None)).collect();
    steps.map(Undo::Calls)
}

/// Turns a command template into a call. `other` supplies the placeholders that are not about the
/// resource's identity.
///
/// The template is split into words first and each word is filled in once, so a value can add
/// neither a word nor a placeholder.
fn fill(
    difference: &Difference,
    template: &str,
    other: impl Fn(&str) -> Option<String>,
) -> Option<AwsCall> {
    let id = Some(difference.property.subject.id.as_str()).filter(|id| is_literal(id))?;
    let (parent, own) = id.rsplit_once('/').unwrap_or(("default", id));
    let known = |part: &String| (!part.is_empty() && is_literal(part)).then(|| part.clone());
    let account = known(&difference.object.account);
    let region = known(&difference.object.region);
    let (partition, domain) = match region.as_deref().unwrap_or_default() {
        name if name.starts_with("cn-") => ("aws-cn", "amazonaws.com.cn"),
        name if name.starts_with("us-gov-") => ("aws-us-gov", "amazonaws.com"),
        _ => ("aws", "amazonaws.com"),
    };
    let value_of = |placeholder: &str| match placeholder {
        "id" => Some(id.into()),
        "parent" => Some(parent.into()),
        "own" => is_literal(own).then(|| own.into()),
        "qualified" => Some(id.replace('/', ":")),
        "account" => account.clone(),
        "topic" => {
            Some(format!("arn:{partition}:sns:{}:{}:{id}", region.as_ref()?, account.as_ref()?))
        }
        "queue" => {
            Some(format!("https://sqs.{}.{domain}/{}/{id}", region.as_ref()?, account.as_ref()?))
        }
        placeholder => other(placeholder),
    };
    let fill_word = |word: &str| {
        let mut parts = word.split('<');
        let mut filled = parts.next()?.to_owned();
        for part in parts {
            let (placeholder, rest) = part.split_once('>')?;
            filled += &value_of(placeholder)?;
            filled += rest;
        }
        Some(filled)
    };
    let mut words = template.split(' ').peekable();
    let mut call = difference.call(words.next()?, words.next()?);
    while let Some(option) = words.next() {
        let option = option.strip_prefix("--")?;
        call = match words.next_if(|next| !next.starts_with("--")) {
            Some(value) => call.text(option, &fill_word(value)?),
            None => call.flag(option),
        };
    }
    Some(call)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::services::tables;

    #[test]
    fn every_attribute_in_a_recipe_is_in_the_catalogue() {
        for Recipe(kind, attributes, ..) in RECIPES {
            let is_for_kind =
                |table: &str| table == *kind || !kind.contains(':') && table.starts_with("ec2:");
            let fields: Vec<_> = tables()
                .filter(|table| is_for_kind(table.kind))
                .flat_map(|table| table.fields())
                .collect();
            for attribute in attributes.split('|').filter_map(|name| name.split('=').next()) {
                assert!(
                    fields.iter().any(|field| field.attribute == attribute),
                    "{kind} {attribute}"
                );
            }
        }
    }
}
