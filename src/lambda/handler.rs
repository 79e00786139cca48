//! One invocation: a batch from SQS, an event straight from EventBridge, or the scheduled tick.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::drift::judge::{Context, Effect};
use crate::drift::object::Object;
use crate::event::{self, Entry};
use crate::responder::Responder;
use crate::responder::intake::{Batch, Outcome, Write};
use crate::responder::ports::{Error, Ledger, Result, Sink};
use crate::responder::watcher::Watcher;

/// No new object is begun this close to the function's timeout.
const MARGIN: Duration = Duration::from_secs(15);
/// Another instance may write a dossier, judged against older states, just after a review. So
/// there is a review this often even if no state changes, which also notices expired rules.
const ROUND_SECONDS: i64 = 60 * 60;

pub struct Handler {
    config: Config,
    watcher: Watcher,
    ledger: Box<dyn Ledger>,
    sinks: Vec<Box<dyn Sink>>,
    /// The index against which every watched dossier was last reviewed, and in which round.
    reviewed: (String, i64),
    /// The dossiers that a tick had no time for.
    backlog: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
struct Payload {
    #[serde(rename = "Records")]
    messages: Option<Vec<Message>>,
    #[serde(rename = "detail-type")]
    detail_type: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "messageId")]
    id: String,
    body: String,
}

impl Handler {
    pub fn new(
        config: Config,
        watcher: Watcher,
        ledger: Box<dyn Ledger>,
        sinks: Vec<Box<dyn Sink>>,
    ) -> Self {
        Self {
            config,
            watcher,
            ledger,
            sinks,
            reviewed: Default::default(),
            backlog: BTreeSet::new(),
        }
    }

    pub async fn handle(&mut self, payload: &str, deadline: SystemTime) -> Result<Value> {
        for warning in self.config.expire(Timestamp::now()) {
            tracing::warn!(warning, "rule expired");
        }
        let Payload { messages, detail_type } = serde_json::from_str(payload).unwrap_or_default();
        if detail_type.as_deref() == Some("Scheduled Event") {
            return self.tick(deadline).await;
        }
        let Some(messages) = messages else {
            let event = Message { id: "the event".into(), body: payload.into() };
            return self
                .receive(&[event], deadline)
                .await
                .into_values()
                .next()
                .map_or(Ok(json!({})), Err);
        };
        // SQS brings these back, and in the end moves them to the dead-letter queue.
        let failed = self.receive(&messages, deadline).await;
        let failed: Vec<_> = failed.keys().map(|id| json!({"itemIdentifier": id})).collect();
        Ok(json!({"batchItemFailures": failed}))
    }

    /// Returns why each message that failed did so.
    async fn receive(
        &mut self,
        messages: &[Message],
        deadline: SystemTime,
    ) -> BTreeMap<String, Error> {
        let (mut writes, mut failed) = (Vec::new(), BTreeMap::new());
        for Message { id, body } in messages {
            let mut fail = |cause: &str| drop(failed.insert(id.clone(), Error::at(id, cause)));
            if body.trim().is_empty() {
                fail("the message is empty");
            }
            event::read(body.as_bytes(), &mut |_, entry| match entry {
                Entry::Broken(cause) => fail(&cause),
                Entry::Foreign => log_outcome("", "", Outcome::Foreign),
                Entry::Record(record) => match Write::of(&record, &self.config) {
                    Ok(write) => writes.push((id, write)),
                    Err(outcome) => log_outcome(&record.id, record.name, outcome),
                },
            });
        }
        // Most of an account's writes need neither the states nor the ledger.
        if !writes.is_empty() {
            match self.refresh().await {
                Ok(()) => failed.append(&mut self.judge(writes, deadline).await),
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

    async fn judge(
        &self,
        writes: Vec<(&String, Write)>,
        deadline: SystemTime,
    ) -> BTreeMap<String, Error> {
        let mut batch = Batch::default();
        let add = |(message, write): (_, Write)| {
            (message, write.call.clone(), batch.add(write, self.watcher.index()))
        };
        let calls: Vec<_> = writes.into_iter().map(add).collect();

        let responder = self.responder();
        let mut results: BTreeMap<Object, _> = BTreeMap::new();
        for (object, observations) in batch.0 {
            let result = if has_time(deadline) {
                responder.observe(&object, observations).await
            } else {
                Err(Error::at(&object, "the function ran out of time"))
            };
            results.insert(object, result);
        }

        let mut failed = BTreeMap::new();
        for (message, call, objects) in calls {
            let effect = objects.iter().try_fold(Effect::Superseded, |greatest, object| {
                let effect = results[object].as_ref()?.get(&call.id);
                Ok::<_, &Error>(effect.map_or(greatest, |(effect, _)| greatest.max(*effect)))
            });
            match effect {
                Ok(effect) => log_outcome(&call.id, &call.event, Outcome::Judged(effect)),
                Err(error) => drop(failed.insert(message.clone(), error.clone())),
            }
        }
        failed
    }

    /// Judges what has waited long enough and sends what is still owed. After a state has changed
    /// it also reviews every finding that is not resolved.
    async fn tick(&mut self, deadline: SystemTime) -> Result<Value> {
        self.refresh().await?;
        let due: BTreeSet<_> =
            self.ledger.keys(Some(Timestamp::now())).await?.into_iter().collect();
        let round =
            (self.watcher.fingerprint().to_owned(), Timestamp::now().as_second() / ROUND_SECONDS);
        if self.reviewed != round {
            self.backlog.extend(self.ledger.keys(Some(Timestamp::MAX)).await?);
            self.reviewed = round;
        }
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.retain(|key| !due.contains(key));
        let keys: Vec<_> = due.into_iter().chain(backlog).collect();

        let responder = self.responder();
        let (mut left, mut errors) = (BTreeSet::new(), Vec::new());
        for key in &keys {
            let reviewed =
                if has_time(deadline) { Some(responder.review(key).await) } else { None };
            if !matches!(reviewed, Some(Ok(()))) {
                left.insert(key.clone());
            }
            errors.extend(reviewed.and_then(Result::err).map(|error| error.to_string()));
        }
        errors.extend(responder.sink_failures());
        let (reviewed, states) = (keys.len() - left.len(), self.watcher.index().states().len());
        tracing::info!(reviewed, left = left.len(), states, "tick");
        self.backlog = left;
        // Failing the tick puts these on the function's error metric.
        if errors.is_empty() {
            Ok(json!({"reviewed": reviewed}))
        } else {
            Err(Error::new(errors.join("; ")))
        }
    }

    async fn refresh(&mut self) -> Result<()> {
        let refreshed = self.watcher.refresh().await;
        self.watcher.errors.iter().for_each(|error| tracing::error!(%error, "state not read"));
        self.watcher
            .warnings
            .iter()
            .for_each(|warning| tracing::warn!(warning, "state passed over"));
        refreshed
    }

    fn responder(&self) -> Responder<'_> {
        let context = Context {
            index: self.watcher.index(),
            config: &self.config,
            now: Some(Timestamp::now()),
        };
        Responder::new(context, self.ledger.as_ref(), &self.sinks)
    }
}

fn has_time(deadline: SystemTime) -> bool {
    SystemTime::now() + MARGIN < deadline
}

fn log_outcome(event_id: &str, event: &str, outcome: Outcome) {
    let (name, why) = outcome.words();
    if outcome == Outcome::Nameless {
        tracing::warn!(event_id, event, outcome = name, why, "record");
    } else {
        tracing::info!(event_id, event, outcome = name, why, "record");
    }
}
