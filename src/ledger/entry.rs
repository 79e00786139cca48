//! All that the ledger holds about one cloud object. This is the ledger's stored format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Meanings;
use super::{Entry, Lapse, Outbox};
use super::{Log, Meaning};
use crate::model::Aspect;
use crate::model::{Change, Claim, Fact, Finding, Object};
use crate::util::text::json_fault;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    format: u32,
    pub object: Object,
    pub log: Log,
    /// By finding id. They are boxed, since a map makes room for eleven at once.
    pub entries: BTreeMap<String, Box<Entry>>,
    /// What the rule ids in the log stand for.
    pub ids: BTreeMap<String, Meaning>,
    /// What was declared at the last judging, and the highest serial seen of each state.
    pub stamp: Option<String>,
    pub serials: BTreeMap<String, u64>,
    /// The latest call at the last judging, and the latest before the declarations last changed.
    pub judged_through: Option<Timestamp>,
    pub history_from: Option<Timestamp>,
    /// The latest call whose doubts a live read has settled, as far as one can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub looked_through: Option<Timestamp>,
    /// When to judge again, even if nothing changes.
    pub due: Option<Timestamp>,
    /// When the dossier may be forgotten: nothing manages its object, and it has no findings.
    pub expires: Option<Timestamp>,
    pub outbox: Outbox,
}

impl Dossier {
    pub fn new(object: Object) -> Self {
        Self {
            format: FORMAT,
            object,
            log: Log::default(),
            entries: BTreeMap::new(),
            ids: BTreeMap::new(),
            stamp: None,
            serials: BTreeMap::new(),
            judged_through: None,
            history_from: None,
            looked_through: None,
            due: None,
            expires: None,
            outbox: Outbox::default(),
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let fault = |error| json_fault(&error);
        match serde_json::from_slice::<Header>(json).map_err(fault)?.format {
            FORMAT => serde_json::from_slice(json).map_err(fault),
            other => Err(format!("it has format {other}, which needs a newer driftwire")),
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let entries = self.entries.values().filter(|entry| entry.lapse != Some(Lapse::Withdrawn));
        entries.filter_map(|entry| entry.finding.as_ref())
    }

    pub fn into_findings(self) -> Vec<Finding> {
        let entries = self.entries.into_values().filter(|it| it.lapse != Some(Lapse::Withdrawn));
        entries.filter_map(|entry| entry.finding).collect()
    }

    pub fn baselines(&self) -> impl Iterator<Item = (&Fact, &Claim)> {
        self.entries.values().filter_map(|entry| Some((&entry.fact, entry.baseline.as_ref()?)))
    }

    /// Every state that has been seen to hold the object or a piece of it.
    pub fn lineages(&self) -> impl Iterator<Item = &str> {
        self.serials.keys().map(String::as_str)
    }

    /// The same for as long as the same part of the same states bears on the dossier.
    pub fn outline(&self) -> String {
        let changes = || self.log.observations().map(|it| &it.change);
        let names: BTreeSet<_> = changes().flat_map(Change::names).collect();
        let attributes: BTreeSet<_> = changes().map(|it| it.op.attribute()).collect();
        let owners: BTreeSet<_> = self.baselines().map(|(_, it)| &it.owner.state).collect();
        format!("{:?}", (&self.stamp, &self.serials, names, attributes, owners))
    }

    /// When the dossier next needs attention if no state changes before. A dossier that no change
    /// of state could affect needs none.
    pub fn attention(&self) -> Option<Timestamp> {
        let sending = self.outbox.deliveries.first().map(|_| self.outbox.lease.unwrap_or_default());
        let watching = self.entries.values().any(|it| it.is_live()).then_some(Timestamp::MAX);
        [self.due, sending, watching].into_iter().flatten().min()
    }

    /// Whether a look at the cloud could tell more than the calls have.
    pub fn is_in_doubt(&self) -> bool {
        let is_doubtful = |entry: &Entry| {
            entry.seen.is_some()
                && (entry.tied || matches!(entry.fact.aspect, Aspect::Unidentified(_)))
        };
        self.looked_through < self.log.latest() && self.entries.values().any(|it| is_doubtful(it))
    }

    pub fn learn(&mut self, meanings: &Meanings) {
        self.ids.extend(meanings.clone());
    }
}
