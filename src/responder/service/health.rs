//! Reads what the function has recorded of itself, for `driftwire doctor`.

use jiff::{SignedDuration, Timestamp};

use super::catch_up::{CURSORS, Cursor, SILENT_AFTER};
use crate::doctor::deployment::Health;
use crate::doctor::deployment::ReadFailure;
use crate::ports::ErrorKind;
use crate::ports::{Ledger, Result, RowStore, Stored, Stream, later};
use crate::states::index::{IndexStatus, STATE_STATUSES, StateStatus};

/// Longer than a call waits for its state, and than a chat's pace holds an alert back.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(30);

pub async fn read(
    row_store: &dyn RowStore,
    ledger: &dyn Ledger,
    streams: &[Stream],
    now: Timestamp,
) -> Result<Health> {
    let IndexStatus { last_tick, incomplete, .. } = IndexStatus::load(row_store).await?.value;
    let mut health = Health { last_tick, incomplete, ..Health::default() };
    for Stored { name, value: status, .. } in
        Stored::<StateStatus>::all(row_store, STATE_STATUSES).await?
    {
        health.states += usize::from(status.state.is_some());
        if let Some(error) = status.fault {
            let is_denied = error.kind() == ErrorKind::Denied;
            health.faults.insert(name, ReadFailure { message: error.to_string(), is_denied });
        }
    }
    // The cursor of an account that is no longer watched stays as it last was.
    let is_watched =
        |name: &str| streams.iter().any(|it| format!("{}/{}", it.account, it.region) == name);
    for Stored { name, value: cursor, .. } in Stored::<Cursor>::all(row_store, CURSORS).await? {
        match cursor {
            _ if !is_watched(&name) => {}
            Cursor { has_failed: true, .. } => health.unreadable_streams.push(name),
            Cursor { missed_in_a_row: SILENT_AFTER.., .. } => health.silent_streams.push(name),
            _ => {}
        }
    }
    for key in ledger.keys(Some(now)).await? {
        let deliveries = ledger.load(&key).await?.into_iter().flat_map(|it| it.0.outbox.deliveries);
        for delivery in deliveries.filter(|it| later(it.finding.last_seen, STUCK_AFTER) < now) {
            *health.stuck.entry(delivery.sink).or_default() += 1;
        }
    }
    Ok(health)
}
