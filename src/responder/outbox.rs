//! Alerts are written with their findings and crossed off once a sink has taken them, so a crash
//! or an outage can repeat an alert but never lose one.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use super::Responder;
use crate::alerts::Dispatcher;
use crate::drift::index::Index;
use crate::ledger::{Delivery, LedgerEntry};
use crate::model::{Finding, Status};
use crate::ports::LEASE;
use crate::ports::{Error, MAX_CONFLICTS, Result, later};
use crate::util::threads::locked;

const CONCURRENT_WRITES: usize = 16;

impl Responder<'_> {
    /// Puts the dossier's news in its outbox, and returns the states that its new alerts accuse.
    pub(super) fn post(&self, entry: &mut LedgerEntry, index: &Index) -> BTreeSet<String> {
        if self.sinks.is_empty() {
            return BTreeSet::new();
        }
        let tags = index.tags(&entry.object);
        let route = |finding: &Finding| {
            let sinks = self.sinks.iter().filter(|it| it.takes(finding, &tags));
            sinks.map(|routed| routed.name.clone()).collect()
        };
        let news = entry.queue_alerts(self.config.alert_unmanaged_from, route).iter();
        let open = news.map(|it| &it.finding).filter(|it| it.status == Status::Open);
        open.filter_map(|finding| finding.state.clone()).collect()
    }

    /// Returns whether this responder is to send what is in the outbox.
    pub(super) fn lease(&self, entry: &mut LedgerEntry) -> bool {
        let Some(now) = self.live_now().filter(|_| !entry.outbox.deliveries.is_empty()) else {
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
        let outboxes: Vec<_> = leased.iter().map(|(it, _)| &it.outbox.deliveries[..]).collect();
        let (done, mut errors) = dispatcher.deliver(self.sinks, &outboxes).await;
        let writes = leased
            .iter()
            .zip(done)
            .map(|((entry, at), done)| self.mark_delivered(entry.clone(), *at, done));
        let written: Vec<_> =
            stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).collect().await;
        errors.extend(written.into_iter().filter_map(Result::err));
        errors
    }

    /// It keeps trying through errors too, since giving up would send the alerts again.
    async fn mark_delivered(
        &self,
        entry: LedgerEntry,
        revision: u64,
        done: Vec<&Delivery>,
    ) -> Result<()> {
        let (key, lease) = (entry.object.to_string(), entry.outbox.lease);
        let (mut loaded, mut failure) = (Ok(Some((entry, revision))), None);
        for _ in 0..MAX_CONFLICTS {
            match loaded {
                // With the lease gone, a write that seemed to fail went through.
                Ok(Some((mut entry, revision))) if entry.outbox.lease == lease => {
                    let outbox = &mut entry.outbox;
                    for delivery in &done {
                        let position = outbox.deliveries.iter().position(|it| it == *delivery);
                        position.map(|position| outbox.deliveries.remove(position));
                    }
                    outbox.lease = None;
                    match self.ledger.save(&entry, revision).await {
                        Ok(true) => return Ok(()),
                        other => failure = other.err(),
                    }
                }
                Ok(_) => return Ok(()),
                Err(error) => failure = Some(error),
            }
            loaded = self.ledger.load(&key).await;
        }
        let cause = failure.map_or("the ledger entry keeps changing".into(), |it| it.to_string());
        Err(Error::at(key, format!("{cause}, so its alerts may be sent again")))
    }
}
