//! Reviewing a plan: what it does to resources, and to the drift that the ledger knows.
//!
//! The plan's values are declared as states are, which gives a [`Stack`] that findings are joined
//! to by cloud object. Addresses repeat across workspaces, so they join nothing.

mod fate;
mod opinion;
mod refresh;
mod refreshed;
mod resources;
mod settling;
mod silence;
mod stack;
mod why;

use jiff::Timestamp;
use serde::Serialize;

pub use self::refreshed::{LIVE_READ_SOURCE, RefreshedValue};
pub use self::resources::{Counts, Doing, Resource};
pub use self::stack::Stack;
pub use self::why::{Fate, Why};
use crate::ledger::FindingDetails;
use crate::model::{Finding, Status};
use crate::terraform::plan::{Plan, Scope, Secrets};

/// Plain data with its secrets masked, and the JSON that the CLI prints.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub counts: Counts,
    pub scope: Scope,
    pub errored: bool,
    pub planned_at: Option<Timestamp>,
    pub resources: Vec<Resource>,
    /// The ledger's open and absorbed findings.
    pub drift: Vec<Drift>,
    /// Its acknowledged findings, and the ignored ones that the apply reverts.
    pub accepted: Vec<Drift>,
    /// What the plan's refresh found, and the ledger does not have.
    pub unrecorded: Vec<Drift>,
}

#[derive(Serialize)]
pub struct Drift {
    #[serde(flatten)]
    pub finding: Finding,
    pub after_apply: Fate,
    pub after_apply_reason: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
}

/// What this review did to a finding in the ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Recorded {
    New,
    Reopened,
    Resolved,
}

impl Review {
    pub fn of(plan: &Plan) -> Self {
        Self {
            counts: Counts::of(plan),
            scope: plan.scope,
            errored: plan.errored,
            planned_at: plan.time,
            resources: Resource::all(plan),
            drift: Vec::new(),
            accepted: Vec::new(),
            unrecorded: Vec::new(),
        }
    }

    /// Takes in a finding of the ledger.
    pub fn add(&mut self, drift: Drift) {
        match drift.finding.status {
            Status::Ignored if drift.after_apply != Fate::Reverted => {}
            Status::Ignored | Status::Acknowledged => self.accepted.push(drift),
            _ => self.drift.push(drift),
        }
    }

    pub fn all_drift(&self) -> impl Iterator<Item = &Drift> {
        self.drift.iter().chain(&self.accepted).chain(&self.unrecorded)
    }
}

impl Drift {
    pub fn new(
        details: &FindingDetails,
        why: Why,
        secrets: &Secrets,
        recorded: Option<Recorded>,
    ) -> Self {
        let mut finding = details.finding.clone();
        let Finding { item, expected, actual, .. } = &mut finding;
        for text in [item, expected, actual].into_iter().flatten() {
            *text = secrets.mask(text).into();
        }
        // A remedy has the values in spellings of its own.
        if finding != *details.finding {
            (finding.undo, finding.adopt) = (None, None);
        }
        finding.undo.take_if(|it| secrets.shows_in(it));
        finding.adopt.take_if(|it| secrets.shows_in(it));
        finding.resource_url.take_if(|_| secrets.shows_in(&finding.resource_id));
        finding.resource_id = secrets.mask(&finding.resource_id).into();
        finding.address = finding.address.map(|it| secrets.mask_keys(&it));
        if let Some(key) = finding.attribute.as_ref().and_then(|it| it.strip_prefix("tags.")) {
            finding.attribute = Some(format!("tags.{}", secrets.mask(key)));
        }
        Self { finding, after_apply: why.fate(), after_apply_reason: why.words(), recorded }
    }
}
