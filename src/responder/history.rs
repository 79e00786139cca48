//! Pages through CloudTrail's history, within its two requests a second.

use jiff::{SignedDuration, Timestamp};

use crate::ports::{Clock, History, Result, Stream, later};

const GAP: SignedDuration = SignedDuration::from_millis(550);

pub struct Pager<'a> {
    history: &'a dyn History,
    clock: &'a dyn Clock,
    stream: &'a Stream,
    span: [Timestamp; 2],
    /// Absent after the last page.
    token: Option<Option<String>>,
    next_turn: Timestamp,
}

impl<'a> Pager<'a> {
    pub fn new(
        history: &'a dyn History,
        clock: &'a dyn Clock,
        stream: &'a Stream,
        span: [Timestamp; 2],
    ) -> Self {
        Self { history, clock, stream, span, token: Some(None), next_turn: Timestamp::MIN }
    }

    pub fn is_done(&self) -> bool {
        self.token.is_none()
    }

    /// The next records, going back in time.
    pub async fn next(&mut self) -> Result<Vec<String>> {
        let Some(token) = self.token.clone() else { return Ok(Vec::new()) };
        self.clock.sleep(self.next_turn.duration_since(self.clock.now())).await;
        self.next_turn = later(self.clock.now(), GAP);
        let page = self.history.page(self.stream, self.span, token).await?;
        self.token = page.next.map(Some);
        Ok(page.records)
    }
}
