//! All that the ledger holds about one cloud object. This is the ledger's stored format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::claim::{Claim, Style};
use super::fact::{Fact, Seen};
use super::finding::{Finding, Kind, Severity, Status};
use super::ids::Meaning;
use super::journal::Act;
use super::log::Log;
use super::object::Object;
use crate::text::json_fault;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    format: u32,
    pub object: Object,
    pub log: Log,
    /// By finding id.
    pub(super) entries: BTreeMap<String, Entry>,
    /// What the rule ids in the log stand for.
    pub(super) ids: BTreeMap<String, Meaning>,
    /// What was declared at the last judging, and the highest serial seen of each state.
    pub(super) stamp: Option<String>,
    pub(super) serials: BTreeMap<String, u64>,
    /// The latest call at the last judging, and the latest before the declarations last changed.
    pub(super) judged_through: Option<Timestamp>,
    pub(super) history_from: Option<Timestamp>,
    /// The latest call whose doubts a live read has settled, as far as one can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) looked_through: Option<Timestamp>,
    /// When to judge again, even if nothing changes.
    pub due: Option<Timestamp>,
    /// When the dossier may be forgotten: nothing manages its object, and it has no findings.
    pub expires: Option<Timestamp>,
    pub outbox: Outbox,
}

/// What is remembered of one fact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub fact: Fact,
    /// What was expected when the fact drifted, kept while the state may have taken on the drift.
    pub baseline: Option<Claim>,
    /// The latest call that the state has agreed with, and what it said.
    pub agreed: Option<(String, Seen)>,
    /// Readings up to this time are spent.
    pub spent_through: Option<Timestamp>,
    pub finding: Option<Finding>,
    pub lapse: Option<Lapse>,
    /// The severity and value that people were last told of, while they believe it open.
    pub announced: Option<(Severity, Option<String>)>,
    /// The sinks that heard so, and are to hear how it ends whatever their routes say by then.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub told: BTreeSet<String>,
    /// How the fact stands, while it has drifted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub style: Option<Style>,
    /// Two calls in one second disagree about it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tied: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub journal: Vec<Act>,
}

/// Why a finding no longer follows from the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Lapse {
    /// The states changed. The finding stays in the ledger, resolved.
    Retired,
    /// A late event put it in another light. It goes once those who were told have heard so.
    Withdrawn,
}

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

impl Entry {
    pub fn new(fact: Fact) -> Self {
        Self {
            fact,
            baseline: None,
            agreed: None,
            spent_through: None,
            finding: None,
            lapse: None,
            announced: None,
            told: BTreeSet::new(),
            seen: None,
            style: None,
            tied: false,
            journal: Vec::new(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.baseline.is_some()
            || self.finding.as_ref().is_some_and(|it| it.status != Status::Resolved)
    }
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
        let watching = self.entries.values().any(Entry::is_live).then_some(Timestamp::MAX);
        [self.due, sending, watching].into_iter().flatten().min()
    }

    /// Posts the findings that have opened, worsened or resolved since this was last called, each
    /// to the sinks that `route` names. Returns the deliveries that it adds.
    pub fn post_news(
        &mut self,
        unmanaged_from: Severity,
        route: impl Fn(&Finding) -> BTreeSet<String>,
    ) -> &[Delivery] {
        let mut news = Vec::new();
        for entry in self.entries.values_mut() {
            let Some(finding) = &entry.finding else { continue };
            let worth_telling =
                finding.kind != Kind::Unmanaged || finding.severity >= unmanaged_from;
            let known = |(severity, actual): &(Severity, Option<String>)| {
                *severity >= finding.severity && *actual == finding.actual
            };
            let sinks = match finding.status {
                Status::Open if worth_telling && !entry.announced.as_ref().is_some_and(known) => {
                    entry.announced = Some((finding.severity, finding.actual.clone()));
                    entry.told.extend(route(finding));
                    entry.told.clone()
                }
                Status::Resolved if entry.announced.take().is_some() => {
                    // A ledger from before routes does not say who was told.
                    Some(std::mem::take(&mut entry.told))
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
