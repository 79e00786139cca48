//! The commands that take a member out of a set, or put one back. A plan is blind to most that were
//! added, so an apply is no help.

use super::{Difference, command, is_inert, spelled};
use crate::catalog::services::ec2::ROUTE;
use crate::catalog::services::{GROUPS, INLINE_POLICIES, MANAGED_POLICIES, USERS};
use crate::model::{EGRESS, INGRESS, Item, PropertyPath, PropertyValue, Value};

/// How a route's target begins, and the flag that takes it.
const TARGETS: [(&str, &str); 7] = [
    ("igw-", "--gateway-id"),
    ("vgw-", "--gateway-id"),
    ("nat-", "--nat-gateway-id"),
    ("eni-", "--network-interface-id"),
    ("tgw-", "--transit-gateway-id"),
    ("pcx-", "--vpc-peering-connection-id"),
    ("eigw-", "--egress-only-internet-gateway-id"),
];

pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<String> {
    let subject = &difference.property.subject;
    let (id, noun) = (subject.id.as_str(), subject.noun());
    let run = |verb: &str, arguments: &[&str]| Some(command(difference, verb, arguments));
    let PropertyPath::Member(set, Item::Key(key)) = &difference.property.path else { return None };
    let (set, key, is_there) =
        (set.as_str(), key.as_str(), difference.cause.actual != PropertyValue::Absent);
    let declared = match (expected, &difference.cause.actual) {
        _ if !is_inert(id) || !is_inert(key) => return None,
        (PropertyValue::Absent, PropertyValue::Present { .. }) => None,
        (
            PropertyValue::Present { value: Value::Text(value), .. },
            PropertyValue::Present { .. } | PropertyValue::Absent,
        ) => Some(Some(value.as_str()).filter(|it| is_inert(it))?),
        _ => return None,
    };
    let principal = format!("--{noun}-name");
    let route = |verb, target: &[&str]| {
        let destination = match key {
            _ if key.starts_with("pl-") => "--destination-prefix-list-id",
            _ if key.contains(':') => "--destination-ipv6-cidr-block",
            _ => "--destination-cidr-block",
        };
        run(verb, &[&["--route-table-id", id, destination, key], target].concat())
    };
    match (set, declared) {
        (MANAGED_POLICIES, _) => {
            let verb = if declared.is_none() { "detach" } else { "attach" };
            run(&format!("iam {verb}-{noun}-policy"), &[&principal, id, "--policy-arn", key])
        }
        (INLINE_POLICIES, None) => {
            run(&format!("iam delete-{noun}-policy"), &[&principal, id, "--policy-name", key])
        }
        (INLINE_POLICIES, Some(policy)) if !policy.is_empty() => run(
            &format!("iam put-{noun}-policy"),
            &[&principal, id, "--policy-name", key, "--policy-document", &spelled(policy)],
        ),
        (USERS | GROUPS, _) => {
            let verb = if declared.is_none() { "remove-user-from" } else { "add-user-to" };
            let (group, user) = if set == USERS { (id, key) } else { (key, id) };
            run(&format!("iam {verb}-group"), &["--group-name", group, "--user-name", user])
        }
        (ROUTE, None) => route("ec2 delete-route", &[]),
        (ROUTE, Some(target)) => {
            let (_, flag) = TARGETS.iter().find(|it| target.starts_with(it.0))?;
            route(if is_there { "ec2 replace-route" } else { "ec2 create-route" }, &[flag, target])
        }
        (_, Some(_)) => None,
        ("shared_with", _) if !key.starts_with("arn:") => {
            let noun = if id.starts_with("ami-") { "image" } else { "snapshot" };
            let flag = if id.starts_with("ami-") { "launch" } else { "create-volume" };
            let grantee = if key == "all" { "Group" } else { "UserId" };
            let change = serde_json::json!({"Remove": [{grantee: key}]}).to_string();
            run(
                &format!("ec2 modify-{noun}-attribute"),
                &[&format!("--{noun}-id"), id, &format!("--{flag}-permission"), &change],
            )
        }
        ("shared_accounts", _) => run(
            "rds modify-db-snapshot-attribute",
            &[
                "--db-snapshot-identifier",
                id,
                "--attribute-name",
                "restore",
                "--values-to-remove",
                key,
            ],
        ),
        ("target_group_arns", _) => run(
            "autoscaling detach-load-balancer-target-groups",
            &["--auto-scaling-group-name", id, "--target-group-arns", key],
        ),
        (INGRESS | EGRESS, _) => {
            let (number, direction) = (key.strip_prefix("rule ")?, format!("--{set}"));
            run(
                "ec2 delete-network-acl-entry",
                &["--network-acl-id", id, "--rule-number", number, &direction],
            )
        }
        ("permission", _) => run(
            "lambda remove-permission",
            &["--function-name", &id.replace('/', ":"), "--statement-id", key],
        ),
        ("target", _) if noun == "rule" => {
            let (bus, rule) = id.rsplit_once('/').unwrap_or(("default", id));
            run("events remove-targets", &["--event-bus-name", bus, "--rule", rule, "--ids", key])
        }
        _ => None,
    }
}
