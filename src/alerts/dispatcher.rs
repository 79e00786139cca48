//! Takes what is in some outboxes to the sinks, each at its own pace and apart from the others.

use std::collections::BTreeMap;
use std::sync::Mutex;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use jiff::SignedDuration;

use super::rate_limit::RateLimiter;
use crate::config::sinks::{QUEUE, Route};
use crate::ledger::Delivery;
use crate::model::Finding;
use crate::ports::{Budget, Error, Metric, Metrics, Result, RowStore, Sink, SinkClass, SinkError};
use crate::render;
use crate::util::threads::locked;

const CONCURRENT_SENDS: usize = 8;
/// A longer pause than this is left to a later tick.
const SHORT_PAUSE: SignedDuration = SignedDuration::from_secs(3);

/// A sink, and what it is to get.
pub struct RoutedSink {
    /// Names the sink in outboxes.
    pub name: String,
    pub route: Route,
    pub sink: Box<dyn Sink>,
}

impl RoutedSink {
    /// A policy's route stands in for the sinks' own. The module's queue gets every finding.
    pub fn takes(&self, finding: &Finding, tags: &BTreeMap<&str, &str>) -> bool {
        match finding.route.is_empty() {
            true => self.route.takes(finding, tags),
            false => finding.route.contains(&self.name) || self.name == QUEUE,
        }
    }
}

pub struct Dispatcher<'a> {
    pub row_store: &'a dyn RowStore,
    pub budget: Budget<'a>,
    pub metrics: &'a Metrics,
    /// A tick may always send a chat one message, which is how a storm's digests go out.
    pub is_tick: bool,
    pub record_only: bool,
}

/// A delivery, and the position of its outbox.
type Owed<'d> = (usize, &'d Delivery);

impl Dispatcher<'_> {
    /// Returns what is done of each outbox, and why any sink failed.
    pub async fn deliver<'d>(
        &self,
        sinks: &[RoutedSink],
        outboxes: &[&'d [Delivery]],
    ) -> (Vec<Vec<&'d Delivery>>, Vec<Error>) {
        let owed =
            || outboxes.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)));
        let rounds = sinks.iter().map(async |routed| {
            let round = Round {
                dispatcher: self,
                routed,
                done: Mutex::default(),
                failure: Mutex::default(),
            };
            let ours: Vec<_> = owed().filter(|it| it.1.sink == routed.name).collect();
            if !ours.is_empty()
                && let Err(error) = round.run(ours).await
            {
                round.fail(&SinkError::Down(error));
            }
            round
        });
        let (mut done, mut errors) = (vec![Vec::new(); outboxes.len()], Vec::new());
        // A sink that is no longer configured is owed nothing.
        let mut sent: Vec<_> =
            owed().filter(|it| sinks.iter().all(|routed| routed.name != it.1.sink)).collect();
        for round in join_all(rounds).await {
            sent.append(&mut locked(&round.done));
            errors.extend(locked(&round.failure).take().and_then(|failure| failure.error));
        }
        sent.into_iter().for_each(|(at, delivery)| done[at].push(delivery));
        (done, errors)
    }
}

/// One sink's part of a delivery.
struct Round<'a, 'd> {
    dispatcher: &'a Dispatcher<'a>,
    routed: &'a RoutedSink,
    done: Mutex<Vec<Owed<'d>>>,
    failure: Mutex<Option<Failure>>,
}

struct Failure {
    /// A pause is no error.
    error: Option<Error>,
    ends_the_round: bool,
}

impl<'d> Round<'_, 'd> {
    async fn run(&self, owed: Vec<Owed<'d>>) -> Result<()> {
        let Dispatcher { row_store, budget, is_tick, .. } = *self.dispatcher;
        let limiter = RateLimiter { row_store, clock: budget.clock, sink: &self.routed.name };
        match self.routed.sink.class() {
            SinkClass::Webhook if limiter.is_paused().await? => {}
            SinkClass::Queue | SinkClass::Webhook => {
                // A finding's resolution must not overtake its opening.
                let in_order = async |outbox: &[Owed<'d>]| {
                    for owed in outbox {
                        if !self.send(&limiter, &[*owed]).await {
                            break;
                        }
                    }
                };
                let outboxes = owed.chunk_by(|a, b| a.0 == b.0).map(in_order);
                stream::iter(outboxes).buffer_unordered(CONCURRENT_SENDS).count().await;
            }
            SinkClass::Chat => {
                let mut messages = by_person(&owed);
                let turns = limiter.reserve(messages.len(), is_tick).await?;
                if turns.len() < messages.len() {
                    messages = vec![owed];
                }
                for (turn, message) in
                    turns.into_iter().zip(messages).filter(|it| it.0 < budget.until)
                {
                    budget.clock.sleep(turn.duration_since(budget.clock.now())).await;
                    if !self.send(&limiter, &message).await {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    async fn send(&self, limiter: &RateLimiter<'_>, message: &[Owed<'d>]) -> bool {
        let Dispatcher { budget, metrics, record_only, .. } = *self.dispatcher;
        if !budget.has_time() || locked(&self.failure).as_ref().is_some_and(|it| it.ends_the_round)
        {
            return false;
        }
        let findings: Vec<Finding> = message.iter().map(|(_, it)| it.finding.clone()).collect();
        let (sink, count) = (&self.routed.name, findings.len());
        if record_only {
            tracing::info!(sink, findings = count, alert = render::plain(&findings), "would send");
        } else if let Err(error) = self.offer(limiter, &findings).await {
            self.fail(&error);
            return false;
        } else {
            for Finding { id, status, .. } in &findings {
                tracing::info!(sink, finding = id, status = render::name(status), "alert sent");
            }
        }
        metrics.add(if record_only { Metric::AlertsWithheld } else { Metric::AlertsSent }, 1);
        locked(&self.done).extend(message);
        true
    }

    async fn offer(
        &self,
        limiter: &RateLimiter<'_>,
        findings: &[Finding],
    ) -> Result<(), SinkError> {
        let mut sent = self.routed.sink.send(findings).await;
        if let Err(SinkError::Busy(pause)) = sent
            && pause <= SHORT_PAUSE
        {
            limiter.clock.sleep(pause).await;
            sent = self.routed.sink.send(findings).await;
        }
        if let Err(SinkError::Busy(pause)) = sent {
            limiter.pause(pause).await?;
        }
        sent
    }

    fn fail(&self, error: &SinkError) {
        let sink = &self.routed.name;
        let failure = match error {
            SinkError::Busy(_) => {
                tracing::warn!(sink, %error, "alert put off");
                Failure { error: None, ends_the_round: true }
            }
            _ => {
                tracing::error!(sink, %error, "alert not sent; the next tick tries again");
                self.dispatcher.metrics.add(Metric::AlertsFailed, 1);
                let ends_the_round = matches!(error, SinkError::Down(_));
                Failure { error: Some(Error::at(format!("sink {sink}"), error)), ends_the_round }
            }
        };
        *locked(&self.failure) = Some(failure);
    }
}

/// One message for each person, but for a finding that passed from one to another: its alerts stay
/// together, and so in order.
fn by_person<'d>(owed: &[Owed<'d>]) -> Vec<Vec<Owed<'d>>> {
    let (mut persons, mut messages) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for owed in owed {
        let finding = &owed.1.finding;
        let person = *persons.entry(&finding.id).or_insert(&finding.actor.person);
        messages.entry(person).or_default().push(*owed);
    }
    messages.into_values().collect()
}
