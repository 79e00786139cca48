//! Gives a difference its default severity, which the configuration and policies may then change.

use crate::catalog;
use crate::model::PropertyValue::{Absent, Became, Described, Gone, Hidden, Present};
use crate::model::{
    EGRESS, Item, Property, PropertyPath, PropertyValue, Rule, SECURITY_GROUPS, Severity, TAGS,
};

/// Rates the change from `expected` to `actual`. `guards_access` says that the resource's type
/// controls access, as a security group does, so that even a write of an unknown value is risky.
pub fn rate(
    property: &Property,
    expected: &PropertyValue,
    actual: &PropertyValue,
    guards_access: bool,
) -> Severity {
    let (set, item) = match &property.path {
        PropertyPath::Member(set, item) => (set.as_str(), Some(item)),
        PropertyPath::Value(name) => (name.as_str(), None),
        _ => ("", None),
    };
    if set == TAGS {
        return Severity::Low;
    }
    if let Some(severity) = catalog::risk(property, expected, actual) {
        return severity;
    }
    let rule = item.and_then(Item::rule);
    match (&property.path, expected, actual) {
        (_, _, Hidden) if guards_access || set == SECURITY_GROUPS => Severity::High,
        (_, _, Hidden | Described(_)) => Severity::Low,
        (PropertyPath::Existence, _, Absent) => Severity::High,
        (PropertyPath::Existence, ..) => Severity::Low,
        // A defence gains or loses a part, or is switched off, as by a GuardDuty detector's `enable`.
        (PropertyPath::Argument(_), Absent, _) | (PropertyPath::Argument(_), _, Absent)
            if guards_access =>
        {
            Severity::High
        }
        (PropertyPath::Argument(_), _, Present { value, .. })
            if guards_access && value.text().is_some_and(catalog::meaning::is_off) =>
        {
            Severity::High
        }
        (
            PropertyPath::Value(_)
            | PropertyPath::Argument(_)
            | PropertyPath::Member(_, Item::Key(_)),
            ..,
        ) => Severity::Medium,
        // The remaining arms are about security group rules.
        (_, _, Absent | Gone) => Severity::Medium,
        (_, _, Became(new)) => rate_new_rule(set, rule, new.item.rule()),
        (_, Became(old), _) => rate_new_rule(set, old.item.rule(), rule),
        (_, Present { .. }, _) if actual.has_another_id_than(expected) => Severity::Medium,
        // Only the rule's description differs.
        (_, Present { .. }, _) => Severity::Low,
        _ => rate_new_rule(set, None, rule),
    }
}

/// Rates a rule that was added, or that replaced `old`. Narrowing 10.0.0.0/8 to 10.1.0.0/16 is
/// medium, and opening port 22 to 0.0.0.0/0 is critical. A rule whose direction is not known is
/// rated as ingress.
fn rate_new_rule(set: &str, old: Option<&Rule>, new: Option<&Rule>) -> Severity {
    match new {
        Some(new) if old.is_some_and(|old| old.covers(new)) => Severity::Medium,
        Some(new) if set != EGRESS && new.opens_non_web_port_to_world() => Severity::Critical,
        _ => Severity::High,
    }
}
