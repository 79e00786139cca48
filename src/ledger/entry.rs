//! All that the ledger holds about one cloud object. This is the ledger's stored format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RuleIdentities;
use super::{ClosedBy, Outbox, PropertyHistory};
use super::{Log, RuleIdentity};
use crate::model::PropertyPath;
use crate::model::{Change, Expectation, Finding, Property, ResourceKey};
use crate::util::text::describe_json_error;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerEntry {
    format: u32,
    pub object: ResourceKey,
    pub log: Log,
    /// By finding id. They are boxed, since a map makes room for eleven at once.
    #[serde(rename = "entries")]
    pub properties: BTreeMap<String, Box<PropertyHistory>>,
    /// What the rule ids in the log stand for.
    pub ids: BTreeMap<String, RuleIdentity>,
    /// What was declared at the last judging, and the highest serial seen of each state.
    #[serde(rename = "stamp")]
    pub declarations_digest: Option<String>,
    pub serials: BTreeMap<String, u64>,
    /// The latest call at the last judging, and the latest before the declarations last changed.
    pub judged_through: Option<Timestamp>,
    pub history_from: Option<Timestamp>,
    /// The latest call whose doubts a live read has settled, as far as one can.
    #[serde(rename = "looked_through", default, skip_serializing_if = "Option::is_none")]
    pub live_read_through: Option<Timestamp>,
    /// When to judge again, even if nothing changes.
    pub due: Option<Timestamp>,
    /// When the dossier may be forgotten: nothing manages its object, and it has no findings.
    pub expires: Option<Timestamp>,
    pub outbox: Outbox,
}

impl LedgerEntry {
    pub fn new(object: ResourceKey) -> Self {
        Self {
            format: FORMAT,
            object,
            log: Log::default(),
            properties: BTreeMap::new(),
            ids: BTreeMap::new(),
            declarations_digest: None,
            serials: BTreeMap::new(),
            judged_through: None,
            history_from: None,
            live_read_through: None,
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
        let fault = |error| describe_json_error(&error);
        match serde_json::from_slice::<Header>(json).map_err(fault)?.format {
            FORMAT => serde_json::from_slice(json).map_err(fault),
            other => Err(format!("it has format {other}, which needs a newer driftwire")),
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let properties = self
            .properties
            .values()
            .filter(|history| history.closed_by != Some(ClosedBy::LateEvent));
        properties.filter_map(|history| history.finding.as_ref())
    }

    pub fn into_findings(self) -> Vec<Finding> {
        let properties =
            self.properties.into_values().filter(|it| it.closed_by != Some(ClosedBy::LateEvent));
        properties.filter_map(|history| history.finding).collect()
    }

    pub fn baselines(&self) -> impl Iterator<Item = (&Property, &Expectation)> {
        self.properties
            .values()
            .filter_map(|history| Some((&history.property, history.baseline.as_ref()?)))
    }

    /// Every state that has been seen to hold the object or a piece of it.
    pub fn lineages(&self) -> impl Iterator<Item = &str> {
        self.serials.keys().map(String::as_str)
    }

    /// The same for as long as the same part of the same states bears on the dossier.
    pub fn index_cache_key(&self) -> String {
        let changes = || self.log.observations().map(|it| &it.change);
        let names: BTreeSet<_> = changes().flat_map(Change::names).collect();
        let attributes: BTreeSet<_> = changes().map(|it| it.op.attribute()).collect();
        let owners: BTreeSet<_> = self.baselines().map(|(_, it)| &it.owner.state).collect();
        format!("{:?}", (&self.declarations_digest, &self.serials, names, attributes, owners))
    }

    /// When the dossier next needs attention if no state changes before. A dossier that no change
    /// of state could affect needs none.
    pub fn attention(&self) -> Option<Timestamp> {
        let sending = self.outbox.deliveries.first().map(|_| self.outbox.lease.unwrap_or_default());
        let watching =
            self.properties.values().any(|it| it.is_unresolved()).then_some(Timestamp::MAX);
        [self.due, sending, watching].into_iter().flatten().min()
    }

    /// Whether a look at the cloud could tell more than the calls have.
    pub fn needs_live_read(&self) -> bool {
        let is_doubtful = |history: &PropertyHistory| {
            history.actual.is_some()
                && (history.tied || matches!(history.property.path, PropertyPath::Unidentified(_)))
        };
        self.live_read_through < self.log.latest()
            && self.properties.values().any(|it| is_doubtful(it))
    }

    pub fn learn(&mut self, identities: &RuleIdentities) {
        self.ids.extend(identities.clone());
    }
}
