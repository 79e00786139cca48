//! The commands that put a setting back: one row for each call that can set it and nothing else.
//!
//! In a command `<value>` is the declared value and `<name>` the API's name for it. `<option>` is
//! both as a flag, and `<map>` both as JSON. Any other attribute stands for its declared value.

use serde_json::json;

use super::{AwsCall, Difference, Undo, for_aws, is_literal};
use crate::model::{PropertyPath, PropertyValue, Value};

/// The kind of object, or the prefix of an EC2 id; its attributes, each with the API's name where
/// that differs; the declared values that the command is for; and the command. The first match counts.
struct Way(&'static str, &'static str, &'static str, &'static str);

const ANY: &str = "*";
const NONE: &str = "";
const BLOCK: &str =
    "block_public_acls|block_public_policy|ignore_public_acls|restrict_public_buckets";
const ALL_OF_THE_BLOCK: &str = "BlockPublicAcls=<block_public_acls>,BlockPublicPolicy=<block_public_policy>,\
    IgnorePublicAcls=<ignore_public_acls>,RestrictPublicBuckets=<restrict_public_buckets>";

#[rustfmt::skip]
const WAYS: &[Way] = &[
    Way("autoscaling:autoscalinggroup", "min_size|max_size|desired_capacity|default_cooldown|health_check_type", ANY,
        "autoscaling update-auto-scaling-group --auto-scaling-group-name <id> <option>"),
    Way("cloudtrail:trail", "enable_logging", "true", "cloudtrail start-logging --name <id>"),
    Way("cloudtrail:trail", "s3_bucket_name|is_multi_region_trail|include_global_service_events|enable_log_file_validation", ANY,
        "cloudtrail update-trail --name <id> <option>"),
    Way("cloudwatch:alarm", "actions_enabled", "true", "cloudwatch enable-alarm-actions --alarm-names <id>"),
    Way("dynamodb:table", "deletion_protection_enabled", ANY, "dynamodb update-table --table-name <id> <option>"),
    Way("dynamodb:table", "point_in_time_recovery.enabled", "true",
        "dynamodb update-continuous-backups --table-name <id> --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true"),
    Way("ecr:repository", "policy", NONE, "ecr delete-repository-policy --repository-name <id>"),
    Way("ecr:repository", "policy=policy-text", ANY, "ecr set-repository-policy --repository-name <id> <option>"),
    Way("ecr:repository", "lifecycle_policy", NONE, "ecr delete-lifecycle-policy --repository-name <id>"),
    Way("ecr:repository", "image_tag_mutability", "MUTABLE|IMMUTABLE", "ecr put-image-tag-mutability --repository-name <id> <option>"),
    Way("ecs:service", "enable_execute_command", "false", "ecs update-service --cluster <parent> --service <own> --disable-execute-command"),
    Way("ecs:service", "desired_count|task_definition|enable_execute_command", ANY, "ecs update-service --cluster <parent> --service <own> <option>"),
    Way("eks:cluster", "vpc_config.endpoint_public_access=endpointPublicAccess|vpc_config.endpoint_private_access=endpointPrivateAccess", ANY,
        "eks update-cluster-config --name <id> --resources-vpc-config <name>=<value>"),
    Way("eks:nodegroup", "scaling_config.min_size=minSize|scaling_config.max_size=maxSize|scaling_config.desired_size=desiredSize", ANY,
        "eks update-nodegroup-config --cluster-name <parent> --nodegroup-name <own> --scaling-config <name>=<value>"),
    Way("events:rule", "state", "ENABLED", "events enable-rule --event-bus-name <parent> --name <own>"),
    Way("events:rule", "state", "DISABLED", "events disable-rule --event-bus-name <parent> --name <own>"),
    Way("i", "monitoring", "true", "ec2 monitor-instances --instance-ids <id>"),
    Way("i", "monitoring", "false", "ec2 unmonitor-instances --instance-ids <id>"),
    Way("iam:role", "assume_role_policy=policy-document", ANY, "iam update-assume-role-policy --role-name <id> <option>"),
    Way("iam:role", "max_session_duration", ANY, "iam update-role --role-name <id> <option>"),
    Way("iam:role", "permissions_boundary", NONE, "iam delete-role-permissions-boundary --role-name <id>"),
    Way("iam:role", "permissions_boundary", ANY, "iam put-role-permissions-boundary --role-name <id> <option>"),
    Way("iam:user", "permissions_boundary", NONE, "iam delete-user-permissions-boundary --user-name <id>"),
    Way("iam:user", "permissions_boundary", ANY, "iam put-user-permissions-boundary --user-name <id> <option>"),
    Way("kms:key", "is_enabled", "true", "kms enable-key --key-id <id>"),
    Way("kms:key", "enable_key_rotation", "false", "kms disable-key-rotation --key-id <id>"),
    Way("kms:key", "policy", ANY, "kms put-key-policy --key-id <id> --policy-name default <option>"),
    Way("lambda:function", "role|runtime|handler|timeout|memory_size", ANY, "lambda update-function-configuration --function-name <id> <option>"),
    Way("lambda:function", "function_version", ANY, "lambda update-alias --function-name <parent> --name <own> <option>"),
    Way("lambda:function", "authorization_type", NONE, "lambda delete-function-url-config --function-name <qualified>"),
    Way("lambda:function", "authorization_type=auth-type", ANY, "lambda update-function-url-config --function-name <qualified> <option>"),
    Way("lambda:function", "reserved_concurrent_executions", "-1", "lambda delete-function-concurrency --function-name <id>"),
    Way("lambda:function", "reserved_concurrent_executions", ANY, "lambda put-function-concurrency --function-name <id> <option>"),
    Way("logs:loggroup", "retention_in_days", "0", "logs delete-retention-policy --log-group-name <id>"),
    Way("logs:loggroup", "retention_in_days", ANY, "logs put-retention-policy --log-group-name <id> <option>"),
    Way("rds:db", "publicly_accessible|deletion_protection|multi_az|backup_retention_period|instance_class=db-instance-class", ANY,
        "rds modify-db-instance --db-instance-identifier <id> <option> --apply-immediately"),
    Way("rds:cluster", "deletion_protection|backup_retention_period", ANY, "rds modify-db-cluster --db-cluster-identifier <id> <option> --apply-immediately"),
    Way("s3:accountpublicaccessblock", BLOCK, ANY, "s3control put-public-access-block --account-id <account> --public-access-block-configuration <block>"),
    Way("s3:bucket", BLOCK, ANY, "s3api put-public-access-block --bucket <id> --public-access-block-configuration <block>"),
    Way("s3:bucket", "acl", "private|public-read|public-read-write|authenticated-read|log-delivery-write", "s3api put-bucket-acl --bucket <id> <option>"),
    Way("s3:bucket", "policy", NONE, "s3api delete-bucket-policy --bucket <id>"),
    Way("s3:bucket", "policy", ANY, "s3api put-bucket-policy --bucket <id> <option>"),
    Way("s3:bucket", "versioning.enabled", ANY, "s3api put-bucket-versioning --bucket <id> --versioning-configuration Status=<value>"),
    Way("s3:bucket", "object_ownership", ANY, "s3api put-bucket-ownership-controls --bucket <id> --ownership-controls Rules=[{ObjectOwnership=<value>}]"),
    Way("secretsmanager:secret", "policy", NONE, "secretsmanager delete-resource-policy --secret-id <id>"),
    Way("secretsmanager:secret", "policy=resource-policy", ANY, "secretsmanager put-resource-policy --secret-id <id> <option>"),
    Way("sns:topic", "policy=Policy", ANY, "sns set-topic-attributes --topic-arn <topic> --attribute-name <name> --attribute-value <value>"),
    Way("sqs:queue", "policy=Policy|redrive_policy=RedrivePolicy", NONE, "sqs set-queue-attributes --queue-url <queue> --attributes <map>"),
    Way("sqs:queue", "policy=Policy|visibility_timeout_seconds=VisibilityTimeout|message_retention_seconds=MessageRetentionPeriod|delay_seconds=DelaySeconds", ANY,
        "sqs set-queue-attributes --queue-url <queue> --attributes <map>"),
    Way("subnet", "map_public_ip_on_launch", ANY, "ec2 modify-subnet-attribute --subnet-id <id> <option>"),
    Way("vpce", "policy=policy-document", ANY, "ec2 modify-vpc-endpoint --vpc-endpoint-id <id> <option>"),
];

pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<AwsCall> {
    let kind = difference.property.subject.kind_or_prefix()?;
    let (PropertyPath::Value(attribute), PropertyValue::Present { value: Value::Text(value), .. }) =
        (&difference.property.path, expected)
    else {
        return None;
    };
    // A call that edits a URL cannot bring back one that was deleted.
    if difference.cause.call().event.starts_with("DeleteFunctionUrl") {
        return None;
    }
    let (name, template) =
        WAYS.iter().find_map(|Way(its_kind, attributes, values, template)| {
            let fits = match *values {
                ANY => !value.is_empty() && is_literal(value),
                listed => listed.split('|').any(|it| it == value),
            };
            let mut names = attributes.split('|').map(|it| it.split_once('=').unwrap_or((it, it)));
            Some((names.find(|it| it.0 == attribute && *its_kind == kind && fits)?.1, template))
        })?;
    let option = match (name.replace('_', "-"), value.as_str()) {
        (flag, "true") => format!("--{flag}"),
        (flag, "false") => format!("--no-{flag}"),
        (flag, _) => format!("--{flag} <value>"),
    };
    let template = template.replace("<option>", &option).replace("<block>", ALL_OF_THE_BLOCK);
    if let Some(template) = template.strip_suffix(" --attributes <map>") {
        let call = fill(difference, template, |_| None)?;
        return Some(call.json("attributes", json!({name: for_aws(value)})));
    }
    fill(difference, &template, |hole| match hole {
        "name" => Some(name.into()),
        "value" => Some(for_aws(value)),
        other => (difference.declared)(other),
    })
}

/// A key that waits to be deleted can be had back. An apply would make another, which decrypts nothing.
pub fn restore(difference: &Difference) -> Option<Undo> {
    let (PropertyPath::Existence, PropertyValue::Absent) =
        (&difference.property.path, &difference.cause.actual)
    else {
        return None;
    };
    difference.expectation.filter(|_| difference.cause.call().event == "ScheduleKeyDeletion")?;
    let is_enabled = (difference.declared)("is_enabled").is_some_and(|it| it == "true");
    let steps = ["kms cancel-key-deletion --key-id <id>", "kms enable-key --key-id <id>"];
    let steps = steps.iter().take(1 + usize::from(is_enabled));
    let steps: Option<Vec<_>> = steps.map(|it| fill(difference, it, |_| None)).collect();
    steps.map(Undo::Calls)
}

/// Each word is filled once, so a value can add neither a word nor a hole.
fn fill(
    difference: &Difference,
    template: &str,
    other: impl Fn(&str) -> Option<String>,
) -> Option<AwsCall> {
    let id = Some(difference.property.subject.id.as_str()).filter(|id| is_literal(id))?;
    let (parent, own) = id.rsplit_once('/').unwrap_or(("default", id));
    let known = |part: &String| (!part.is_empty() && is_literal(part)).then(|| part.clone());
    let (account, region) = (known(&difference.object.account), known(&difference.object.region));
    let (partition, domain) = match region.as_deref().unwrap_or_default() {
        it if it.starts_with("cn-") => ("aws-cn", "amazonaws.com.cn"),
        it if it.starts_with("us-gov-") => ("aws-us-gov", "amazonaws.com"),
        _ => ("aws", "amazonaws.com"),
    };
    let filling = |hole: &str| match hole {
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
        hole => other(hole),
    };
    let word = |word: &str| {
        let mut parts = word.split('<');
        parts.next().map(String::from).and_then(|start| {
            parts.try_fold(start, |done, part| {
                let (hole, rest) = part.split_once('>')?;
                Some(done + &filling(hole)? + rest)
            })
        })
    };
    let mut words = template.split(' ').peekable();
    let mut call = difference.call(words.next()?, words.next()?);
    while let Some(option) = words.next() {
        let option = option.strip_prefix("--")?;
        call = match words.next_if(|next| !next.starts_with("--")) {
            Some(value) => call.text(option, &word(value)?),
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
    fn every_attribute_is_one_that_a_call_on_its_kind_sets() {
        for Way(kind, attributes, ..) in WAYS {
            let is_its =
                |table: &str| table == *kind || !kind.contains(':') && table.starts_with("ec2:");
            let fields: Vec<_> =
                tables().filter(|it| is_its(it.kind)).flat_map(|it| it.fields()).collect();
            for attribute in attributes.split('|').filter_map(|it| it.split('=').next()) {
                assert!(fields.iter().any(|it| it.attribute == attribute), "{kind} {attribute}");
            }
        }
    }
}
