//! The clock, which tests replace, and deadlines.

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

/// How long others wait for a worker that may have crashed. The function's timeout is shorter.
pub const LEASE: SignedDuration = SignedDuration::from_mins(3);

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    async fn sleep(&self, time: SignedDuration);
}

/// The time that some work may take.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub clock: &'a dyn Clock,
    pub until: Timestamp,
}

impl Budget<'_> {
    pub fn has_time(&self) -> bool {
        self.clock.now() < self.until
    }

    /// Half of what is left.
    pub fn half(self) -> Self {
        let now = self.clock.now();
        Self { until: later(now, self.until.duration_since(now) / 2), ..self }
    }
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}
