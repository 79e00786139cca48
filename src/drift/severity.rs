//! How much a difference matters.

use crate::catalog;
use crate::model::{Aspect, EGRESS, Fact, Item, Rule, SECURITY_GROUPS, Seen, Severity, TAGS};

pub fn rate(fact: &Fact, expected: &Seen, seen: &Seen, guards_access: bool) -> Severity {
    let (set, item) = match &fact.aspect {
        Aspect::Member(set, item) => (set.as_str(), Some(item)),
        Aspect::Value(name) => (name.as_str(), None),
        _ => ("", None),
    };
    if set == TAGS {
        return Severity::Low;
    } else if let Some(severity) = catalog::risk(fact, expected, seen) {
        return severity;
    }
    let rule = item.and_then(Item::rule);
    match (&fact.aspect, expected, seen) {
        (_, _, Seen::Hidden) if guards_access || set == SECURITY_GROUPS => Severity::High,
        (_, _, Seen::Hidden | Seen::Described(_)) => Severity::Low,
        (Aspect::Existence, _, Seen::Absent) => Severity::High,
        (Aspect::Existence, ..) => Severity::Low,
        (Aspect::Value(_) | Aspect::Member(_, Item::Key(_)), ..) => Severity::Medium,
        (_, _, Seen::Absent | Seen::Gone) => Severity::Medium,
        (_, _, Seen::Became(new)) => replaced(set, rule, new.item.rule()),
        (_, Seen::Became(old), _) => replaced(set, old.item.rule(), rule),
        (_, Seen::Present { .. }, _) => {
            if seen.has_another_id_than(expected) {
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
