//! Chooses what a drifted property is compared with, since the state cannot be trusted for that.
//!
//! Example: the code asks for `t3.small`, and someone resizes the instance to `t3.large`. After a
//! refresh the state says `t3.large` too, but the drift is still there. So when a property drifts,
//! its expectation is saved as its *baseline*. The baseline is released only on evidence that the
//! new value is wanted, such as a change of code or a call by Terraform.

use crate::drift::index::Index;
use crate::model::PropertyValue::{Absent, Gone, Hidden};
use crate::model::{
    Basis, CurrentExpectation, DeclaredAs, Expectation, ObservedValue, Owner, Property,
    PropertyPath, Reason, Verdict,
};

/// Why a baseline is dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// The state expects the same value as the baseline.
    Redundant,
    /// Terraform made a change, and the state confirms it.
    Applied,
    /// The code was changed to ask for what is in AWS.
    Adopted,
    /// Terraform has replaced or destroyed the object or member, so calls on the old one are
    /// superseded.
    Recreated,
    /// The state has a new value that no manual change explains.
    StateChanged,
}

/// Decides whether to drop `baseline`, given what the states expect now. `None` keeps it.
pub fn reason_to_release(
    baseline: &Expectation,
    current: Option<&CurrentExpectation>,
    observed_values: &[ObservedValue],
    index: &Index,
) -> Option<Release> {
    let owner = &baseline.owner;
    // A resource that is missing because its whole state is missing proves nothing.
    let has_state = index.state_of(owner).is_some();
    let latest = observed_values.last()?;
    let Some(CurrentExpectation { expectation, code }) = current else {
        // No resource manages the property any more. That alone is no reason, because a refresh
        // also drops an instance that was terminated by hand.
        return if has_state && latest.by_terraform() {
            Some(Release::Applied)
        } else if index.is_removed_from_code(owner) {
            Some(Release::Adopted)
        } else if is_address_reused(owner, index) {
            Some(Release::Recreated)
        } else {
            None
        };
    };
    let was_separate = baseline.declared_as.has_own_resource();
    let has_own_resource = expectation.declared_as.has_own_resource();
    // A separate resource, such as a rule, has left the state, and only its parent remains.
    let owner_left = was_separate && !has_own_resource;
    let has_new_id = expectation.expected.has_another_id_than(&baseline.expected);
    let state_agrees = expectation.expected.agrees(&latest.actual);

    if expectation.expected == baseline.expected && !owner_left {
        Some(Release::Redundant)
    } else if owner_left && !has_state {
        None
    } else if owner_left
        && latest.by_terraform()
        && (latest.actual == Absent || baseline.declared_as == DeclaredAs::Dedicated)
    {
        // Terraform destroyed the separate resource, even if the parent's mirror still has a copy.
        Some(Release::Recreated)
    } else if latest.by_terraform() && state_agrees {
        Some(Release::Applied)
    } else if has_new_id {
        // A refresh never changes a rule's id, so the rule was imported or created again.
        Some(if state_agrees { Release::Adopted } else { Release::Recreated })
    } else if has_own_resource && !was_separate
        || owner_left && (index.is_removed_from_code(owner) || is_address_reused(owner, index))
        || !owner_left && code.as_ref().is_some_and(|code| code.value.agrees(&expectation.expected))
    {
        // The code gained a resource for it, dropped or changed its resource, or has the new value.
        Some(Release::Adopted)
    } else if owner_left || recorded_manual_change(expectation, observed_values).is_some() {
        // A refresh is enough to explain the state.
        None
    } else {
        Some(Release::StateChanged)
    }
}

/// The resource that declares the property in place of the baseline's, if that has moved to another
/// state or address.
pub fn moved_owner<'a>(
    baseline: &Expectation,
    current: Option<&'a CurrentExpectation>,
) -> Option<&'a Owner> {
    let Expectation { owner, declared_as, .. } = &current?.expectation;
    let is_alike = declared_as.has_own_resource() == baseline.declared_as.has_own_resource();
    (is_alike && *owner != baseline.owner).then_some(owner)
}

/// Returns the baseline with the plan verdicts that the code gives now, for example after
/// `ignore_changes` or an exclusive resource is added. Verdicts that are only inferred from the
/// state are not taken, because that state may have recorded the drift.
pub fn with_current_verdicts(
    baseline: &Expectation,
    current: Option<&CurrentExpectation>,
) -> Expectation {
    match current.map(|current| &current.expectation) {
        _ if baseline.is_uncertain() => baseline.clone(),
        Some(now) if now.owner.is(&baseline.owner) && now.changed.basis == Basis::Source => {
            // A removal can have its own verdict: `ignore_changes = [tags]` does not cover removing
            // a default tag. The state shows that only while it has the member, so keep the reason.
            let removed = if baseline.removed.reason == baseline.changed.reason {
                now.changed
            } else {
                now.changed.with_reason(baseline.removed.reason)
            };
            Expectation { expected: baseline.expected.clone(), removed, ..now.clone() }
        }
        Some(now) if now.changed.reason == Reason::Exclusive => {
            Expectation { changed: now.changed, ..baseline.clone() }
        }
        _ => baseline.clone(),
    }
}

/// Chooses the baseline for a property that has none yet. Usually that is the state's expectation.
///
/// The exception is drift that a refresh recorded before driftwire saw its event. If the state and
/// the event both say `t3.large`, but the code certainly says `t3.small`, the code's value is used.
pub fn initial(
    property: &Property,
    current: &CurrentExpectation,
    unjudged: &[ObservedValue],
    index: &Index,
) -> Expectation {
    let CurrentExpectation { expectation, code } = current;
    let written = index.state_of(&expectation.owner).and_then(|state| state.written);
    let was_recorded = recorded_manual_change(expectation, unjudged)
        .is_some_and(|change| Some(change.call().time) <= written || change.call().is_live_read());
    let is_enforced = expectation.changed.verdict() == Verdict::Reverts
        && expectation.declared_as != DeclaredAs::Separate;
    match code {
        // If the state has a rule that was edited by an unknown id, a refresh may have copied it,
        // and nothing says what the rule was before.
        _ if matches!(property.path, PropertyPath::Unidentified(_)) => {
            Expectation { expected: Absent, ..expectation.clone() }
        }
        Some(code) if was_recorded && is_enforced && !code.value.agrees(&expectation.expected) => {
            Expectation { expected: code.value.clone(), ..expectation.clone() }
        }
        _ => expectation.clone(),
    }
}

/// The earliest manual change that a refresh may have copied the state's value from: one that set
/// that value, or a hidden one. Changes before Terraform last set the value itself do not count.
fn recorded_manual_change<'r, 'a>(
    expectation: &Expectation,
    observed_values: &'r [ObservedValue<'a>],
) -> Option<&'r ObservedValue<'a>> {
    let agrees = |observed: &ObservedValue| {
        observed.actual != Gone && expectation.expected.agrees(&observed.actual)
    };
    let applied =
        observed_values.iter().rposition(|observed| observed.by_terraform() && agrees(observed));
    let since_applied = &observed_values[applied.map_or(0, |position| position + 1)..];
    since_applied.iter().find(|observed| {
        !observed.by_terraform() && (agrees(observed) || observed.actual == Hidden)
    })
}

/// Whether the state still has the address of a resource that no longer declares the property. For
/// example, `aws_instance.web` was `i-1` and is now `i-2`.
fn is_address_reused(owner: &Owner, index: &Index) -> bool {
    index.state_of(owner).is_some_and(|state| state.addresses.contains(&owner.address))
}
