//! Builds the call that removes a member from a set or puts one back, such as a route or a role's
//! policy. A plan does not notice most added members, so an apply would not undo them.

use serde_json::json;

use super::{AwsCall, Difference, for_aws, is_literal};
use crate::catalog::access::NetworkAclEntry;
use crate::catalog::services::ec2::ROUTE;
use crate::catalog::services::{GROUPS, INLINE_POLICIES, MANAGED_POLICIES, USERS};
use crate::model::{EGRESS, INGRESS, Item, PropertyPath, PropertyValue, Value};

/// The id prefix of each kind of route target, and the option that takes it.
const ROUTE_TARGETS: [(&str, &str); 7] = [
    ("igw-", "gateway-id"),
    ("vgw-", "gateway-id"),
    ("nat-", "nat-gateway-id"),
    ("eni-", "network-interface-id"),
    ("tgw-", "transit-gateway-id"),
    ("pcx-", "vpc-peering-connection-id"),
    ("eigw-", "egress-only-internet-gateway-id"),
];

/// Undoes a change to a member that is identified by a key. Tags and security group rules are in
/// [`super::ec2`].
pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<AwsCall> {
    use PropertyValue::{Absent, Present};
    let PropertyPath::Member(set, Item::Key(key)) = &difference.property.path else { return None };
    if !is_literal(&difference.property.subject.id) || !is_literal(key) {
        return None;
    }
    match (expected, &difference.cause.actual) {
        (Absent, Present { .. }) => remove(difference, set, key),
        (Present { value: Value::Text(value), .. }, Present { .. } | Absent)
            if is_literal(value) =>
        {
            put_back(difference, set, key, value)
        }
        _ => None,
    }
}

/// Removes a member that was added by hand.
fn remove(difference: &Difference, set: &str, key: &str) -> Option<AwsCall> {
    let subject = &difference.property.subject;
    let id = subject.id.as_str();
    Some(match set {
        MANAGED_POLICIES => policy_call(difference, "detach").text("policy-arn", key),
        INLINE_POLICIES => policy_call(difference, "delete").text("policy-name", key),
        USERS | GROUPS => membership_call(difference, "remove-user-from-group", set, key),
        ROUTE => route_call(difference, "delete-route", key),
        "shared_with" if !key.starts_with("arn:") => {
            let (noun, permission) = if id.starts_with("ami-") {
                ("image", "launch-permission")
            } else {
                ("snapshot", "create-volume-permission")
            };
            let grantee = if key == "all" { "Group" } else { "UserId" };
            difference
                .call("ec2", &format!("modify-{noun}-attribute"))
                .text(&format!("{noun}-id"), id)
                .json(permission, json!({"Remove": [{grantee: key}]}))
        }
        "shared_accounts" => difference
            .call("rds", "modify-db-snapshot-attribute")
            .text("db-snapshot-identifier", id)
            .text("attribute-name", "restore")
            .list("values-to-remove", [key]),
        "target_group_arns" => difference
            .call("autoscaling", "detach-load-balancer-target-groups")
            .text("auto-scaling-group-name", id)
            .list("target-group-arns", [key]),
        INGRESS | EGRESS => difference
            .call("ec2", "delete-network-acl-entry")
            .text("network-acl-id", id)
            .text("rule-number", NetworkAclEntry::number_in(key)?)
            .flag(set),
        "permission" => difference
            .call("lambda", "remove-permission")
            .text("function-name", &id.replace('/', ":"))
            .text("statement-id", key),
        "target" if subject.resource_type() == "rule" => {
            let (bus, rule) = id.rsplit_once('/').unwrap_or(("default", id));
            let call = difference.call("events", "remove-targets");
            call.text("event-bus-name", bus).text("rule", rule).list("ids", [key])
        }
        _ => return None,
    })
}

/// Restores the declared value of a member that was removed or changed by hand.
fn put_back(difference: &Difference, set: &str, key: &str, value: &str) -> Option<AwsCall> {
    Some(match set {
        MANAGED_POLICIES => policy_call(difference, "attach").text("policy-arn", key),
        INLINE_POLICIES if !value.is_empty() => policy_call(difference, "put")
            .text("policy-name", key)
            .text("policy-document", &for_aws(value)),
        USERS | GROUPS => membership_call(difference, "add-user-to-group", set, key),
        ROUTE => {
            let (_, option) = ROUTE_TARGETS.iter().find(|(prefix, _)| value.starts_with(prefix))?;
            let was_removed = difference.cause.actual == PropertyValue::Absent;
            let operation = if was_removed { "create-route" } else { "replace-route" };
            route_call(difference, operation, key).text(option, value)
        }
        _ => return None,
    })
}

/// Starts a call such as `iam attach-role-policy --role-name NAME`, on a role, a user or a group.
fn policy_call(difference: &Difference, verb: &str) -> AwsCall {
    let subject = &difference.property.subject;
    let noun = subject.resource_type();
    let call = difference.call("iam", &format!("{verb}-{noun}-policy"));
    call.text(&format!("{noun}-name"), &subject.id)
}

/// Builds a call on a group membership, which can be a member of either set: a group's users or a
/// user's groups.
fn membership_call(difference: &Difference, operation: &str, set: &str, key: &str) -> AwsCall {
    let id = difference.property.subject.id.as_str();
    let (group, user) = if set == USERS { (id, key) } else { (key, id) };
    difference.call("iam", operation).text("group-name", group).text("user-name", user)
}

/// Starts a call on the route to `destination`, which is a CIDR block or a prefix list.
fn route_call(difference: &Difference, operation: &str, destination: &str) -> AwsCall {
    let option = if destination.starts_with("pl-") {
        "destination-prefix-list-id"
    } else if destination.contains(':') {
        "destination-ipv6-cidr-block"
    } else {
        "destination-cidr-block"
    };
    let table = &difference.property.subject.id;
    difference.call("ec2", operation).text("route-table-id", table).text(option, destination)
}
