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
        let is_left_in_copy =
            self.context.index.state_of(&expectation.owner).is_some_and(|state| {
                is_removal && state.standing.is_copy()
                    || is_deletion && state.standing.has_higher_serial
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
        let is_missing = state.is_some_and(|state| state.standing.is_missing);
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
        (is_missing || self.changes.some_left_out && may_be_from_another_state)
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

    /// Whether the latest value was set by hand, and only a state from after the call has it. Such
    /// a state looks the same whether the code wants the value or a refresh copied it.
    pub fn only_later_state_agrees(
        &self,
        property: &Property,
        current: &CurrentExpectation,
        observed_values: &[ObservedValue],
    ) -> bool {
        let CurrentExpectation { expectation, code } = current;
        let Some(start) = self.context.index.history_starts.get(&expectation.owner.state) else {
            return false;
        };
        let Some((latest, earlier)) = observed_values.split_last() else { return false };
        // A refresh never adds a resource to a state, so someone imported it.
        let is_imported = property.path == PropertyPath::Existence
            || matches!(
                expectation.declared_as,
                DeclaredAs::Separate | DeclaredAs::TrackedById { .. }
            ) && matches!(latest.observation.change.op, Op::Add { .. });
        let is_in_code = code.as_ref().is_some_and(|code| code.value.agrees(&latest.actual));
        let applied = earlier.iter().rfind(|observed| observed.by_terraform());
        latest.call().time <= *start
            && !latest.by_terraform()
            && !latest.call().is_live_read()
            && latest.actual != Gone
            && expectation.expected.agrees(&latest.actual)
            && applied.is_none_or(|applied| applied.actual != latest.actual)
            && !is_imported
            && !is_in_code
    }
}

/// The baseline for a value that only a later state agrees with, if it is risky enough to report.
/// What was there before is not known.
pub fn uncertain_baseline(
    history: &PropertyHistory,
    expectation: &Expectation,
    observed_values: &[ObservedValue],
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
    let rate_from = |before| rate(property, before, &latest.actual, expectation.guards_access);
    // A call that narrows what an earlier one had widened is most likely its undo.
    let previous = observed_values.iter().rfind(|observed| observed.actual != latest.actual);
    let is_risky = rate_from(&expected) == Severity::Critical
        || rate_from(previous.map_or(&expected, |previous| &previous.actual)) >= Severity::High;
    let plan = expectation.changed.with_reason(Reason::OnlyLaterState);
    is_risky.then(|| Expectation { expected, changed: plan, removed: plan, ..expectation.clone() })
}

/// Whether the call is already part of a finding that is not resolved.
fn is_reported(history: &PropertyHistory, observed: &ObservedValue) -> bool {
    history.finding.as_ref().is_some_and(|finding| {
        finding.status != Status::Resolved && finding.event_ids.contains(&observed.call().id)
    })
}
