//! Pages through CloudTrail's event history, within its rate limit.

use jiff::{SignedDuration, Timestamp};

use crate::ports::{Clock, History, Result, Stream, later};

/// The time between requests. `LookupEvents` allows two a second in each account and region.
const GAP: SignedDuration = SignedDuration::from_millis(550);

/// Reads one stream's records between two times, newest first.
pub struct Pager<'a> {
    history: &'a dyn History,
    clock: &'a dyn Clock,
    stream: &'a Stream,
    span: [Timestamp; 2],
    /// The token for the next request: `Some(None)` for the first page, and `None` after the last.
    token: Option<Option<String>>,
    /// The earliest time for the next request.
    next_request: Timestamp,
    /// When to stop trying a throttled request again.
    deadline: Timestamp,
}

impl<'a> Pager<'a> {
    pub fn new(
        history: &'a dyn History,
        clock: &'a dyn Clock,
        stream: &'a Stream,
        span: [Timestamp; 2],
    ) -> Self {
        Self {
            history,
            clock,
            stream,
            span,
            token: Some(None),
            next_request: Timestamp::MIN,
            deadline: Timestamp::MAX,
        }
    }

    pub fn with_deadline(self, deadline: Timestamp) -> Self {
        Self { deadline, ..self }
    }

    pub fn is_done(&self) -> bool {
        self.token.is_none()
    }

    /// Waits for the rate limit, and returns the next page of records.
    pub async fn next(&mut self) -> Result<Vec<String>> {
        let Some(token) = self.token.clone() else { return Ok(Vec::new()) };
        self.clock.sleep(self.next_request.duration_since(self.clock.now())).await;
        self.next_request = later(self.clock.now(), GAP);
        let page = self.history.page(self.stream, self.span, token, self.deadline).await?;
        self.token = page.next.map(Some);
        Ok(page.records)
    }
}
