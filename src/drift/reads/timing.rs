//! Decides when the reader function is asked for a read, and whether an alert waits for it.

use jiff::{SignedDuration, Timestamp};

use super::{Occasion, Target, WantedRead, wanted};
use crate::drift::judge::Context;
use crate::ledger::{LedgerEntry, Reads};
use crate::model::{Finding, Kind, Observation, Severity, Verdict};

/// How long the alert of a `touched` finding waits for the values.
pub const HOLD: SignedDuration = SignedDuration::from_secs(60);

/// A read that was asked for this long ago and has not been done is asked for again.
const REQUEST_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(15);

/// Notes in the entry that the reader function should read it, and returns whether it must be told.
/// It need not be if it has been told already, so a burst of calls is read once.
pub fn request(entry: &mut LedgerEntry, context: &Context, now: Timestamp) -> bool {
    let Some(wanted) = wanted(entry, context.index, Occasion::Event) else {
        entry.reads.requested = None;
        return false;
    };
    let after = |time: Timestamp, wait| time.saturating_add(wait).unwrap_or(time);
    let is_due_by = |time: Timestamp, due: &mut Option<Timestamp>| {
        *due = due.iter().copied().chain([time]).min()
    };
    if is_being_applied(entry, &wanted, context, now) {
        entry.reads.requested = None;
        is_due_by(now, &mut entry.due);
        return false;
    }
    let is_new = entry.reads.requested.is_none_or(|time| after(time, REQUEST_AGAIN_AFTER) <= now);
    let requested =
        *entry.reads.requested.insert(entry.reads.requested.filter(|_| !is_new).unwrap_or(now));
    let wait = if now < after(requested, HOLD) { HOLD } else { REQUEST_AGAIN_AFTER };
    is_due_by(after(requested, wait), &mut entry.due);
    is_new
}

/// Whether Terraform may have changed the object and not yet written its state. A read would then
/// blame a person for the apply.
pub fn is_being_applied(
    entry: &LedgerEntry,
    wanted: &WantedRead,
    context: &Context,
    now: Timestamp,
) -> bool {
    let Context { index, config, .. } = context;
    wanted.targets.iter().any(|Target { owner, .. }| {
        let written = index.state_of(owner).and_then(|state| state.written);
        let is_locked = index
            .applying
            .get(&owner.state)
            .is_some_and(|since| now.duration_since(*since) < config.settle_cap());
        is_locked
            || entry.log.observations().any(|Observation { call, .. }| {
                call.actor.is_terraform()
                    && Some(call.time) > written
                    && now.duration_since(call.time) < config.settle()
            })
    })
}

/// Whether the finding's alert should wait, because a read will soon replace it with the values.
pub fn is_held(reads: &Reads, finding: &Finding, now: Timestamp) -> bool {
    let is_waiting = reads.requested.is_some_and(|time| now.duration_since(time) < HOLD);
    // A read cannot close a finding on an undeclared child.
    is_waiting
        && finding.kind == Kind::Touched
        && finding.plan != Verdict::Blind
        && (finding.severity < Severity::Critical || finding.attribute.is_none())
        && finding.event_ids.iter().any(|id| !reads.calls.contains_key(id))
}
