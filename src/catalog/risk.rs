//! Rates the changes that matter more than most: those that widen access or switch off a defence.

use super::access::{BucketAcl, LambdaPermission, NetworkAclEntry};
use super::services::ec2::ROUTE;
use super::services::{GROUPS, INLINE_POLICIES, MANAGED_POLICIES, USERS};
use crate::model::Severity::{self, Critical, High, Low};
use crate::model::{
    EGRESS, INGRESS, Item, Peer, Policy, Property, PropertyPath, PropertyValue, SECURITY_GROUPS,
    Value, Widening,
};

/// An attribute, a value, and the severity of setting the attribute to that value. `*` is any
/// value.
#[rustfmt::skip]
const VALUES: [(&str, &str, Severity); 17] = [
    ("publicly_accessible", "true", Critical),
    ("enable_logging", "false", Critical),
    ("authorization_type", "NONE", Critical),
    ("block_public_acls", "false", High),
    ("block_public_policy", "false", High),
    ("ignore_public_acls", "false", High),
    ("restrict_public_buckets", "false", High),
    ("vpc_config.endpoint_public_access", "true", High),
    ("network_configuration.assign_public_ip", "true", High),
    ("enable_execute_command", "true", High),
    ("is_enabled", "false", High),
    ("is_multi_region_trail", "false", High),
    ("enable_log_file_validation", "false", High),
    ("include_global_service_events", "false", High),
    ("description", "*", Low),
    ("alarm_description", "*", Low),
    ("comment", "*", Low),
];

/// Any change to one of these may widen access or hide calls, whether or not its value is known.
#[rustfmt::skip]
const SENSITIVE: [&str; 8] = [
    "permissions_boundary", "iam_instance_profile", "role", "event_selector", "advanced_event_selector",
    "s3_bucket_name", "policy", "assume_role_policy",
];

/// Sets whose members each grant some access.
#[rustfmt::skip]
const GRANTING: [&str; 11] = [
    SECURITY_GROUPS, "vpc_security_group_ids", "security_group_ids", "vpc_config.security_group_ids",
    "network_configuration.security_groups", "vpc_config.public_access_cidrs", MANAGED_POLICIES, USERS, GROUPS,
    "shared_with", "shared_accounts",
];

/// The ends of the ARNs of managed policies that give full control of the account.
const ADMINISTRATORS: [&str; 2] = [":aws:policy/AdministratorAccess", ":aws:policy/IAMFullAccess"];

/// A call with no row is taken to change access if its name contains one of these.
const ACCESS_CALLS: [&str; 7] = [
    "Permission",
    "ResourcePolicy",
    "AccessPolicy",
    "Grant",
    "AccessEntry",
    "Replication",
    "SubscriptionFilter",
];

/// The severity of a property that has the `actual` value instead of the `expected` one. Returns
/// `None` if the usual severity for that kind of finding applies.
pub fn risk(
    property: &Property,
    expected: &PropertyValue,
    actual: &PropertyValue,
) -> Option<Severity> {
    fn text(value: &PropertyValue) -> Option<&str> {
        match value {
            PropertyValue::Present { value: Value::Text(text), .. } => Some(text),
            _ => None,
        }
    }
    let old = text(expected).unwrap_or_default();
    let new = text(actual);
    let kind = property.subject.kind.as_str();
    match (&property.path, actual) {
        (_, PropertyValue::Gone) => None,
        (PropertyPath::Existence, PropertyValue::Absent) => {
            ["kms:key", "cloudtrail:trail"].contains(&kind).then_some(Critical)
        }
        (PropertyPath::Call(event), _) => {
            ACCESS_CALLS.iter().any(|part| event.contains(part)).then_some(High)
        }
        (PropertyPath::Value(name), _) => setting_risk(kind, name, old, new),
        // Removing a deny widens access. In a network ACL, it lets the later entries apply.
        (PropertyPath::Member(set, Item::Key(_)), PropertyValue::Absent) => match set.as_str() {
            INGRESS | EGRESS => {
                NetworkAclEntry::parse(old).filter(|entry| !entry.allows).map(|_| High)
            }
            INLINE_POLICIES => widening(old, "").map(|_| High),
            _ => None,
        },
        (PropertyPath::Member(set, Item::Key(key)), _) => member_risk(set, key, old, new),
        _ => None,
    }
}

/// Whether a change to this attribute or set can widen access or switch off a defence.
pub fn affects_security(attribute: &str) -> bool {
    let others = [INGRESS, EGRESS, INLINE_POLICIES, ROUTE, "permission", "acl"];
    [&SENSITIVE[..], &GRANTING, &others].iter().any(|names| names.contains(&attribute))
        || VALUES.iter().any(|(name, _, severity)| *name == attribute && *severity >= High)
}

/// Rates a change to a single value. `new` is `None` if the value is not known.
fn setting_risk(kind: &str, name: &str, old: &str, new: Option<&str>) -> Option<Severity> {
    match (name, new) {
        // This is a VPC endpoint's policy. It applies only inside the VPC, so it is never critical.
        ("policy", Some(new)) if kind == "ec2" => {
            (new.is_empty() || widening(old, new).is_some()).then_some(High)
        }
        ("policy" | "assume_role_policy", Some(new)) => widening(old, new).map(severity),
        ("acl", Some(new)) => match BucketAcl::parse(new) {
            BucketAcl::Canned("private") => None,
            acl => Some(if acl.is_public() { Critical } else { High }),
        },
        _ if SENSITIVE.contains(&name) => Some(High),
        _ => VALUES
            .iter()
            .find(|(attribute, value, _)| {
                *attribute == name && (*value == "*" || new == Some(*value))
            })
            .map(|(.., severity)| *severity),
    }
}

/// Rates adding or changing a member of a set. `new` is `None` if its value is not known.
fn member_risk(set: &str, key: &str, old: &str, new: Option<&str>) -> Option<Severity> {
    let is_world = |text: &str| Peer::parse(text).is_world();
    match (set, new) {
        (MANAGED_POLICIES, _) if ADMINISTRATORS.iter().any(|arn| key.ends_with(arn)) => {
            Some(Critical)
        }
        ("shared_with" | "shared_accounts", _) if key == "all" => Some(Critical),
        _ if GRANTING.contains(&set) => Some(High),
        (INLINE_POLICIES, Some(new)) => widening(old, new).map(severity),
        ("permission", Some(new)) => {
            Some(if LambdaPermission::parse(new).is_public() { Critical } else { High })
        }
        (ROUTE, Some(new)) => {
            (is_world(key) || new.starts_with("igw-") || new.starts_with("pcx-")).then_some(High)
        }
        (INGRESS | EGRESS, Some(new)) => {
            let entry = NetworkAclEntry::parse(new).filter(|entry| entry.allows)?;
            Some(if set == INGRESS && entry.rule.opens_non_web_port_to_world() {
                Critical
            } else {
                High
            })
        }
        (INLINE_POLICIES | ROUTE | INGRESS | EGRESS | "permission", None) => Some(High),
        _ => None,
    }
}

/// How the new policy widens the old one, if it does.
fn widening(old: &str, new: &str) -> Option<Widening> {
    let parse = |text: &str| Policy::parse(&text.into()).unwrap_or_default();
    parse(new).widens(&parse(old))
}

fn severity(widening: Widening) -> Severity {
    if widening == Widening::Some { High } else { Critical }
}
