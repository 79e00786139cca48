//! Sends the alerts from a set of outboxes. Each sink is served separately and within its own rate
//! limit, so a slow or failing sink does not hold up the others.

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
/// If a sink asks for a pause up to this long, the dispatcher waits. After a longer one, a later
/// tick sends the alerts.
const SHORT_PAUSE: SignedDuration = SignedDuration::from_secs(3);

/// A sink, and the route that selects which findings it gets.
pub struct RoutedSink {
    /// The name by which outboxes and policies refer to the sink.
    pub name: String,
    pub route: Route,
    pub sink: Box<dyn Sink>,
}

impl RoutedSink {
    /// Whether this sink gets a finding. If a policy has named sinks for the finding, that
    /// overrides each sink's own route, but the module's queue still gets it.
    pub fn matches(&self, finding: &Finding, tags: &BTreeMap<&str, &str>) -> bool {
        if finding.route.is_empty() {
            self.route.matches(finding, tags)
        } else {
            finding.route.contains(&self.name) || self.name == QUEUE
        }
    }
}

/// Sends alerts during one invocation.
pub struct Dispatcher<'a> {
    pub row_store: &'a dyn RowStore,
    pub budget: Budget<'a>,
    pub metrics: &'a Metrics,
    /// A tick may send a chat one message even over its rate limit. So during a flood of alerts,
    /// the chat gets a digest each minute.
    pub is_tick: bool,
    /// Log each alert instead of sending it.
    pub record_only: bool,
}

/// An alert that is waiting to be sent.
#[derive(Clone, Copy)]
struct Pending<'d> {
    /// The position of its outbox among those given to [`Dispatcher::deliver`].
    outbox: usize,
    delivery: &'d Delivery,
}

impl Dispatcher<'_> {
    /// Sends what it can. Returns, for each outbox, the deliveries that can be removed from it,
    /// and also the last error of each sink that failed.
    pub async fn deliver<'d>(
        &self,
        sinks: &[RoutedSink],
        outboxes: &[&'d [Delivery]],
    ) -> (Vec<Vec<&'d Delivery>>, Vec<Error>) {
        let all_alerts = || {
            outboxes.iter().enumerate().flat_map(|(outbox, deliveries)| {
                deliveries.iter().map(move |delivery| Pending { outbox, delivery })
            })
        };
        let senders = sinks.iter().map(async |routed| {
            let sender = Sender {
                dispatcher: self,
                routed,
                sent: Mutex::default(),
                failure: Mutex::default(),
            };
            let alerts: Vec<_> =
                all_alerts().filter(|alert| alert.delivery.sink == routed.name).collect();
            if !alerts.is_empty()
                && let Err(error) = sender.send_all(alerts).await
            {
                sender.record_failure(&SinkError::Down(error));
            }
            sender
        });
        // Alerts for a sink that is no longer configured are dropped.
        let mut done: Vec<_> = all_alerts()
            .filter(|alert| sinks.iter().all(|routed| routed.name != alert.delivery.sink))
            .collect();
        let mut errors = Vec::new();
        for sender in join_all(senders).await {
            done.append(&mut locked(&sender.sent));
            errors.extend(locked(&sender.failure).take().and_then(|failure| failure.error));
        }
        let mut done_by_outbox = vec![Vec::new(); outboxes.len()];
        for Pending { outbox, delivery } in done {
            done_by_outbox[outbox].push(delivery);
        }
        (done_by_outbox, errors)
    }
}

/// Sends one sink its alerts, and records the outcome.
struct Sender<'a, 'd> {
    dispatcher: &'a Dispatcher<'a>,
    routed: &'a RoutedSink,
    sent: Mutex<Vec<Pending<'d>>>,
    failure: Mutex<Option<Failure>>,
}

/// The last time that a sink did not take a message.
struct Failure {
    /// `None` if the sink only asked for a pause.
    error: Option<Error>,
    /// Whether the sink's other alerts are left for a later tick too.
    stops_sending: bool,
}

impl<'d> Sender<'_, 'd> {
    async fn send_all(&self, alerts: Vec<Pending<'d>>) -> Result<()> {
        let Dispatcher { row_store, budget, is_tick, .. } = *self.dispatcher;
        let limiter = RateLimiter { row_store, clock: budget.clock, sink: &self.routed.name };
        match self.routed.sink.class() {
            SinkClass::Webhook if limiter.is_paused().await? => {}
            SinkClass::Queue | SinkClass::Webhook => {
                // Each outbox is sent in order, so a finding is never resolved before it is opened.
                let in_order = async |outbox: &[Pending<'d>]| {
                    for alert in outbox {
                        if !self.send(&limiter, &[*alert]).await {
                            break;
                        }
                    }
                };
                let outboxes =
                    alerts.chunk_by(|left, right| left.outbox == right.outbox).map(in_order);
                stream::iter(outboxes).buffer_unordered(CONCURRENT_SENDS).count().await;
            }
            SinkClass::Chat => {
                let mut messages = group_by_person(&alerts);
                let turns = limiter.reserve(messages.len(), is_tick).await?;
                if turns.len() < messages.len() {
                    // The rate limit does not allow a message for each person, so send one digest.
                    messages = vec![alerts];
                }
                for (turn, message) in
                    turns.into_iter().zip(messages).filter(|(turn, _)| *turn < budget.until)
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

    /// Sends one message, and returns whether the sink took it.
    async fn send(&self, limiter: &RateLimiter<'_>, message: &[Pending<'d>]) -> bool {
        let Dispatcher { budget, metrics, record_only, .. } = *self.dispatcher;
        let stops_sending = |failure: &Failure| failure.stops_sending;
        if !budget.has_time() || locked(&self.failure).as_ref().is_some_and(stops_sending) {
            return false;
        }
        let findings: Vec<Finding> =
            message.iter().map(|alert| alert.delivery.finding.clone()).collect();
        let sink = &self.routed.name;
        let count = findings.len();
        if record_only {
            tracing::info!(sink, findings = count, alert = render::plain(&findings), "would send");
        } else if let Err(error) = self.send_with_retry(limiter, &findings).await {
            self.record_failure(&error);
            return false;
        } else {
            for Finding { id, status, .. } in &findings {
                tracing::info!(sink, finding = id, status = render::name(status), "alert sent");
            }
        }
        metrics.add(if record_only { Metric::AlertsWithheld } else { Metric::AlertsSent }, 1);
        locked(&self.sent).extend(message);
        true
    }

    /// Waits and tries once more if the sink asks for a short pause. Any other pause is stored, so
    /// that every instance of the function respects it.
    async fn send_with_retry(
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

    fn record_failure(&self, error: &SinkError) {
        let sink = &self.routed.name;
        let failure = match error {
            SinkError::Busy(_) => {
                tracing::warn!(sink, %error, "alert put off");
                Failure { error: None, stops_sending: true }
            }
            _ => {
                tracing::error!(sink, %error, "alert not sent; the next tick tries again");
                self.dispatcher.metrics.add(Metric::AlertsFailed, 1);
                let stops_sending = matches!(error, SinkError::Down(_));
                Failure { error: Some(Error::at(format!("sink {sink}"), error)), stops_sending }
            }
        };
        *locked(&self.failure) = Some(failure);
    }
}

/// Groups alerts into one message for each person who made a change. If several people changed one
/// finding, all its alerts go in the first person's message, so that they stay in order.
fn group_by_person<'d>(alerts: &[Pending<'d>]) -> Vec<Vec<Pending<'d>>> {
    let mut first_person = BTreeMap::new();
    let mut messages = BTreeMap::<_, Vec<_>>::new();
    for alert in alerts {
        let finding = &alert.delivery.finding;
        let person = *first_person.entry(&finding.id).or_insert(&finding.actor.person);
        messages.entry(person).or_default().push(*alert);
    }
    messages.into_values().collect()
}
