//! A finding: plain data, and the JSON that the CLI prints and SQS carries.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Actor, Basis, Verdict};

pub const SCHEMA: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub schema: u32,
    /// The same for the same fact in every run.
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    pub severity: Severity,
    /// The resource that declares the fact, or the parent of an undeclared member.
    pub address: Option<String>,
    pub state: Option<String>,
    pub attribute: Option<String>,
    pub item: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub plan: Verdict,
    pub plan_basis: Basis,
    pub plan_reason: String,
    /// Who made the fact what it is now, and with which API call.
    pub actor: Actor,
    pub event: String,
    pub account: String,
    pub region: String,
    pub resource_id: String,
    /// The volume or interface that was changed, where that is a part of the resource.
    pub part_id: Option<String>,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub event_ids: Vec<String>,
    /// Doubts about the finding, in sentences.
    pub notes: Vec<String>,
    /// A shell command that puts things back.
    pub undo: Option<String>,
    /// The change of code that keeps things as they are.
    pub adopt: Option<String>,
    /// Why an ignored finding is so.
    pub ignored_because: Option<String>,
    /// The sinks that a policy names for it, in place of those whose routes take it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub route: BTreeSet<String>,
    /// How a resolved finding ended.
    pub resolution: Option<String>,
    /// The resource and the latest call, in the AWS console.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_url: Option<String>,
    /// Who accepted an acknowledged finding, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledgement: Option<Acknowledgement>,
    /// What the automatic undo did, or why it held back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_undo: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Acknowledgement {
    pub by: String,
    pub reason: String,
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    Added,
    Removed,
    Changed,
    Deleted,
    Touched,
    Unconfirmed,
    Unmanaged,
}

/// Ordered by how much attention a finding asks for, most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Open,
    Acknowledged,
    Absorbed,
    Ignored,
    Resolved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl Finding {
    pub(crate) fn resolve(&mut self, resolution: String) {
        self.status = Status::Resolved;
        self.resolution = Some(resolution);
        (self.notes, self.undo, self.adopt, self.ignored_because) = Default::default();
        self.acknowledgement = None;
    }

    /// Enough of the id to tell it from the others in any real ledger.
    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }

    /// Sorts the most urgent first.
    pub fn urgency(&self) -> impl Ord + '_ {
        let place = (&self.address, &self.state, &self.attribute, &self.item, &self.id);
        (self.status, std::cmp::Reverse(self.severity), self.first_seen, place)
    }
}
