//! Limits how often a sink is written to. The limit is kept in a row, so it holds across all
//! instances of the function.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ports::{Clock, Result, RowStore, Stored, later};

const GROUP: &str = "sinks";
/// A chat gets up to `BURST` messages at once, and earns one more every `INTERVAL`.
const BURST: i32 = 5;
const INTERVAL: SignedDuration = SignedDuration::from_mins(1);
/// Slack and Google Chat allow one message a second.
const GAP: SignedDuration = SignedDuration::from_secs(1);
/// A `Retry-After` beyond this is shortened to it.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

/// The rate limit of one sink.
pub struct RateLimiter<'a> {
    pub row_store: &'a dyn RowStore,
    pub clock: &'a dyn Clock,
    pub sink: &'a str,
}

/// A token bucket, stored as times so that nothing has to refill it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Bucket {
    /// When the sink will have earned its whole burst back.
    #[serde(rename = "rested")]
    full_at: Timestamp,
    /// The earliest time for the next message.
    next_turn: Timestamp,
    paused_until: Timestamp,
}

impl RateLimiter<'_> {
    pub async fn is_paused(&self) -> Result<bool> {
        let bucket = Stored::<Bucket>::load(self.row_store, GROUP, self.sink).await?.value;
        Ok(bucket.paused_until > self.clock.now())
    }

    /// Returns the time at which to send each of `wanted` messages. If the limit does not allow
    /// them all, it returns one time, for a digest, or none. With `at_least_one`, a sink that is
    /// not paused always gets that one.
    pub async fn reserve(&self, wanted: usize, at_least_one: bool) -> Result<Vec<Timestamp>> {
        let reserve = |bucket: &mut Bucket| bucket.reserve(wanted, at_least_one, self.clock.now());
        Ok(Stored::update(self.row_store, GROUP, self.sink, reserve).await?.unwrap_or_default())
    }

    /// Sends the sink nothing for this long, because it answered with `Retry-After`.
    pub async fn pause(&self, time: SignedDuration) -> Result<()> {
        let pause = |bucket: &mut Bucket| {
            bucket.paused_until = later(self.clock.now(), time.min(LONGEST_PAUSE));
        };
        Stored::update(self.row_store, GROUP, self.sink, pause).await.map(drop)
    }
}

impl Bucket {
    fn reserve(&mut self, wanted: usize, at_least_one: bool, now: Timestamp) -> Vec<Timestamp> {
        let until_full = self.full_at.duration_since(now).max(SignedDuration::ZERO);
        let allowed =
            (1..=BURST).filter(|count| until_full + INTERVAL * *count <= INTERVAL * BURST).count();
        if self.paused_until > now || allowed == 0 && !at_least_one {
            return Vec::new();
        }
        let count = if wanted <= allowed { wanted } else { 1 };
        (0..count).map(|_| self.take_turn(now)).collect()
    }

    /// Spends one token, and returns the time at which to send that message.
    fn take_turn(&mut self, now: Timestamp) -> Timestamp {
        let turn = self.next_turn.max(now);
        self.next_turn = later(turn, GAP);
        self.full_at = later(self.full_at.max(now), INTERVAL).min(later(now, INTERVAL * BURST));
        turn
    }
}
