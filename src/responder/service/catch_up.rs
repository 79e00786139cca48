//! EventBridge delivers at best effort, so the tick reads CloudTrail's history for what it dropped.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Invocation;
use crate::event::{self, Entry};
use crate::ports::Deployment;
use crate::ports::{Budget, Error, Metric, Result, Stored, Stream, later};
use crate::responder::history::Pager;
use crate::responder::intake::Write;
use crate::responder::{Responder, auto_undo};
use crate::util::text::digest;

pub(super) const CURSORS: &str = "cursors";
const INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// History can take a quarter of an hour to show a call.
const OVERLAP: SignedDuration = SignedDuration::from_mins(20);
/// A younger call may still be on its usual way.
const HEAD_START: SignedDuration = SignedDuration::from_mins(2);
/// After this many writes in a row that came only by history, a stream counts as silent.
pub(super) const SILENT_AFTER: usize = 3;
const MAX_SEEN: usize = 5_000;
const CONCURRENT_STREAMS: usize = 8;

/// How far one stream's history has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Cursor {
    through: Option<Timestamp>,
    /// A sweep that is under way: where it ends, and how far back from there it has come.
    sweep: Option<(Timestamp, Timestamp)>,
    /// When it was last tried.
    tried: Timestamp,
    pub has_failed: bool,
    pub missed_in_a_row: usize,
}

/// The writes in a stream's overlap that have been judged, by digest. They are kept apart from the
/// cursors, which every tick reads.
type JudgedEvents = BTreeMap<String, Timestamp>;

impl Invocation<'_> {
    pub(super) async fn catch_up(&self, responder: &Responder<'_>) -> Result<Vec<Error>> {
        let streams = Deployment::load(self.row_store()).await?.unwrap_or_default().streams();
        let stored = Stored::<Cursor>::all(self.row_store(), CURSORS).await?;
        let mut stored: BTreeMap<_, _> =
            stored.into_iter().map(|it| (it.name.clone(), it)).collect();
        let mut cursor = |Stream { account, region, .. }: &Stream| {
            let name = format!("{account}/{region}");
            stored.remove(&name).unwrap_or_else(|| Stored::new(CURSORS, &name))
        };
        let mut cursors: Vec<_> = streams.iter().map(|stream| (stream, cursor(stream))).collect();
        cursors.sort_by_key(|(_, cursor)| cursor.value.tried);

        let (budget, now) = (self.budget.half(), self.budget.clock.now());
        let is_due =
            |it: &Cursor| it.sweep.is_some() && !it.has_failed || later(it.tried, INTERVAL) <= now;
        let due =
            cursors.iter_mut().filter(|it| is_due(&it.1.value)).take_while(|_| budget.has_time());
        let sweeps = due.map(async |(stream, cursor)| {
            cursor.value.tried = now;
            let swept = self.sweep(responder, stream, cursor, budget).await;
            cursor.value.has_failed = swept.is_err();
            cursor
                .save(self.row_store())
                .await
                .and(swept.map_err(|error| Error::at(&cursor.name, error)))
        });
        let results: Vec<_> =
            stream::iter(sweeps).buffer_unordered(CONCURRENT_STREAMS).collect().await;

        let silent = cursors
            .iter()
            .filter(|(_, it)| it.value.has_failed || it.value.missed_in_a_row >= SILENT_AFTER);
        let silent = silent.inspect(|(_, it)| {
            tracing::warn!(stream = it.name, unreadable = it.value.has_failed, "stream silent")
        });
        self.metrics.add(Metric::SilentStreams, silent.count());
        let oldest = cursors.iter().filter_map(|(_, it)| it.value.through).min().unwrap_or(now);
        self.metrics
            .add(Metric::CatchUpLag, now.duration_since(oldest).as_secs().try_into().unwrap_or(0));
        Ok(results.into_iter().filter_map(Result::err).collect())
    }

    async fn sweep(
        &self,
        responder: &Responder<'_>,
        stream: &Stream,
        cursor: &mut Stored<Cursor>,
        budget: Budget<'_>,
    ) -> Result<()> {
        let mut judged =
            Stored::<JudgedEvents>::load(self.row_store(), "seen", &cursor.name).await?;
        let (cursor, until) = (&mut cursor.value, later(budget.clock.now(), -HEAD_START));
        // What happened long before the first tick is for `driftwire backfill`.
        let is_first = cursor.through.is_none();
        let (until, mut reached) = *cursor.sweep.get_or_insert((until, until));
        let from = later(cursor.through.unwrap_or(until), -OVERLAP).min(reached);
        let mut pager =
            Pager::new(self.service.history.as_ref(), budget.clock, stream, [from, reached]);
        let (before, mut missed, mut arrived) = (judged.value.clone(), 0, 0);
        while !pager.is_done() && budget.has_time() {
            let mut writes = Vec::new();
            event::read(pager.next().await?.join("\n").as_bytes(), &mut |_, entry| {
                if let Entry::Record(record) = entry {
                    reached = reached.min(record.time);
                    let is_new = !judged.value.contains_key(&digest([&*record.id]));
                    writes.extend(Write::of(&record, &self.service.config).ok().filter(|_| is_new));
                }
            });
            let calls: Vec<_> = writes.iter().map(|write| write.call.clone()).collect();
            self.observe(responder, writes).await.into_iter().collect::<Result<()>>()?;
            for call in calls {
                judged.value.insert(digest([&call.id]), call.time);
                // The rule leaves out the function's own calls, so they tell nothing of the stream.
                if self.service.auto_undo.is_some() && call.event == auto_undo::EVENT {
                    continue;
                }
                *(if responder.is_new_event(&call.id) { &mut missed } else { &mut arrived }) += 1;
            }
            cursor.sweep = Some((until, reached));
        }
        // Nothing was listening before then.
        let missed = if is_first { 0 } else { missed };
        self.metrics.add(Metric::MissedEvents, missed);
        cursor.missed_in_a_row = if arrived > 0 { 0 } else { cursor.missed_in_a_row + missed };
        if pager.is_done() {
            (cursor.through, cursor.sweep) = (cursor.through.max(Some(until)), None);
        }
        let mut times: Vec<_> = judged.value.values().copied().collect();
        times.sort();
        let oldest = times.iter().rev().nth(MAX_SEEN).copied().max(Some(later(until, -OVERLAP)));
        judged.value.retain(|_, time| Some(*time) >= oldest);
        if judged.value != before {
            judged.save(self.row_store()).await?;
        }
        Ok(())
    }
}
