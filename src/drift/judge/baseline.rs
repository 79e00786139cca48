//! What a fact is compared with, given that a state is what was last seen and not what is wanted.
//!
//! When a fact drifts, the claim on it is kept as its baseline. A refresh may then copy the drift
//! into the state; the baseline outlasts that, and is let go only on evidence of intent.

use crate::drift::index::Index;
use crate::model::{
    Basis, CurrentExpectation, DeclaredAs, Expectation, ObservedValue, Owner, Property,
    PropertyPath, PropertyValue, Reason, Verdict,
};

/// Why a baseline is let go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// The state says the same.
    Redundant,
    /// Terraform made a change, and the state confirms it.
    Applied,
    /// The code now asks for what is there.
    Adopted,
    /// Terraform has made the object or member anew, so what was seen of the old one is spent.
    Remade,
    /// The state has a value that no call by hand explains.
    MovedOn,
}

/// Whether to let go of `kept`, now that the states give `standing`.
pub fn review(
    kept: &Expectation,
    current: Option<&CurrentExpectation>,
    observed_values: &[ObservedValue],
    index: &Index,
) -> Option<Release> {
    // While its state is out of sight, nothing can be concluded.
    let in_sight = index.state_of(&kept.owner).is_some();
    let latest = observed_values.last()?;
    let Some(CurrentExpectation { expectation, code }) = current else {
        let releases = [
            (in_sight && latest.by_terraform(), Release::Applied),
            (is_out_of_the_code(&kept.owner, index), Release::Adopted),
            (is_occupied(&kept.owner, index), Release::Remade),
        ];
        return releases.into_iter().find_map(|(holds, release)| holds.then_some(release));
    };
    let owner_left = kept.declared_as.is_separate() && !expectation.declared_as.is_separate();
    let new_id = expectation.expected.has_another_id_than(&kept.expected);
    let agreed = expectation.expected.agrees(&latest.actual);

    if expectation.expected == kept.expected && !owner_left {
        Some(Release::Redundant)
    } else if owner_left && !in_sight {
        None
    } else if owner_left
        && latest.by_terraform()
        && (latest.actual == PropertyValue::Absent || kept.declared_as == DeclaredAs::Own)
    {
        // Terraform destroyed the resource, whatever the parent's stale copy says.
        Some(Release::Remade)
    } else if latest.by_terraform() && agreed {
        Some(Release::Applied)
    } else if new_id {
        Some(if agreed { Release::Adopted } else { Release::Remade })
    } else if expectation.declared_as.is_separate() && !kept.declared_as.is_separate()
        || owner_left && (is_out_of_the_code(&kept.owner, index) || is_occupied(&kept.owner, index))
        || !owner_left && code.as_ref().is_some_and(|told| told.value.agrees(&expectation.expected))
    {
        Some(Release::Adopted)
    } else if owner_left || copied(expectation, observed_values).is_some() {
        None
    } else {
        Some(Release::MovedOn)
    }
}

/// A kept baseline takes the verdicts that the code gives now. Verdicts inferred from a state that
/// has taken on the drift are worth less than those from before.
pub fn refreshed(kept: &Expectation, current: Option<&CurrentExpectation>) -> Expectation {
    match current.map(|current| &current.expectation) {
        Some(now) if now.owner.is(&kept.owner) && now.changed.basis == Basis::Source => {
            // That a removal has a verdict of its own shows only while the state has the member.
            let own = kept.removed.reason != kept.changed.reason;
            let removed = if own { now.changed.because(kept.removed.reason) } else { now.changed };
            Expectation { expected: kept.expected.clone(), removed, ..now.clone() }
        }
        Some(now) if now.changed.reason == Reason::Exclusive => {
            Expectation { changed: now.changed, ..kept.clone() }
        }
        _ => kept.clone(),
    }
}

/// The baseline of a fact that has none yet. It is the state's claim, unless the state had taken
/// on the drift before driftwire first looked and the code says for certain what is wanted.
pub fn first(
    property: &Property,
    current: &CurrentExpectation,
    unjudged: &[ObservedValue],
    index: &Index,
) -> Expectation {
    let CurrentExpectation { expectation, code } = current;
    let written = index.state_of(&expectation.owner).and_then(|state| state.written);
    let was_copied = copied(expectation, unjudged)
        .is_some_and(|it| Some(it.call().time) <= written || it.call().is_live_read());
    let enforced = expectation.changed.verdict() == Verdict::Reverts
        && expectation.declared_as != DeclaredAs::Separate;
    match code {
        // A state that has the edited rule may have copied it, and says nothing of what it was.
        _ if matches!(property.path, PropertyPath::Unidentified(_)) => {
            Expectation { expected: PropertyValue::Absent, ..expectation.clone() }
        }
        Some(told)
            if was_copied
                && enforced
                && !told.assumed
                && !told.value.agrees(&expectation.expected) =>
        {
            Expectation { expected: told.value.clone(), ..expectation.clone() }
        }
        _ => expectation.clone(),
    }
}

/// The earliest call by hand that the state's value may have been copied from.
fn copied<'r, 'a>(
    expectation: &Expectation,
    observed_values: &'r [ObservedValue<'a>],
) -> Option<&'r ObservedValue<'a>> {
    let agrees = |observed: &ObservedValue| {
        observed.actual != PropertyValue::Gone && expectation.expected.agrees(&observed.actual)
    };
    let applied =
        observed_values.iter().rposition(|observed| observed.by_terraform() && agrees(observed));
    let since = &observed_values[applied.map_or(0, |position| position + 1)..];
    since.iter().find(|it| !it.by_terraform() && (agrees(it) || it.actual == PropertyValue::Hidden))
}

fn is_out_of_the_code(owner: &Owner, index: &Index) -> bool {
    let facts = index.state_of(owner).and_then(|state| state.facts.as_ref());
    facts.zip(owner.address.parse().ok()).is_some_and(|(facts, address)| facts.lacks(&address))
}

/// Whether the owner's address, which no longer holds the fact, holds something else.
fn is_occupied(owner: &Owner, index: &Index) -> bool {
    index.state_of(owner).is_some_and(|state| state.addresses.contains(&owner.address))
}
