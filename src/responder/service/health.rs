//! Reads what the function has recorded of itself, for `driftwire doctor`.

use jiff::{SignedDuration, Timestamp};

use super::catch_up::{CURSORS, Cursor, SILENT_AFTER};
use crate::doctor::deployment::Health;
use crate::ports::{Kept, Ledger, Result, Shelf, Stream, later};
use crate::states::index::{CARDS, Card, Summary};

/// Longer than a call waits for its state, and than a chat's pace holds an alert back.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(30);

pub async fn read(
    shelf: &dyn Shelf,
    ledger: &dyn Ledger,
    streams: &[Stream],
    now: Timestamp,
) -> Result<Health> {
    let Summary { last_tick, incomplete, .. } = Summary::load(shelf).await?.value;
    let mut health = Health { last_tick, incomplete, ..Health::default() };
    for Kept { name, value: card, .. } in Kept::<Card>::all(shelf, CARDS).await? {
        health.states += usize::from(card.state.is_some());
        health.faults.extend(card.fault.map(|fault| (name, fault)));
    }
    // The cursor of an account that is no longer watched stays as it last was.
    let is_watched =
        |name: &str| streams.iter().any(|it| format!("{}/{}", it.account, it.region) == name);
    for Kept { name, value: cursor, .. } in Kept::<Cursor>::all(shelf, CURSORS).await? {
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
