//! How much a difference matters.

use crate::catalog;
use crate::model::{
    EGRESS, Item, Property, PropertyPath, PropertyValue, Rule, SECURITY_GROUPS, Severity, TAGS,
};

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
    } else if let Some(severity) = catalog::risk(property, expected, actual) {
        return severity;
    }
    let rule = item.and_then(Item::rule);
    match (&property.path, expected, actual) {
        (_, _, PropertyValue::Hidden) if guards_access || set == SECURITY_GROUPS => Severity::High,
        (_, _, PropertyValue::Hidden | PropertyValue::Described(_)) => Severity::Low,
        (PropertyPath::Existence, _, PropertyValue::Absent) => Severity::High,
        (PropertyPath::Existence, ..) => Severity::Low,
        (PropertyPath::Value(_) | PropertyPath::Member(_, Item::Key(_)), ..) => Severity::Medium,
        (_, _, PropertyValue::Absent | PropertyValue::Gone) => Severity::Medium,
        (_, _, PropertyValue::Became(new)) => replaced(set, rule, new.item.rule()),
        (_, PropertyValue::Became(old), _) => replaced(set, old.item.rule(), rule),
        (_, PropertyValue::Present { .. }, _) => {
            if actual.has_another_id_than(expected) {
                Severity::Medium
            } else {
                Severity::Low
            }
        }
        _ => replaced(set, None, rule),
    }
}

/// A member in place of another, or of none. A rule whose set is not known counts as ingress.
fn replaced(set: &str, old: Option<&Rule>, new: Option<&Rule>) -> Severity {
    match new {
        Some(new) if old.is_some_and(|old| old.covers(new)) => Severity::Medium,
        Some(new) if set != EGRESS && new.exposes_the_host() => Severity::Critical,
        _ => Severity::High,
    }
}
