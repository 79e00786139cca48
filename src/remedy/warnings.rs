//! What to know before running a finding's undo.

use super::APPLY;
use crate::ledger::FindingDetails;

/// The commands, by how they begin, and their warning.
#[rustfmt::skip]
const WARNINGS: &[(&[&str], &str)] = &[
    (&["ec2 stop-instances"],
        "this means downtime: the instance is stopped, and loses its instance store and any public address that is not an Elastic IP"),
    (&["rds modify-db-instance", "rds modify-db-cluster"],
        "this may mean downtime: it also applies every change that waits for the maintenance window"),
    (&["autoscaling update-", "ecs update-service", "eks update-nodegroup-"],
        "instances or tasks may be stopped or replaced"),
    (&["ec2 revoke-", "ec2 delete-route", "ec2 replace-route", "ec2 delete-network-acl-entry", "autoscaling detach-",
        "eks update-cluster-config", "lambda delete-function-url"],
        "traffic that relies on it may be cut off"),
    (&["iam detach-", "iam delete-", "iam remove-", "iam put-", "iam update-assume-", "kms put-key-policy", "lambda remove-permission",
        "s3api put-bucket-policy", "s3api delete-bucket-policy", "s3api put-bucket-acl", "s3api put-public-access-block", "s3control put-",
        "ecr set-repository-policy", "ecr delete-repository-policy", "secretsmanager", "sns set-", "ec2 modify-vpc-endpoint"],
        "whatever relies on these permissions will be denied"),
];
const RETENTIONS: [&str; 3] = ["--retention-in-days", "--backup-retention", "MessageRetention"];

pub fn undo_warnings(details: &FindingDetails) -> Vec<&'static str> {
    let undo = details.finding.undo.as_deref().unwrap_or_default();
    let call = undo.strip_prefix("aws ").unwrap_or_default();
    let listed =
        WARNINGS.iter().map(|(verbs, it)| (verbs.iter().any(|verb| call.starts_with(verb)), *it));
    let others = [
        (
            RETENTIONS.iter().any(|it| call.contains(it)),
            "a shorter retention deletes what is older",
        ),
        (
            undo.ends_with(APPLY),
            "an apply also makes every other pending change, and may restart or replace the resource: read its plan first",
        ),
    ];
    listed.chain(others).filter_map(|(holds, warning)| holds.then_some(warning)).collect()
}
