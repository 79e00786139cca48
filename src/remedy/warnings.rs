//! Warns of the side effects of a finding's undo, such as downtime or lost access.

use super::undo::OptionValue;
use super::{AwsCall, stored_undo};
use crate::ledger::FindingDetails;

const STOPS_INSTANCE: &str = "this means downtime: the instance is stopped, and loses its instance store and any public address that is not an Elastic IP";
const RESTARTS_DATABASE: &str =
    "this may mean downtime: it also applies every change that waits for the maintenance window";
const RESIZES: &str = "instances or tasks may be stopped or replaced";
const CUTS_TRAFFIC: &str = "traffic that relies on it may be cut off";
const DENIES_ACCESS: &str = "whatever relies on these permissions will be denied";
const DELETES_DATA: &str = "a shorter retention deletes what is older";
const APPLIES_EVERYTHING: &str = "an apply also makes every other pending change, and may restart or replace the resource: read its plan first";

/// A service, the prefixes of some of its operations, and the warning for those.
#[rustfmt::skip]
const WARNINGS: &[(&str, &[&str], &str)] = &[
    ("autoscaling", &["update-"], RESIZES),
    ("autoscaling", &["detach-"], CUTS_TRAFFIC),
    ("ec2", &["stop-instances"], STOPS_INSTANCE),
    ("ec2", &["revoke-", "delete-route", "replace-route", "delete-network-acl-entry"], CUTS_TRAFFIC),
    ("ec2", &["modify-vpc-endpoint"], DENIES_ACCESS),
    ("ecr", &["set-repository-policy", "delete-repository-policy"], DENIES_ACCESS),
    ("ecs", &["update-service"], RESIZES),
    ("eks", &["update-nodegroup-"], RESIZES),
    ("eks", &["update-cluster-config"], CUTS_TRAFFIC),
    ("iam", &["detach-", "delete-", "remove-", "put-", "update-assume-"], DENIES_ACCESS),
    ("kms", &["put-key-policy"], DENIES_ACCESS),
    ("lambda", &["delete-function-url"], CUTS_TRAFFIC),
    ("lambda", &["remove-permission"], DENIES_ACCESS),
    ("rds", &["modify-db-instance", "modify-db-cluster"], RESTARTS_DATABASE),
    ("s3api", &["put-bucket-policy", "delete-bucket-policy", "put-bucket-acl", "put-public-access-block"], DENIES_ACCESS),
    ("s3control", &["put-"], DENIES_ACCESS),
    ("secretsmanager", &["put-resource-policy", "delete-resource-policy"], DENIES_ACCESS),
    ("sns", &["set-"], DENIES_ACCESS),
];

/// The side effects of a finding's undo, each as a sentence.
pub fn undo_warnings(details: &FindingDetails) -> Vec<&'static str> {
    let Some(undo) = stored_undo(details) else { return Vec::new() };
    let mut warnings: Vec<_> = undo.calls().iter().filter_map(side_effect).collect();
    warnings.extend(undo.calls().iter().any(sets_a_retention).then_some(DELETES_DATA));
    warnings.extend(undo.needs_apply().then_some(APPLIES_EVERYTHING));
    warnings
}

fn side_effect(call: &AwsCall) -> Option<&'static str> {
    WARNINGS.iter().find_map(|(service, prefixes, warning)| {
        let is_listed = prefixes.iter().any(|prefix| call.operation.starts_with(prefix));
        (*service == call.service && is_listed).then_some(*warning)
    })
}

/// Whether the call sets how long SQS messages, logs or RDS backups are retained.
fn sets_a_retention(call: &AwsCall) -> bool {
    call.options.iter().any(|(name, value)| match value {
        OptionValue::Json(attributes) => attributes.get("MessageRetentionPeriod").is_some(),
        _ => ["retention-in-days", "backup-retention-period"].contains(&name.as_str()),
    })
}
