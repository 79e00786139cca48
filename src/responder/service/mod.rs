//! What the function does, apart from Lambda: it receives messages, and it ticks.

mod catch_up;
pub mod health;
mod tick;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde::Deserialize;

use super::Responder;
use super::auto_undo::{AutoUndo, Undoer};
use super::batch::Batch;
use super::intake::{Outcome, Write};
use crate::alerts::{Dispatcher, RoutedSink};
use crate::config::Config;
use crate::drift::judge::{Effect, Effects};
use crate::event::{self, Entry};
use crate::model::ResourceKey;
use crate::model::StateLocation;
use crate::policy::FindingPolicies;
use crate::ports::{Budget, Clock, Cloud, Error, History, Ledger, Result, RowStore, StateBackend};
use crate::ports::{Metric, Metrics};
use crate::states::index::{IndexStatus, Indexer, StoredIndex};
use crate::states::{LOCK_SUFFIX, Reader};
use crate::terraform::facts;

const CONCURRENT_ENTRIES: usize = 16;

pub struct Service {
    pub config: Config,
    pub policies: Option<FindingPolicies>,
    pub backends: Vec<Box<dyn StateBackend>>,
    pub reader: Reader,
    pub ledger: Arc<dyn Ledger>,
    pub row_store: Arc<dyn RowStore>,
    pub sinks: Vec<RoutedSink>,
    pub history: Arc<dyn History>,
    pub clock: Arc<dyn Clock>,
    pub cloud: Arc<dyn Cloud>,
    /// Whether the cloud may be read, to settle doubts.
    pub live_reads: bool,
    pub auto_undo: Option<AutoUndo>,
    /// As in [`Indexer`].
    pub build: String,
}

#[derive(Deserialize)]
pub struct Message {
    #[serde(rename = "messageId")]
    pub id: String,
    pub body: String,
}

/// One invocation.
pub struct Invocation<'a> {
    service: &'a Service,
    budget: Budget<'a>,
    pub metrics: Metrics,
}

impl Service {
    /// No new work is begun after `until`.
    pub fn invocation(&self, until: Timestamp) -> Invocation<'_> {
        Invocation {
            service: self,
            budget: Budget { clock: self.clock.as_ref(), until },
            metrics: Metrics::default(),
        }
    }
}

impl<'a> Invocation<'a> {
    /// Returns why each message that failed did so.
    pub async fn receive(&self, messages: &[Message]) -> BTreeMap<String, Error> {
        let (mut writes, mut notices, mut failed) = (Vec::new(), Vec::new(), BTreeMap::new());
        for Message { id, body } in messages {
            let mut fail = |cause: &str| drop(failed.insert(id.clone(), Error::at(id, cause)));
            if body.trim().is_empty() {
                fail("the message is empty");
            }
            event::read(body.as_bytes(), &mut |_, entry| match entry {
                Entry::Broken(cause) => fail(&cause),
                Entry::Foreign => match written_state(body) {
                    Some(location) => notices.push(location),
                    None => self.log("", "", Outcome::Foreign),
                },
                Entry::Record(record) => match Write::of(&record, &self.service.config) {
                    Ok(write) => writes.push((id, write)),
                    Err(outcome) => self.log(&record.id, record.name, outcome),
                },
            });
        }
        // Many of an account's writes need neither the index nor the ledger.
        if !writes.is_empty() || !notices.is_empty() {
            match IndexStatus::load(self.row_store()).await {
                Ok(index_status) => {
                    failed.append(&mut self.respond(index_status.value, writes, notices).await)
                }
                Err(error) => {
                    failed.extend(writes.iter().map(|(id, _)| ((*id).clone(), error.clone())))
                }
            }
        }
        for (message_id, error) in &failed {
            tracing::error!(message_id, %error, "message failed");
        }
        failed
    }

    async fn respond(
        &self,
        index_status: IndexStatus,
        writes: Vec<(&String, Write)>,
        mut notices: Vec<String>,
    ) -> BTreeMap<String, Error> {
        let indexer = self.indexer(self.budget.half());
        notices.sort();
        notices.dedup();
        let mut statuses = Vec::new();
        for location in notices {
            // The tick finds by itself whatever fails here.
            let status = indexer.refresh(&location).await;
            statuses.extend(
                status.inspect_err(|error| tracing::warn!(%error, "state not indexed")).ok(),
            );
        }
        let stored_index = StoredIndex::new(indexer, index_status);
        let responder = self.responder(&stored_index);

        let (messages, writes): (Vec<_>, Vec<_>) = writes.into_iter().unzip();
        let mut failed = BTreeMap::new();
        for (message, result) in messages.into_iter().zip(self.observe(&responder, writes).await) {
            failed.extend(result.err().map(|error| (message.clone(), error)));
        }
        for error in self.review_for(&responder, statuses, self.budget.half()).await {
            tracing::warn!(%error, "dossier not reviewed");
        }
        // Alerts that do not go out now are safe in the ledger, so no message fails for them.
        self.deliver(&responder, false).await;
        failed
    }

    /// Returns, for each write, whether it is safe in the ledger.
    async fn observe(&self, responder: &Responder<'_>, writes: Vec<Write>) -> Vec<Result<()>> {
        let mut batch = Batch::default();
        let calls: Vec<_> = writes.into_iter().map(|it| (it.call.clone(), batch.add(it))).collect();
        let observed = batch.0.into_iter().map(async |(object, observations)| {
            let effects = match self.budget.has_time() {
                true => responder.observe(&object, observations).await,
                false => Err(Error::at(&object, "the function ran out of time")),
            };
            (object, effects)
        });
        let results: BTreeMap<ResourceKey, Result<Effects>> =
            stream::iter(observed).buffer_unordered(CONCURRENT_ENTRIES).collect().await;

        let mut outcomes = Vec::new();
        for (call, objects) in calls {
            let effect = objects.iter().try_fold(Effect::Superseded, |greatest, object| {
                let effect = results[object].as_ref().map_err(Error::clone)?.get(&call.id);
                Ok(effect.map_or(greatest, |(effect, _)| greatest.max(*effect)))
            });
            outcomes.push(
                effect.map(|effect| self.log(&call.id, &call.event, Outcome::Judged(effect))),
            );
        }
        outcomes
    }

    fn log(&self, event_id: &str, event: &str, outcome: Outcome) {
        let (name, why) = outcome.words();
        self.metrics.add(Metric::Records, 1);
        self.metrics.add(Metric::Drift, usize::from(outcome == Outcome::Judged(Effect::Drift)));
        if outcome == Outcome::Nameless {
            tracing::warn!(event_id, event, outcome = name, why, "record");
        } else {
            tracing::info!(event_id, event, outcome = name, why, "record");
        }
    }

    fn row_store(&self) -> &'a dyn RowStore {
        self.service.row_store.as_ref()
    }

    fn indexer(&self, budget: Budget<'a>) -> Indexer<'a> {
        let Service { backends, reader, build, .. } = self.service;
        Indexer { row_store: self.row_store(), backends, reader, build, budget }
    }

    fn responder<'l>(&'l self, stored_index: &'l StoredIndex) -> Responder<'l> {
        let Service { config, ledger, sinks, clock, .. } = self.service;
        let cloud = self.service.live_reads.then_some(self.service.cloud.as_ref());
        Responder::new(config, stored_index, ledger.as_ref(), clock.now())
            .with_policies(self.service.policies.as_ref())
            .live(sinks)
            .with_live_reads(cloud)
    }

    /// An undo comes before its alert, which then tells of it.
    async fn deliver(&self, responder: &Responder<'_>, is_tick: bool) -> Vec<Error> {
        let Service { auto_undo, cloud, config, .. } = self.service;
        let mut errors = Vec::new();
        if let Some(rules) = auto_undo {
            let (cloud, row_store, now) =
                (cloud.as_ref(), self.row_store(), self.budget.clock.now());
            let dry_run = rules.dry_run || config.record_only;
            errors =
                responder.undo_exposures(&Undoer { rules, dry_run, cloud, row_store, now }).await;
        }
        errors.extend(responder.deliver(&self.dispatcher(is_tick)).await);
        errors
    }

    fn dispatcher(&self, is_tick: bool) -> Dispatcher<'_> {
        let record_only = self.service.config.record_only;
        Dispatcher {
            row_store: self.row_store(),
            budget: self.budget,
            metrics: &self.metrics,
            is_tick,
            record_only,
        }
    }
}

/// The state that an S3 notification is about.
fn written_state(body: &str) -> Option<String> {
    let event: serde_json::Value = serde_json::from_str(body).ok()?;
    let (bucket, key) =
        (event["detail"]["bucket"]["name"].as_str()?, event["detail"]["object"]["key"].as_str()?);
    // The lock comes and goes around every plan, and a state's own write has its own notice.
    let is_news = event["source"] == "aws.s3" && !key.ends_with(LOCK_SUFFIX);
    let key = key.strip_suffix(facts::SUFFIX).unwrap_or(key);
    is_news.then(|| StateLocation::S3 { bucket, key }.to_string())
}
