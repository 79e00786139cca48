//! Reviews a Terraform plan: what it does to each resource, and to the drift in the ledger.
//!
//! The plan's values are turned into declarations, just as a state's are, and indexed in a
//! [`PlanIndex`]. Findings are matched to the plan by AWS object. An address is not enough, because
//! every workspace has the same addresses.

mod argument;
mod effect;
mod hidden_value;
mod ledger_updates;
mod lookup;
mod new_drift;
mod plan_index;
mod predict;
mod refresh_diff;
mod resources;
mod unchanged;

use jiff::Timestamp;
use serde::Serialize;

pub use self::effect::{ApplyEffect, EffectReason};
pub use self::new_drift::{LIVE_READ_SOURCE, RefreshedValue};
pub use self::plan_index::PlanIndex;
pub use self::resources::{Counts, PlannedAction, Resource};
use crate::ledger::FindingDetails;
use crate::model::{Finding, Status};
use crate::terraform::plan::{Plan, Scope, Secrets};

/// The review of one plan, with its secrets masked. The CLI prints this as its JSON output.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub counts: Counts,
    pub scope: Scope,
    pub errored: bool,
    pub planned_at: Option<Timestamp>,
    pub resources: Vec<Resource>,
    /// The ledger's open and absorbed findings.
    pub drift: Vec<ReviewedFinding>,
    /// The ledger's acknowledged findings, and the ignored ones that the apply reverts.
    pub accepted: Vec<ReviewedFinding>,
    /// Drift that the plan's refresh found and the ledger does not have.
    pub unrecorded: Vec<ReviewedFinding>,
}

/// A finding, and what the apply does to it.
#[derive(Serialize)]
pub struct ReviewedFinding {
    #[serde(flatten)]
    pub finding: Finding,
    pub after_apply: ApplyEffect,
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
    /// Starts a review with the plan's resources, and no drift yet.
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

    /// Adds one of the ledger's findings to the list for its status.
    pub fn add(&mut self, drift: ReviewedFinding) {
        match drift.finding.status {
            Status::Ignored if drift.after_apply != ApplyEffect::Reverted => {}
            Status::Ignored | Status::Acknowledged => self.accepted.push(drift),
            _ => self.drift.push(drift),
        }
    }

    pub fn all_drift(&self) -> impl Iterator<Item = &ReviewedFinding> {
        self.drift.iter().chain(&self.accepted).chain(&self.unrecorded)
    }
}

impl ReviewedFinding {
    /// Copies the finding, and masks the plan's secrets in the copy.
    pub fn new(
        details: &FindingDetails,
        reason: EffectReason,
        secrets: &Secrets,
        recorded: Option<Recorded>,
    ) -> Self {
        let mut finding = details.finding.clone();
        let Finding { item, expected, actual, .. } = &mut finding;
        for text in [item, expected, actual].into_iter().flatten() {
            *text = secrets.mask(text).into();
        }
        // The undo and adopt texts may quote or escape a secret, and masking would miss it.
        if finding != *details.finding {
            finding.undo = None;
            finding.adopt = None;
        }
        finding.undo.take_if(|undo| secrets.appears_in(undo));
        finding.adopt.take_if(|adopt| secrets.appears_in(adopt));
        finding.resource_url.take_if(|_| secrets.appears_in(&finding.resource_id));
        finding.resource_id = secrets.mask(&finding.resource_id).into();
        finding.address = finding.address.map(|address| secrets.mask_keys(&address));
        if let Some(key) = finding.attribute.as_ref().and_then(|name| name.strip_prefix("tags.")) {
            finding.attribute = Some(format!("tags.{}", secrets.mask(key)));
        }
        Self {
            finding,
            after_apply: reason.effect(),
            after_apply_reason: reason.explanation(),
            recorded,
        }
    }
}
