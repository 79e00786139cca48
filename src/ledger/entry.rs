//! The ledger entry: everything that is stored about one object in AWS.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Log, Outbox, PropertyHistory, RuleIdentities, RuleIdentity};
use crate::model::{Change, Expectation, Finding, Property, PropertyPath, ResourceKey};
use crate::util::text::describe_json_error;

/// The version of the stored format. An entry of any other version is refused.
pub const FORMAT: u32 = 1;

/// Everything that is stored about one object and its parts. It is read and written as a whole, as
/// one DynamoDB item or SQLite row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerEntry {
    /// The [`FORMAT`] that the entry was written in.
    format: u32,
    /// The object, which is also the entry's key in the ledger.
    pub object: ResourceKey,
    /// The changes that calls have made to the object. The findings are worked out from these.
    pub log: Log,
    /// The history of each property that the calls affected, by finding id. They are boxed because
    /// a `BTreeMap` allocates room for eleven values at once, and most entries have few.
    #[serde(rename = "entries")]
    pub properties: BTreeMap<String, Box<PropertyHistory>>,
    /// Which rule each `sgr-` id in the log refers to.
    pub ids: BTreeMap<String, RuleIdentity>,
    /// A digest of what the states declared about the object when it was last judged. If it differs
    /// next time, a state or the code has changed.
    #[serde(rename = "stamp")]
    pub declarations_digest: Option<String>,
    /// The highest serial seen of each state that has declared the object, by lineage digest. A
    /// state with a lower serial is an old copy, and must not resolve a finding.
    pub serials: BTreeMap<String, u64>,
    /// The time of the latest call in the log when the entry was last judged.
    pub judged_through: Option<Timestamp>,
    /// What `judged_through` was when the declarations last changed. Calls up to this time were
    /// judged against older declarations, so they are not news if they differ from the new ones.
    #[serde(rename = "history_from")]
    pub judged_before_change: Option<Timestamp>,
    /// The time of the latest call in the log after the last live read. Another read is of no use
    /// until a later call arrives.
    #[serde(rename = "looked_through", default, skip_serializing_if = "Option::is_none")]
    pub live_read_through: Option<Timestamp>,
    /// When to judge the entry again even if nothing changes, such as at the end of a settle time.
    pub due: Option<Timestamp>,
    /// When the entry may be deleted. It is set only if nothing manages the object and it has no
    /// findings.
    pub expires: Option<Timestamp>,
    /// The alerts that are still to be sent.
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
            judged_before_change: None,
            live_read_through: None,
            due: None,
            expires: None,
            outbox: Outbox::default(),
        }
    }

    /// Reads a stored entry. The format is checked first, so that an entry from a newer driftwire
    /// gets a clear error.
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let describe = |error| describe_json_error(&error);
        match serde_json::from_slice::<Header>(json).map_err(describe)?.format {
            FORMAT => serde_json::from_slice(json).map_err(describe),
            other => Err(format!("it has format {other}, which needs a newer driftwire")),
        }
    }

    /// The histories whose findings users can see.
    pub(super) fn visible_histories(&self) -> impl Iterator<Item = &PropertyHistory> {
        self.properties.values().map(Box::as_ref).filter(|history| !history.is_withdrawn())
    }

    /// The entry's findings, including resolved ones but not those that a late event withdrew.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.visible_histories().filter_map(|history| history.finding.as_ref())
    }

    /// The same as [`Self::findings`], without copying them.
    pub fn into_findings(self) -> Vec<Finding> {
        let visible = self.properties.into_values().filter(|history| !history.is_withdrawn());
        visible.filter_map(|history| history.finding).collect()
    }

    /// Each property that has a [baseline](PropertyHistory::baseline), with that baseline.
    pub fn baselines(&self) -> impl Iterator<Item = (&Property, &Expectation)> {
        self.properties
            .values()
            .filter_map(|history| Some((&history.property, history.baseline.as_ref()?)))
    }

    /// The lineage digest of every state that has ever declared something about the object.
    pub fn lineages(&self) -> impl Iterator<Item = &str> {
        self.serials.keys().map(String::as_str)
    }

    /// A key for caching the part of the index that this entry needs. It stays the same for as long
    /// as the entry needs the same declarations from the same states.
    pub fn index_cache_key(&self) -> String {
        let changes = || self.log.observations().map(|observation| &observation.change);
        let names: BTreeSet<_> = changes().flat_map(Change::names).collect();
        let attributes: BTreeSet<_> = changes().map(|change| change.op.attribute()).collect();
        let owners: BTreeSet<_> =
            self.baselines().map(|(_, baseline)| &baseline.owner.state).collect();
        format!("{:?}", (&self.declarations_digest, &self.serials, names, attributes, owners))
    }

    /// When the tick next has work to do on this entry: judging it, or sending its alerts.
    ///
    /// It is `Timestamp::MAX` if nothing is scheduled but a change to a state could affect the
    /// entry, and `None` if the entry does not need watching at all.
    pub fn next_work_at(&self) -> Option<Timestamp> {
        let sending = self.outbox.deliveries.first().map(|_| self.outbox.lease.unwrap_or_default());
        let is_unresolved = self.properties.values().any(|history| history.is_unresolved());
        let watching = is_unresolved.then_some(Timestamp::MAX);
        [self.due, sending, watching].into_iter().flatten().min()
    }

    /// Whether a live read could answer a question that the events leave open: which of two calls
    /// in the same second came last, or which rule an unknown id refers to.
    pub fn needs_live_read(&self) -> bool {
        let is_doubtful = |history: &PropertyHistory| {
            history.actual.is_some()
                && (history.tied || matches!(history.property.path, PropertyPath::Unidentified(_)))
        };
        self.live_read_through < self.log.latest()
            && self.properties.values().any(|history| is_doubtful(history))
    }

    /// Records what a live read showed about rule ids, replacing what was known about them.
    pub fn add_rule_identities(&mut self, identities: &RuleIdentities) {
        self.ids.extend(identities.clone());
    }
}
