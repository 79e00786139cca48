//! The alerts that are stored with a ledger entry until the sinks have accepted them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::LedgerEntry;
use crate::model::{Finding, Kind, Severity, Status};

/// Alerts that some sink has yet to accept, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    pub deliveries: Vec<Delivery>,
    /// Until then, whoever set this is sending and others keep off.
    pub lease: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub sink: String,
    pub finding: Finding,
}

impl Outbox {
    /// Removes one copy of each of these deliveries.
    pub fn remove(&mut self, sent: &[&Delivery]) {
        for delivery in sent {
            if let Some(position) = self.deliveries.iter().position(|queued| queued == *delivery) {
                self.deliveries.remove(position);
            }
        }
    }
}

impl LedgerEntry {
    /// Posts the findings that have opened, worsened or resolved since this was last called, each
    /// to the sinks that `route` names. Returns the deliveries that it adds.
    pub fn queue_alerts(
        &mut self,
        unmanaged_from: Severity,
        route: impl Fn(&Finding) -> BTreeSet<String>,
    ) -> &[Delivery] {
        let mut news = Vec::new();
        for history in self.properties.values_mut() {
            let Some(finding) = &history.finding else { continue };
            let worth_telling =
                finding.kind != Kind::Unmanaged || finding.severity >= unmanaged_from;
            let known = |(severity, actual): &(Severity, Option<String>)| {
                *severity >= finding.severity && *actual == finding.actual
            };
            let sinks = match finding.status {
                Status::Open if worth_telling && !history.announced.as_ref().is_some_and(known) => {
                    history.announced = Some((finding.severity, finding.actual.clone()));
                    history.notified_sinks.extend(route(finding));
                    history.notified_sinks.clone()
                }
                Status::Resolved if history.announced.take().is_some() => {
                    // A ledger from before routes does not say who was told.
                    Some(std::mem::take(&mut history.notified_sinks))
                        .filter(|it| !it.is_empty())
                        .unwrap_or_else(|| route(finding))
                }
                _ => continue,
            };
            news.extend(sinks.into_iter().map(|sink| Delivery { sink, finding: finding.clone() }));
        }
        news.sort_by_key(|delivery| std::cmp::Reverse(delivery.finding.severity));
        let start = self.outbox.deliveries.len();
        self.outbox.deliveries.append(&mut news);
        &self.outbox.deliveries[start..]
    }
}
