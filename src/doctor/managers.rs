//! The `managed-twice` check: an AWS object, setting or member that several resources manage.

use std::collections::BTreeSet;

use super::resource::kind;
use super::{Problem, listed, quoted};
use crate::catalog::DeclaredState;
use crate::drift::index::Index;
use crate::model::{Declaration, Item, Overlap, Role, Severity};

/// Reports each conflict once, under the first of the resources that are involved.
pub fn managed_twice(index: &Index) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut reported = BTreeSet::new();
    for ours in index.states().iter().flat_map(|state| &state.declarations) {
        let object = ours.object();
        let owner = &ours.owner;
        let conflicts: Vec<_> = index
            .declarations_of(&object)
            .filter(|other| other.owner != *owner && is_same_object(ours, other))
            .filter_map(|other| Some((&other.owner, overlap(ours, other)?)))
            .collect();
        let Some((_, what)) = conflicts.first() else { continue };
        if !reported.insert((&owner.state, &owner.address)) {
            continue;
        }
        let others = || conflicts.iter().map(|(other, _)| *other);
        reported.extend(others().map(|other| (&other.state, &other.address)));
        let names = listed(others().map(|other| format!("{} in {}", other.address, other.state)));
        let message = format!(
            "It manages {what}, and so does {names}. Each apply can undo the other's, and a \
             destroy in one takes it from both."
        );
        let fix = format!(
            "Keep it in one place. Elsewhere take it out of the code and the state: \
             terraform state rm {}",
            quoted(&owner.address)
        );
        problems.push(Problem::new("managed-twice", Severity::High, owner, message, fix));
    }
    problems
}

/// Reports an old copy of a state once, under the first resource for which it is overruled.
pub fn copy(state: &DeclaredState, index: &Index) -> Option<Problem> {
    let problem = overlapping_state(&state.location, state.precedence.overlap.as_ref()?);
    let mut declarations = state.declarations.iter();
    let first = declarations.find(|declaration| index.is_overruled(state, &declaration.name));
    let address = first.map_or(&state.location, |first| &first.owner.address).clone();
    Some(Problem { address, ..problem })
}

/// Reports a state for some of whose resources another state takes precedence.
pub fn overlapping_state(location: &str, overlap: &Overlap) -> Problem {
    let Overlap { with, shared, held, is_copy } = overlap;
    let mut message = format!(
        "{shared} of the {held} resources in {location} are also in other states, chiefly {with}. \
         That one is used for them, because it has a higher serial or was written later."
    );
    let mut fix =
        "Keep each resource in one state, and take it out of the other with 'terraform state rm'."
            .to_owned();
    if *is_copy {
        message += " This state looks like a backup, or one that a migration left behind.";
        fix = format!(
            "Move whichever of the two is not in use out of the watched states. If both are: {fix}"
        );
    }
    Problem {
        check: "managed-twice",
        severity: Severity::High,
        address: location.into(),
        state: Some(location.into()),
        message,
        fix,
        inferred: false,
    }
}

/// Whether two declarations with the same id are certainly of the same AWS object. EC2 ids and
/// bucket names are unique everywhere. Other names can be reused, so the accounts must be known,
/// and they and the regions must be equal.
fn is_same_object(one: &Declaration, other: &Declaration) -> bool {
    one.name.is_unique()
        || one.account.is_some() && (&one.account, &one.region) == (&other.account, &other.region)
}

/// Describes what both resources manage, if anything. Two different rules of one security group do
/// not overlap.
fn overlap(one: &Declaration, other: &Declaration) -> Option<String> {
    let id = &one.name.id;
    match (one.role, other.role) {
        (Role::Primary, Role::Primary) => {
            // `aws_default_vpc` is the same as `aws_vpc`, and `aws_alb` is the same as `aws_lb`.
            let base_type = |declaration: &Declaration| {
                kind(&declaration.owner).replace("_default_", "_").replace("_alb", "_lb")
            };
            (one.identifies_its_object() && base_type(one) == base_type(other)).then(|| id.clone())
        }
        (Role::Separate, Role::Separate) => {
            // Skip settings with no value, such as the string of a secret, which can have many
            // versions.
            let mut settings = one.settings.iter().filter(|setting| setting.value.is_some());
            let setting = settings.find(|setting| other.declares(setting.attribute));
            let in_different_states = !one.owner.shares_state_with(&other.owner);
            let member = members(one)
                .find(|ours| in_different_states && members(other).any(|theirs| theirs == *ours));
            let member = member.map(|(set, item)| format!("{set} {}", item.describe(set)));
            setting
                .map(|setting| format!("the {}", setting.attribute))
                .or(member)
                .map(|what| format!("{what} of {id}"))
        }
        _ => None,
    }
}

/// The members that a separate resource declares, each with the name of its set.
fn members(declaration: &Declaration) -> impl Iterator<Item = (&str, &Item)> {
    let sets = declaration.sets.iter().filter(|set| set.declared_as.has_own_resource());
    sets.flat_map(|set| set.members.iter().map(|declared| (set.name, &declared.member.item)))
}
