//! Queues alerts in a ledger entry's outbox, and sends them from there.
//!
//! An alert is saved in the same write as its finding, and removed only once the sink has taken it.
//! So a crash or an outage can repeat an alert, but never lose one.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use super::Responder;
use crate::alerts::Dispatcher;
use crate::drift::index::Index;
use crate::drift::reads;
use crate::ledger::{Delivery, LedgerEntry};
use crate::model::{Finding, Status};
use crate::ports::{Attempt, Error, LEASE, Result, compare_and_swap, later};
use crate::util::threads::locked;

const CONCURRENT_WRITES: usize = 16;

impl Responder<'_> {
    /// Queues an alert for each finding that has opened, changed or been resolved. Returns the
    /// states of the open ones, so that the caller can check that the index is not behind them.
    pub(super) fn queue_alerts(&self, entry: &mut LedgerEntry, index: &Index) -> BTreeSet<String> {
        if self.sinks.is_empty() {
            return BTreeSet::new();
        }
        let tags = index.tags(&entry.object);
        let route = |finding: &Finding| {
            let sinks = self.sinks.iter().filter(|routed| routed.matches(finding, &tags));
            sinks.map(|routed| routed.name.clone()).collect()
        };
        let read_so_far = entry.reads.clone();
        let is_held = |finding: &Finding| reads::is_held(&read_so_far, finding, self.now);
        let queued = entry.queue_alerts(self.config.alert_unmanaged_from, is_held, route);
        let findings = queued.iter().map(|delivery| &delivery.finding);
        let open = findings.filter(|finding| finding.status == Status::Open);
        open.filter_map(|finding| finding.state.clone()).collect()
    }

    /// Takes the lease on an outbox that has alerts, unless another worker holds it. Returns
    /// whether this responder holds the lease, and so is the one to send them.
    pub(super) fn lease(&self, entry: &mut LedgerEntry) -> bool {
        let Some(now) = self.now_unless_replay().filter(|_| !entry.outbox.deliveries.is_empty())
        else {
            return false;
        };
        if entry.outbox.lease <= Some(now) {
            entry.outbox.lease = Some(later(now, LEASE));
            return true;
        }
        locked(&self.leased).contains_key(&entry.object.to_string())
    }

    /// Sends what is in the leased outboxes. What a sink does not take stays for the next tick.
    pub async fn deliver(&self, dispatcher: &Dispatcher<'_>) -> Vec<Error> {
        let leased: Vec<_> = std::mem::take(&mut *locked(&self.leased)).into_values().collect();
        let outboxes: Vec<_> =
            leased.iter().map(|(entry, _)| &entry.outbox.deliveries[..]).collect();
        let (done, mut errors) = dispatcher.deliver(self.sinks, &outboxes).await;
        let writes = leased
            .iter()
            .zip(done)
            .map(|((entry, revision), sent)| self.mark_delivered(entry.clone(), *revision, sent));
        let written: Vec<_> =
            stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).collect().await;
        errors.extend(written.into_iter().filter_map(Result::err));
        errors
    }

    /// Removes the sent alerts from an outbox, and ends the lease. It tries again after errors too,
    /// since giving up would send the alerts twice.
    async fn mark_delivered(
        &self,
        leased: LedgerEntry,
        revision: u64,
        sent: Vec<&Delivery>,
    ) -> Result<()> {
        let key = leased.object.to_string();
        let lease = leased.outbox.lease;
        let mut already_loaded = Some((leased, revision));
        let mut attempt = async || {
            let loaded = match already_loaded.take() {
                None => self.ledger.load(&key).await?,
                loaded => loaded,
            };
            // If the lease is gone, a write that seemed to fail went through.
            let Some((mut entry, revision)) =
                loaded.filter(|(entry, _)| entry.outbox.lease == lease)
            else {
                return Ok(Attempt::Done(()));
            };
            entry.outbox.remove(&sent);
            entry.outbox.lease = None;
            Ok(Attempt::done_if(self.ledger.save(&entry, revision).await?, ()))
        };
        let mut last_error: Option<Error> = None;
        let outcome = compare_and_swap(&key, async || {
            let result = attempt().await;
            last_error = result.as_ref().err().cloned();
            Ok(result.unwrap_or(Attempt::Retry))
        })
        .await;
        outcome.map_err(|_| {
            let cause = last_error.map_or("the ledger entry keeps changing".into(), String::from);
            Error::at(&key, format!("{cause}, so its alerts may be sent again"))
        })
    }
}
