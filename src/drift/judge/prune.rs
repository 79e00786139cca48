//! Keeps a dossier small however busy its object is.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::drift::timeline::Timeline;
use crate::ledger::{Dossier, Lapse, Log};
use crate::model::Op;

/// A dossier keeps this many observations, and this many retired findings, beyond those that
/// unresolved findings rest on. That keeps it well within one DynamoDB item.
const HISTORY: usize = 400;

/// Drops entries that hold nothing, and returns the log without its oldest settled observations,
/// if it has too many.
pub fn prune(dossier: &mut Dossier, log: &Log, timeline: &Timeline) -> Option<Log> {
    let retired = dossier.entries.values().filter(|entry| entry.lapse == Some(Lapse::Retired));
    let mut retired: Vec<_> =
        retired.filter_map(|entry| Some(entry.finding.as_ref()?.last_seen)).collect();
    retired.sort();
    let oldest_retired = retired.iter().rev().nth(HISTORY).copied();
    dossier.entries.retain(|_, entry| {
        let forgotten = match entry.lapse {
            Some(Lapse::Withdrawn) => true,
            Some(Lapse::Retired) => entry.finding.as_ref().map(|it| it.last_seen) < oldest_retired,
            None => false,
        };
        if forgotten && entry.announced.is_none() {
            (entry.finding, entry.lapse) = (None, None);
        }
        entry.finding.is_some() || timeline.contains_key(&entry.fact)
    });

    let live = dossier.entries.values().filter(|entry| entry.is_live());
    let live: Vec<_> = live.filter_map(|entry| timeline.get(&entry.fact)).flatten().collect();
    let needed: BTreeSet<_> = live.iter().map(|reading| &reading.call().id).collect();
    let all = log.in_order();
    let settled = all.iter().rev().filter(|observation| !needed.contains(&observation.call.id));
    // A call that replaces a set speaks of every member, so nothing after it may go.
    let replaces = live.iter().filter(|it| matches!(it.observation.change.op, Op::Replace { .. }));
    let keep_from = settled
        .map(|it| it.call.time)
        .nth(HISTORY)
        .map(|cutoff| replaces.map(|reading| reading.call().time).fold(cutoff, Timestamp::min))?;
    let kept =
        all.into_iter().filter(|it| it.call.time >= keep_from || needed.contains(&it.call.id));
    Some(kept.cloned().collect())
}
