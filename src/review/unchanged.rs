//! Explains why an apply leaves a drifted property alone.
//!
//! A plan shows no change whether the code asks for the drifted value, ignores it, or does not
//! manage it, and also if the refresh never saw it. This module tells those cases apart.

use super::effect::EffectReason;
use super::lookup::{DeclaredValue, DriftedValue};
use super::predict::Predictor;
use crate::ledger::FindingDetails;
use crate::model::{Basis, DeclaredAs, Reason, Severity, Status, Verdict};
use crate::terraform::plan::Change;

impl Predictor<'_> {
    /// Predicts for a property that none of the planned changes affects.
    pub(super) fn predict_unchanged(
        &self,
        drifted: &DriftedValue,
        before: &[DeclaredValue],
        after: &[DeclaredValue],
    ) -> EffectReason {
        let FindingDetails { finding, expectation, .. } = self.details;
        if after.iter().any(|declared| self.index.change_to(declared.declaration).is_none()) {
            return EffectReason::NotInPlan;
        }
        let was_refreshed = |declared: &DeclaredValue| {
            let drift = self.index.drift.get(&declared.declaration.owner.address);
            let is_argument = |name: &&str| declared.argument.starts_with(name);
            finding.status == Status::Absorbed
                || drift.is_some_and(|drift| drift.differences().iter().any(is_argument))
        };
        // A hashed value cannot be compared, so it is enough that some refresh found a change.
        let shows_drift = |declared: &DeclaredValue| {
            drifted.equals(&declared.value) || drifted.is_hashed() && was_refreshed(declared)
        };

        let separate = after.iter().find(|declared| declared.declared_as.has_own_resource());
        let was_separate =
            expectation.is_some_and(|expectation| expectation.declared_as.has_own_resource());
        match separate {
            Some(declared) if !shows_drift(declared) => return EffectReason::NotSeen,
            Some(declared)
                if self.index.change_to(declared.declaration).is_some_and(Change::imports) =>
            {
                return EffectReason::Imported;
            }
            Some(_) if !was_separate && drifted.item.is_some() => return EffectReason::InCode,
            None if was_separate && self.is_removed_from_code() => {
                return EffectReason::RemovedFromCode;
            }
            None if was_separate && self.is_ours && self.change_at_address().is_some() => {
                return EffectReason::NotSeen;
            }
            None if was_separate => return EffectReason::NotInPlan,
            _ => {}
        }

        let exclusive = after
            .iter()
            .find(|declared| matches!(declared.declared_as, DeclaredAs::Exclusive { .. }));
        let was_exclusive =
            expectation.is_some_and(|expectation| expectation.changed.reason == Reason::Exclusive);
        let is_seen = before.iter().any(shows_drift);
        match separate.or(exclusive).or(after.first()) {
            _ if !is_seen && finding.plan == Verdict::Blind => EffectReason::Unowned,
            Some(_) if !is_seen => EffectReason::NotSeen,
            Some(declared) if exclusive.is_some() || !was_exclusive => {
                self.reason_accepted(drifted, declared)
            }
            _ => EffectReason::NotInPlan,
        }
    }

    /// Works out why a plan that has seen the drifted value accepts it. The best evidence is the
    /// source facts, then the constants in the plan's `configuration`, then the finding's verdict.
    fn reason_accepted(&self, drifted: &DriftedValue, declared: &DeclaredValue) -> EffectReason {
        let finding = self.details.finding;
        let from_verdict = |verdict| match verdict {
            // The plan would revert any value that the code did not ask for.
            Verdict::Reverts => EffectReason::InCode,
            Verdict::Ignored => EffectReason::Ignored,
            Verdict::Blind => EffectReason::Unowned,
            Verdict::Unknown => EffectReason::InCodeOrIgnored,
        };
        let has_source = self.index.source.is_some() && declared.plan.basis == Basis::Source;
        let is_partly_ignored = matches!(declared.declared_as, DeclaredAs::TrackedById { ignored } if !ignored.is_empty());
        if has_source && declared.plan.verdict() != Verdict::Unknown && !is_partly_ignored {
            return from_verdict(declared.plan.verdict());
        }
        let is_omitted = declared.plan.reason == Reason::Omitted;
        match &declared.code {
            Some(code) if *code == declared.value => EffectReason::InCode,
            Some(_) if finding.plan == Verdict::Ignored => EffectReason::Ignored,
            // A `dynamic` block, which no plan shows, may add to a constant list.
            Some(_) if *declared.declared_as == DeclaredAs::Inline && !has_source => {
                EffectReason::InCodeOrIgnored
            }
            Some(_) => EffectReason::Ignored,
            None if is_omitted && drifted.item.is_none() && !declared.argument.contains('.') => {
                EffectReason::Unowned
            }
            // A verdict inferred from the state is too weak to call a severe finding adopted.
            None if finding.plan == Verdict::Reverts
                && finding.plan_basis == Basis::State
                && finding.severity >= Severity::High =>
            {
                EffectReason::InCodeOrIgnored
            }
            None => from_verdict(finding.plan),
        }
    }
}
