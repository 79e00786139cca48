//! The commands that take away what was added by hand, or attach a policy again. A plan is blind to
//! most of it, so an apply is no help.

use super::{Difference, command};
use crate::catalog::services::{GROUPS, INLINE_POLICIES, MANAGED_POLICIES, USERS, ec2::ROUTE};
use crate::drift::fact::{Aspect, Seen};
use crate::shape::{EGRESS, INGRESS, Item, Value};

pub fn undo(difference: &Difference, expected: &Seen) -> Option<String> {
    let subject = &difference.fact.subject;
    let (id, noun) = (subject.id.as_str(), subject.noun());
    let run = |verb: &str, arguments: &[&str]| Some(command(difference, verb, arguments));
    let (set, key) = match (&difference.fact.aspect, expected, &difference.cause.seen) {
        (Aspect::Member(set, Item::Key(key)), Seen::Absent, Seen::Present { .. }) => {
            (set.as_str(), key.as_str())
        }
        (Aspect::Member(set, Item::Key(key)), Seen::Present { .. }, Seen::Absent)
            if set == MANAGED_POLICIES =>
        {
            (set.as_str(), key.as_str())
        }
        (Aspect::Value(name), _, Seen::Present { .. })
            if name == "policy"
                && noun == "bucket"
                && *expected == Seen::value(Value::default()) =>
        {
            return run("s3api delete-bucket-policy", &["--bucket", id]);
        }
        _ => return None,
    };
    // The CLI would read these as an option or a file, and a sealed key is not the key.
    if [id, key]
        .iter()
        .any(|it| it.starts_with(['-', '(']) || it.starts_with("file") && it.contains("://"))
    {
        return None;
    }
    let principal = format!("--{noun}-name");
    match set {
        MANAGED_POLICIES => {
            let verb = if *expected == Seen::Absent { "detach" } else { "attach" };
            run(&format!("iam {verb}-{noun}-policy"), &[&principal, id, "--policy-arn", key])
        }
        INLINE_POLICIES => {
            run(&format!("iam delete-{noun}-policy"), &[&principal, id, "--policy-name", key])
        }
        USERS => run("iam remove-user-from-group", &["--group-name", id, "--user-name", key]),
        GROUPS => run("iam remove-user-from-group", &["--group-name", key, "--user-name", id]),
        ROUTE => {
            let destination = match key {
                _ if key.starts_with("pl-") => "--destination-prefix-list-id",
                _ if key.contains(':') => "--destination-ipv6-cidr-block",
                _ => "--destination-cidr-block",
            };
            run("ec2 delete-route", &["--route-table-id", id, destination, key])
        }
        INGRESS | EGRESS => {
            let (number, direction) = (key.strip_prefix("rule ")?, format!("--{set}"));
            run(
                "ec2 delete-network-acl-entry",
                &["--network-acl-id", id, "--rule-number", number, &direction],
            )
        }
        "permission" => run(
            "lambda remove-permission",
            &["--function-name", &id.replace('/', ":"), "--statement-id", key],
        ),
        "target" if noun == "rule" => {
            let (bus, rule) = id.rsplit_once('/').unwrap_or(("default", id));
            run("events remove-targets", &["--event-bus-name", bus, "--rule", rule, "--ids", key])
        }
        _ => None,
    }
}
