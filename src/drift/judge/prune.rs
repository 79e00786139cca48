//! Keeps a ledger entry small, however often its object is changed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::drift::timeline::Timeline;
use crate::ledger::{ClosedBy, LedgerEntry, Log};
use crate::model::Op;

/// How many observations an entry keeps besides those that unresolved findings need, and how many
/// findings that a change of state closed. This keeps an entry well within one DynamoDB item.
const HISTORY: usize = 400;

/// Drops old closed findings and empty property histories. If the log is too long, returns it
/// without the oldest of the observations that no unresolved finding needs.
pub fn prune(entry: &mut LedgerEntry, log: &Log, timeline: &Timeline) -> Option<Log> {
    prune_properties(entry, timeline);
    pruned_log(entry, log, timeline)
}

fn prune_properties(entry: &mut LedgerEntry, timeline: &Timeline) {
    let mut closed_times: Vec<_> = entry
        .properties
        .values()
        .filter(|history| history.closed_by == Some(ClosedBy::StateChange))
        .filter_map(|history| Some(history.finding.as_ref()?.last_seen))
        .collect();
    closed_times.sort();
    let oldest_to_keep = closed_times.iter().rev().nth(HISTORY).copied();
    entry.properties.retain(|_, history| {
        let is_obsolete = match history.closed_by {
            Some(ClosedBy::LateEvent) => true,
            Some(ClosedBy::StateChange) => {
                history.finding.as_ref().map(|finding| finding.last_seen) < oldest_to_keep
            }
            None => false,
        };
        // A finding that was alerted as open stays until its resolution has been alerted too.
        if is_obsolete && history.announced.is_none() {
            history.finding = None;
            history.closed_by = None;
        }
        history.finding.is_some() || timeline.contains_key(&history.property)
    });
}

fn pruned_log(entry: &LedgerEntry, log: &Log, timeline: &Timeline) -> Option<Log> {
    let unresolved: Vec<_> = entry
        .properties
        .values()
        .filter(|history| history.is_unresolved())
        .filter_map(|history| timeline.get(&history.property))
        .flatten()
        .collect();
    let needed: BTreeSet<_> = unresolved.iter().map(|observed| &observed.call().id).collect();
    let all = log.in_order();
    let mut unneeded =
        all.iter().rev().filter(|observation| !needed.contains(&observation.call.id));
    let cutoff = unneeded.nth(HISTORY)?.call.time;
    // A call that replaces a set gives a value to every member. If it stays, so must all later
    // calls, or a tag that it removed and a later call put back would look removed again.
    let keep_from = unresolved
        .iter()
        .filter(|observed| matches!(observed.observation.change.op, Op::Replace { .. }))
        .map(|observed| observed.call().time)
        .fold(cutoff, Timestamp::min);
    let remaining = all.into_iter().filter(|observation| {
        observation.call.time >= keep_from || needed.contains(&observation.call.id)
    });
    Some(remaining.cloned().collect())
}
