//! What to make of a call when the state that should judge it is an old copy, is missing, or was
//! written only after the call.

use super::compare::Comparer;
use crate::drift::severity::rate;
use crate::ledger::PropertyHistory;
use crate::model::PropertyValue::{Absent, Gone, Hidden, Present};
use crate::model::{
    CurrentExpectation, DeclaredAs, Expectation, ObservedValue, Op, Property, PropertyPath, Reason,
    Severity, Status,
};

impl Comparer<'_> {
    /// Whether a call by Terraform differs from the state only because that state is outdated.
    pub fn is_missed_by_old_state(
        &self,
        history: &PropertyHistory,
        expectation: &Expectation,
        observed: &ObservedValue,
    ) -> bool {
        let was_in_lost_state = Some(observed.call().time) <= self.changes.lost_write
            && !is_reported(history, observed);
        // What Terraform destroys leaves the live state, and then only a copy still has it.
        let is_removal = observed.actual == Absent || observed.unsets();
        let is_deletion = is_removal && history.property.path == PropertyPath::Existence;
        // A backup is not written after the call, and its original is. The other half of a split
        // has the same lineage too, but says nothing about this call.
        let is_after_call = |written| written >= Some(observed.call().time);
        let last_written = self.context.index.last_written;
        let may_be_a_backup = |written| {
            !is_after_call(written) && (last_written.is_none() || is_after_call(last_written))
        };
        let is_left_in_copy =
            self.context.index.state_of(&expectation.owner).is_some_and(|state| {
                is_removal && state.precedence.is_copy()
                    || is_deletion
                        && state.precedence.has_higher_serial
                        && may_be_a_backup(state.written)
            });
        was_in_lost_state || is_left_in_copy
    }

    /// Whether drift is to be reported only once a state is back.
    ///
    /// A state may have left its bucket on purpose, and then its resources are no longer watched.
    /// So only a risky manual change is reported meanwhile, as for any unmanaged resource.
    pub fn waits_for_absent_state(
        &self,
        history: &PropertyHistory,
        expectation: &Expectation,
        cause: &ObservedValue,
    ) -> bool {
        let Expectation { owner, expected, declared_as, guards_access, .. } = expectation;
        let state = self.context.index.state_of(owner);
        let is_in_missing_state = |owner| {
            self.context.index.state_of(owner).is_some_and(|state| state.precedence.is_missing)
        };
        let is_missing = is_in_missing_state(owner);
        if !cause.by_terraform() {
            return is_missing
                && history
                    .finding
                    .as_ref()
                    .is_none_or(|finding| finding.status == Status::Resolved)
                && rate(&history.property, expected, &cause.actual, *guards_access)
                    < Severity::High;
        }
        let may_be_from_another_state = *declared_as == DeclaredAs::Mirror
            || *expected == Absent && *declared_as != DeclaredAs::Inline
            || state.is_none();
        let another_is_absent =
            self.changes.some_left_out || self.view.owners().any(is_in_missing_state);
        (is_missing || another_is_absent && may_be_from_another_state)
            && !is_reported(history, cause)
    }

    /// What was expected before a rollback. If the lost state had port 22 closed, the restored one
    /// does not excuse someone who opens it again.
    pub fn before_rollback(
        &self,
        history: &PropertyHistory,
        current: &CurrentExpectation,
        observed_values: &[ObservedValue],
    ) -> Option<Expectation> {
        let (_, agreed) = history.agreed.as_ref().filter(|_| self.changes.is_stale)?;
        let differs = matches!(agreed, Absent | Present { .. })
            && !current.expectation.expected.agrees(agreed);
        (differs && !observed_values.last()?.by_terraform())
            .then(|| Expectation { expected: agreed.clone(), ..current.expectation.clone() })
    }

    /// Why the state is no proof, although it has the value that a person has just set. It may have
    /// been written after the call, and a refresh may have copied the value. Or it may be rolled
    /// back or deleted, and the code may since have dropped the value.
    pub fn doubt_about_agreement(
        &self,
        property: &Property,
        current: &CurrentExpectation,
        observed_values: &[ObservedValue],
    ) -> Option<Reason> {
        let CurrentExpectation { expectation, code } = current;
        let index = self.context.index;
        let (latest, earlier) = observed_values.split_last()?;
        let is_manual =
            |observed: &ObservedValue| !observed.by_terraform() && !observed.call().is_live_read();
        if !is_manual(latest)
            || latest.actual == Gone
            || !expectation.expected.agrees(&latest.actual)
        {
            return None;
        }
        let is_outdated = self.changes.is_stale
            || index.rolled_back.contains(&expectation.owner.state)
            || index.state_of(&expectation.owner).is_some_and(|state| state.precedence.is_missing);
        let is_undo =
            earlier.iter().any(|observed| is_manual(observed) && observed.actual != latest.actual);
        if is_outdated && !is_undo && latest.actual != Absent {
            return Some(Reason::OutdatedState);
        }
        let start = index.history_starts.get(&expectation.owner.state)?;
        // A refresh never adds a resource to a state, so someone imported it.
        let is_imported = property.path == PropertyPath::Existence
            || matches!(
                expectation.declared_as,
                DeclaredAs::Separate | DeclaredAs::TrackedById { .. }
            ) && matches!(latest.observation.change.op, Op::Add { .. });
        let is_in_code = code.as_ref().is_some_and(|code| code.value.agrees(&latest.actual));
        let applied = earlier.iter().rfind(|observed| observed.by_terraform());
        let only_later_state_agrees = latest.call().time <= *start
            && applied.is_none_or(|applied| applied.actual != latest.actual)
            && !is_imported
            && !is_in_code;
        only_later_state_agrees.then_some(Reason::OnlyLaterState)
    }
}

/// The baseline for a value that only a doubtful state agrees with, if it is risky enough to
/// report. What was there before is not known.
pub fn uncertain_baseline(
    history: &PropertyHistory,
    expectation: &Expectation,
    observed_values: &[ObservedValue],
    doubt: Reason,
) -> Option<Expectation> {
    let PropertyHistory { property, finding, agreed, .. } = history;
    let latest = observed_values.last()?;
    // An earlier run has judged the call, perhaps against the state of its time.
    if finding.is_some() || agreed.as_ref().is_some_and(|(id, _)| *id == latest.call().id) {
        return None;
    }
    let is_bare_member = property.item().is_some_and(|item| {
        item.rule().is_some() || matches!(&latest.actual, Present { value, .. } if value.is_empty())
    });
    let expected = if is_bare_member && latest.actual != Absent { Absent } else { Hidden };
    let is_risky =
        rate(property, &expected, &latest.actual, expectation.guards_access) >= Severity::High;
    let plan = expectation.changed.with_reason(doubt);
    is_risky.then(|| Expectation { expected, changed: plan, removed: plan, ..expectation.clone() })
}

/// Whether the call is already part of a finding that is not resolved.
fn is_reported(history: &PropertyHistory, observed: &ObservedValue) -> bool {
    history.finding.as_ref().is_some_and(|finding| {
        finding.status != Status::Resolved && finding.event_ids.contains(&observed.call().id)
    })
}
