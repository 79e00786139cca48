//! What the ledger remembers about one property of a resource.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::JournalEntry;
use crate::model::{Expectation, Finding, Property, PropertyValue, Severity, Status, Style};

/// What is remembered of one fact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PropertyHistory {
    #[serde(rename = "fact")]
    pub property: Property,
    /// What was expected when the fact drifted, kept while the state may have taken on the drift.
    pub baseline: Option<Expectation>,
    /// The latest call that the state has agreed with, and what it said.
    pub agreed: Option<(String, PropertyValue)>,
    /// Readings up to this time are spent.
    #[serde(rename = "spent_through")]
    pub superseded_through: Option<Timestamp>,
    pub finding: Option<Finding>,
    #[serde(rename = "lapse")]
    pub closed_by: Option<ClosedBy>,
    /// The severity and value that people were last told of, while they believe it open.
    pub announced: Option<(Severity, Option<String>)>,
    /// The sinks that heard so, and are to hear how it ends whatever their routes say by then.
    #[serde(rename = "told", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub notified_sinks: BTreeSet<String>,
    /// How the fact stands, while it has drifted.
    #[serde(rename = "seen", default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<PropertyValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub style: Option<Style>,
    /// Two calls in one second disagree about it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tied: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub journal: Vec<JournalEntry>,
}

/// Why a finding no longer follows from the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClosedBy {
    /// The states changed. The finding stays in the ledger, resolved.
    #[serde(rename = "retired")]
    StateChange,
    /// A late event put it in another light. It goes once those who were told have heard so.
    #[serde(rename = "withdrawn")]
    LateEvent,
}

impl PropertyHistory {
    pub fn new(property: Property) -> Self {
        Self {
            property,
            baseline: None,
            agreed: None,
            superseded_through: None,
            finding: None,
            closed_by: None,
            announced: None,
            notified_sinks: BTreeSet::new(),
            actual: None,
            style: None,
            tied: false,
            journal: Vec::new(),
        }
    }

    pub fn is_unresolved(&self) -> bool {
        self.baseline.is_some()
            || self.finding.as_ref().is_some_and(|it| it.status != Status::Resolved)
    }
}
