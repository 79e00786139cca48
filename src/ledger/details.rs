//! A finding, with what the ledger knows beyond its words.

use std::collections::BTreeSet;

use super::{ClosedBy, JournalEntry, LedgerEntry};
use crate::model::{
    Expectation, Finding, Observation, Op, Property, PropertyPath, PropertyValue, Style,
};

#[derive(Clone, Copy)]
pub struct FindingDetails<'a> {
    pub entry: &'a LedgerEntry,
    pub finding: &'a Finding,
    pub property: &'a Property,
    /// Who expects what. An unmanaged fact has none, and a resolved one may not.
    pub expectation: Option<&'a Expectation>,
    /// How the fact stands, while it has drifted.
    pub actual: Option<&'a PropertyValue>,
    pub style: Option<&'a Style>,
    pub journal: &'a [JournalEntry],
}

impl LedgerEntry {
    pub fn finding_details(&self) -> impl Iterator<Item = FindingDetails<'_>> {
        let properties = self
            .properties
            .values()
            .filter(|history| history.closed_by != Some(ClosedBy::LateEvent));
        properties.filter_map(|history| {
            Some(FindingDetails {
                entry: self,
                finding: history.finding.as_ref()?,
                property: &history.property,
                expectation: history.baseline.as_ref(),
                actual: history.actual.as_ref(),
                style: history.style.as_ref(),
                journal: &history.journal,
            })
        })
    }
}

/// The most urgent first.
pub fn finding_details(entries: &[LedgerEntry]) -> Vec<FindingDetails<'_>> {
    by_urgency(entries.iter().flat_map(LedgerEntry::finding_details), |details| details.finding)
}

pub fn by_urgency<'a, T>(all: impl Iterator<Item = T>, finding: fn(&T) -> &'a Finding) -> Vec<T> {
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|it| finding(it).urgency());
    // A fact that moved to another object's dossier has left a resolved copy behind.
    let mut ids = BTreeSet::new();
    all.retain(|it| ids.insert(&finding(it).id));
    all
}

impl<'a> FindingDetails<'a> {
    /// The calls in the log that bear on the fact, oldest first.
    pub fn observations(&self) -> Vec<&'a Observation> {
        let mut all = self.entry.log.in_order();
        let cited = |it: &Observation| self.finding.event_ids.contains(&it.call.id);
        let ours = all.iter().filter(|it| self.names(it));
        let ids: BTreeSet<_> = ours.filter_map(|it| given_id(&it.change.op)).collect();
        all.retain(|it| {
            cited(it)
                || self.names(it)
                || it.change.op.member_id().is_some_and(|id| ids.contains(id))
        });
        all.dedup_by_key(|it| &it.call.id);
        all
    }

    fn names(&self, Observation { call, change }: &Observation) -> bool {
        let op = &change.op;
        change.subject == self.property.subject
            && match &self.property.path {
                _ if matches!(op, Op::Delete) => true,
                PropertyPath::Existence => matches!(op, Op::Create | Op::Ensure | Op::Restore),
                PropertyPath::Value(name) => op.attribute() == Some(name),
                PropertyPath::Member(set, item) => {
                    op.attribute() == Some(set)
                        && (op.item() == Some(item) || matches!(op, Op::Replace { .. }))
                }
                PropertyPath::Unidentified(id) => op.member_id() == Some(id),
                PropertyPath::Call(event) => call.event == *event,
            }
    }
}

fn given_id(op: &Op) -> Option<&str> {
    if let Op::Add { member, .. } = op { member.id.as_deref() } else { None }
}
