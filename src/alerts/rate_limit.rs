//! How often a sink may be written to, agreed between all instances of the function.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ports::{Clock, MAX_CONFLICTS, Result, RowStore, Stored, later};

/// A chat gets this many messages at once, and then one for each interval.
const BURST: i32 = 5;
const INTERVAL: SignedDuration = SignedDuration::from_mins(1);
/// Slack and Google Chat allow a message a second.
const GAP: SignedDuration = SignedDuration::from_secs(1);
/// However long a sink asks to be left alone.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

pub struct RateLimiter<'a> {
    pub row_store: &'a dyn RowStore,
    pub clock: &'a dyn Clock,
    pub sink: &'a str,
}

#[derive(Default, Serialize, Deserialize)]
struct Times {
    /// When the sink will have earned its whole burst back.
    rested: Timestamp,
    next_turn: Timestamp,
    paused_until: Timestamp,
}

impl RateLimiter<'_> {
    pub async fn is_paused(&self) -> Result<bool> {
        Ok(self.load().await?.value.paused_until > self.clock.now())
    }

    /// When to send each of `wanted` messages. If they are too many there is one turn, for a digest
    /// of them all, or else none.
    pub async fn reserve(&self, wanted: usize, insist: bool) -> Result<Vec<Timestamp>> {
        for _ in 0..MAX_CONFLICTS {
            let (mut kept, now) = (self.load().await?, self.clock.now());
            let times = &mut kept.value;
            let owed = times.rested.duration_since(now).max(SignedDuration::ZERO);
            let allowed =
                (1..=BURST).filter(|count| owed + INTERVAL * *count <= INTERVAL * BURST).count();
            let count = match allowed {
                _ if times.paused_until > now => return Ok(Vec::new()),
                0 if !insist => return Ok(Vec::new()),
                _ if wanted <= allowed => wanted,
                _ => 1,
            };
            let turn = |_| {
                let turn = times.next_turn.max(now);
                times.next_turn = later(turn, GAP);
                times.rested =
                    later(times.rested.max(now), INTERVAL).min(later(now, INTERVAL * BURST));
                turn
            };
            let turns = (0..count).map(turn).collect();
            if kept.save(self.row_store).await? {
                return Ok(turns);
            }
        }
        Ok(Vec::new())
    }

    pub async fn pause(&self, time: SignedDuration) -> Result<()> {
        for _ in 0..MAX_CONFLICTS {
            let mut kept = self.load().await?;
            kept.value.paused_until = later(self.clock.now(), time.min(LONGEST_PAUSE));
            if kept.save(self.row_store).await? {
                break;
            }
        }
        Ok(())
    }

    async fn load(&self) -> Result<Stored<Times>> {
        Stored::load(self.row_store, "sinks", self.sink).await
    }
}
