//! What the ids of rules stand for. A state forgets an id when it drops the rule, and never holds
//! those of inline rules, yet an old call must go on meaning what it first did.

use std::collections::{BTreeMap, BTreeSet};

use super::view::View;
use crate::ledger::RuleIdentity;
use crate::ledger::{LedgerEntry, Log};
use crate::model::{Op, PropertyPath, PropertyValue};

/// Brings the dossier's meanings up to date with the ids in `log`.
pub fn remember(log: &Log, entry: &mut LedgerEntry, view: &View) {
    // The ids that calls name, and those among them that an earlier call gave out.
    let (mut named, mut added) = (BTreeSet::new(), BTreeSet::new());
    for op in log.in_order().into_iter().map(|observation| &observation.change.op) {
        match op {
            Op::Add { member, .. } => {
                added.extend(member.id.as_deref().filter(|id| !named.contains(id)))
            }
            _ => named.extend(op.member_id()),
        }
    }
    entry.ids.retain(|id, identity| {
        named.contains(id.as_str())
            && (matches!(identity, RuleIdentity::Known(_)) || !added.contains(id.as_str()))
    });
    if named.is_empty() || view.owners().next().is_none() {
        return;
    }

    let declared = view.declared(&entry.object.name).into_iter();
    let held: BTreeMap<_, _> = declared
        .filter_map(|(_, set, it)| {
            Some((it.member.id.as_deref()?, PropertyPath::member(set.name, &it.member.item)))
        })
        .collect();

    let suspects = suspects(entry, view);
    for id in named {
        let identity = match held.get(id) {
            Some(path) => RuleIdentity::Known(path.clone()),
            None if added.contains(id) => continue,
            None => RuleIdentity::OneOf(suspects.clone()),
        };
        entry.ids.entry(id.into()).or_insert(identity);
    }
}

/// The rules that are declared without their ids, less any drift that the state has taken on.
fn suspects(entry: &LedgerEntry, view: &View) -> Vec<PropertyPath> {
    let in_doubt = entry.baselines().find_map(|(property, _)| match &property.path {
        PropertyPath::Unidentified(id) => entry.ids.get(id),
        _ => None,
    });
    if let Some(RuleIdentity::OneOf(earlier)) = in_doubt {
        return earlier.clone();
    }
    let declared = view.declared(&entry.object.name).into_iter();
    let mut suspects: BTreeSet<_> = declared
        .filter(|(.., held)| held.member.id.is_none() && held.member.item.rule().is_some())
        .map(|(_, set, held)| PropertyPath::member(set.name, &held.member.item))
        .collect();
    for (property, expectation) in entry
        .baselines()
        .filter(|(property, _)| property.item().is_some_and(|it| it.rule().is_some()))
    {
        match expectation.expected {
            PropertyValue::Absent => suspects.remove(&property.path),
            PropertyValue::Present { .. } if !expectation.declared_as.is_separate() => {
                suspects.insert(property.path.clone())
            }
            _ => false,
        };
    }
    suspects.into_iter().collect()
}
