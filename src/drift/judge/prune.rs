//! Keeps a dossier small however busy its object is.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::drift::timeline::Timeline;
use crate::ledger::{ClosedBy, LedgerEntry, Log};
use crate::model::Op;

/// A dossier keeps this many observations, and this many retired findings, beyond those that
/// unresolved findings rest on. That keeps it well within one DynamoDB item.
const HISTORY: usize = 400;

/// Drops entries that hold nothing, and returns the log without its oldest settled observations,
/// if it has too many.
pub fn prune(entry: &mut LedgerEntry, log: &Log, timeline: &Timeline) -> Option<Log> {
    let retired = entry
        .properties
        .values()
        .filter(|history| history.closed_by == Some(ClosedBy::StateChange));
    let mut retired: Vec<_> =
        retired.filter_map(|history| Some(history.finding.as_ref()?.last_seen)).collect();
    retired.sort();
    let oldest_retired = retired.iter().rev().nth(HISTORY).copied();
    entry.properties.retain(|_, history| {
        let forgotten = match history.closed_by {
            Some(ClosedBy::LateEvent) => true,
            Some(ClosedBy::StateChange) => {
                history.finding.as_ref().map(|it| it.last_seen) < oldest_retired
            }
            None => false,
        };
        if forgotten && history.announced.is_none() {
            (history.finding, history.closed_by) = (None, None);
        }
        history.finding.is_some() || timeline.contains_key(&history.property)
    });

    let live = entry.properties.values().filter(|history| history.is_unresolved());
    let live: Vec<_> =
        live.filter_map(|history| timeline.get(&history.property)).flatten().collect();
    let needed: BTreeSet<_> = live.iter().map(|observed| &observed.call().id).collect();
    let all = log.in_order();
    let settled = all.iter().rev().filter(|observation| !needed.contains(&observation.call.id));
    // A call that replaces a set speaks of every member, so nothing after it may go.
    let replaces = live.iter().filter(|it| matches!(it.observation.change.op, Op::Replace { .. }));
    let keep_from = settled
        .map(|it| it.call.time)
        .nth(HISTORY)
        .map(|cutoff| replaces.map(|observed| observed.call().time).fold(cutoff, Timestamp::min))?;
    let kept =
        all.into_iter().filter(|it| it.call.time >= keep_from || needed.contains(&it.call.id));
    Some(kept.cloned().collect())
}
