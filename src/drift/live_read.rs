//! What a look at the cloud adds to a dossier. Only what changes a finding is kept, so that
//! looking again and again leaves no trace, and calls keep the credit for what they did.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::judge::{Context, Effects, judge};
use super::view::View;
use crate::catalog;
use crate::ledger::RuleIdentities;
use crate::ledger::{LedgerEntry, Log, RuleIdentity};
use crate::model::{
    Call, Change, Item, Member, Observation, Op, PropertyPath, PropertyValue, Selector, Status,
};

/// The sightings that change a finding, and what they show of the rule ids that were in doubt.
pub fn news(mut entry: LedgerEntry, live_values: &Log, context: &Context) -> (Log, RuleIdentities) {
    judge(&mut entry, context);
    let (single, identities) = examine(&entry, live_values, context);
    entry.learn(&identities);
    let unresolved = |entry: &mut LedgerEntry| {
        judge(entry, context);
        entry.apply_journals(live_values.latest().unwrap_or_default());
        let unresolved = entry.findings().filter(|it| it.status != Status::Resolved);
        unresolved.map(|it| (it.id.clone(), it.actual.clone())).collect::<Vec<_>>()
    };
    let with = |entry: &LedgerEntry, more: &[Observation]| {
        let mut trial = entry.clone();
        trial.log.extend(more.iter().cloned());
        (unresolved(&mut trial), trial)
    };
    let (mut known, mut news) = (unresolved(&mut entry), Log::default());
    if with(&entry, &single).0 != known {
        for observation in single {
            let (found, trial) = with(&entry, std::slice::from_ref(&observation));
            if found != known {
                (known, entry) = (found, trial);
                news.add(observation);
            }
        }
    }
    (news, identities)
}

/// Settles a judged dossier's doubts by what its object was just read to be. All else in that read
/// is left to the calls that are on their way.
pub fn settle(entry: &mut LedgerEntry, read: &[Op], now: Timestamp, context: &Context) -> Effects {
    let call = Arc::new(Call::live_read("a live read", now));
    let sight = |op: &Op| Observation {
        call: call.clone(),
        change: Change::new(&entry.object.name, op.clone()),
    };
    let (mut single, identities) = examine(entry, &read.iter().map(sight).collect(), context);
    let tied =
        entry.properties.values().filter(|history| history.tied).map(|history| &history.property);
    let tied: Vec<_> = tied.collect();
    single.retain(|Observation { change: Change { subject, op, .. }, .. }| {
        tied.iter().filter(|property| property.subject == *subject).any(|property| match &property
            .path
        {
            PropertyPath::Member(set, item) => {
                op.attribute() == Some(set) && op.item() == Some(item)
            }
            PropertyPath::Value(name) => {
                matches!(op, Op::Set { attribute, .. } if attribute == name)
            }
            _ => false,
        })
    });
    entry.learn(&identities);
    entry.log.extend(single);
    entry.live_read_through = entry.log.latest();
    judge(entry, context)
}

/// Takes whole sets apart, into a sighting for each member that is there or should be.
fn examine(
    entry: &LedgerEntry,
    live_values: &Log,
    context: &Context,
) -> (Vec<Observation>, RuleIdentities) {
    let view = context.index.view(&entry.object, live_values);
    let (mut single, mut missing) = (Vec::new(), Vec::new());
    for Observation { call, change } in live_values.in_order() {
        let mut change = change.clone();
        view.hash_secrets(&mut change);
        let ops = match &change.op {
            Op::Replace { set, members } => one_by_one(entry, &view, &change, set, members),
            op => vec![op.clone()],
        };
        for op in ops {
            if let (Op::Remove { set, .. }, Some(item)) = (&op, op.item()) {
                missing.push(PropertyPath::member(set, item));
            }
            single
                .push(Observation { call: call.clone(), change: Change::new(&change.subject, op) });
        }
    }
    let has_rules = |it: &Observation| it.change.op.attribute() == Some(crate::model::INGRESS);
    let identities = live_values.observations().any(has_rules).then(|| identify(entry, &missing));
    (single, identities.unwrap_or_default())
}

fn one_by_one(
    entry: &LedgerEntry,
    view: &View,
    whole: &Change,
    set: &str,
    live: &[Member],
) -> Vec<Op> {
    let declared = view.declared(&whole.subject).into_iter().filter(|it| it.1.name == set);
    let mut known: BTreeMap<&Item, Option<&str>> =
        declared.map(|(.., held)| (&held.member.item, held.member.id.as_deref())).collect();
    for history in entry.properties.values().filter(|it| it.property.subject == whole.subject) {
        if let (Some(item), true) =
            (history.property.item(), history.property.path.set() == Some(set))
        {
            let id = history.baseline.as_ref().and_then(|expectation| expectation.expected.id());
            let kept = known.entry(item).or_default();
            *kept = id.or(*kept);
        }
    }
    let is_live = |id: &str| live.iter().any(|member| member.id.as_deref() == Some(id));
    let is_followed = |member: &Member, id: &String| {
        entry.ids.contains_key(id)
            || known.iter().any(|(item, held)| *held == Some(id) && **item != member.item)
    };
    let is_worth_telling =
        |it: &&Member| known.contains_key(&it.item) || !catalog::live::comes_by_itself(set, it);
    let present = live.iter().filter(is_worth_telling).map(|member| match &member.id {
        Some(id) if is_followed(member, id) => Op::Edit { id: id.clone(), member: member.clone() },
        _ => Op::Add { set: set.into(), member: member.clone() },
    });
    let absent = known.iter().filter(|(item, id)| {
        !id.is_some_and(is_live) && live.iter().all(|member| member.item != ***item)
    });
    present.chain(absent.map(|(item, _)| Selector::of((*item).clone()).removal(set))).collect()
}

/// A rule that a call named by an unknown id was the one declared rule that is missing for no other
/// reason or, if none is, a stray.
fn identify(entry: &LedgerEntry, missing: &[PropertyPath]) -> RuleIdentities {
    let drifted = || entry.properties.values().filter(|history| history.actual.is_some());
    let is_explained = |path: &PropertyPath| {
        drifted().any(|history| {
            history.property.path == *path && history.actual == Some(PropertyValue::Absent)
        })
    };
    let doubts: Vec<_> = (drifted().map(|history| &history.property.path))
        .filter_map(|path| match path {
            PropertyPath::Unidentified(id) => entry.ids.get_key_value(id),
            _ => None,
        })
        .collect();
    let identity = |(id, identity): &(&String, &RuleIdentity)| {
        let RuleIdentity::OneOf(suspects) = identity else { return None };
        let lost = suspects.iter().filter(|it| missing.contains(it) && !is_explained(it));
        match lost.collect::<Vec<_>>()[..] {
            [] if !suspects.is_empty() => Some(((*id).clone(), RuleIdentity::OneOf(Vec::new()))),
            [only] if doubts.len() == 1 => Some(((*id).clone(), RuleIdentity::Known(only.clone()))),
            _ => None,
        }
    };
    doubts.iter().filter_map(identity).collect()
}
