//! The clock, which tests replace, and deadlines.

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

/// How long a worker may reserve a job, such as sending an outbox, before others take it over. This
/// is longer than the function's timeout, so a worker whose lease has ended is not still running.
pub const LEASE: SignedDuration = SignedDuration::from_mins(3);

/// Tells the time, and waits.
#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    async fn sleep(&self, time: SignedDuration);
}

/// A deadline after which no new work is started.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub clock: &'a dyn Clock,
    pub until: Timestamp,
}

impl Budget<'_> {
    pub fn has_time(&self) -> bool {
        self.clock.now() < self.until
    }

    /// A budget with half of the remaining time, so that one step leaves time for the next.
    pub fn half(self) -> Self {
        let now = self.clock.now();
        Self { until: later(now, self.until.duration_since(now) / 2), ..self }
    }
}

/// Adds a duration, which may be negative, to a time. It saturates instead of overflowing.
pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}
