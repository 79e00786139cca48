//! One object, setting or member that several resources manage.

use std::collections::BTreeSet;

use super::resource::kind;
use super::{Problem, listed, quoted};
use crate::drift::index::Index;
use crate::model::{Declaration, Item, Role, Severity};

/// Each is told once, under the first of its managers.
pub fn shared(index: &Index) -> Vec<Problem> {
    let (mut problems, mut told) = (Vec::new(), BTreeSet::new());
    for ours in index.states().iter().flat_map(|state| &state.declarations) {
        let (object, owner) = (ours.object(), &ours.owner);
        let others = index
            .declarations_of(&object)
            .filter(|it| !it.owner.is(owner) && is_same_object(ours, it));
        let rivals: Vec<_> =
            others.filter_map(|it| Some((&it.owner, overlap(ours, it)?))).collect();
        let Some((_, what)) =
            rivals.first().filter(|_| told.insert((&owner.lineage, &owner.address)))
        else {
            continue;
        };
        told.extend(rivals.iter().map(|(it, _)| (&it.lineage, &it.address)));
        let names = listed(rivals.iter().map(|(it, _)| format!("{} in {}", it.address, it.state)));
        let message = format!(
            "It manages {what}, and so does {names}. Each apply can undo the other's, and a destroy \
             in one takes it from both."
        );
        let fix = format!(
            "Keep it in one place. Elsewhere take it out of the code and the state: terraform state rm {}",
            quoted(&owner.address)
        );
        problems.push(Problem::new("managed-twice", Severity::High, owner, message, fix));
    }
    problems
}

/// A name can be used again in another account, so there both accounts have to be known.
fn is_same_object(one: &Declaration, other: &Declaration) -> bool {
    let is_unique = match one.name.kind.as_str() {
        "ec2" => one.name.id.contains('-'),
        kind => kind == "s3:bucket",
    };
    is_unique
        || one.account.is_some() && (&one.account, &one.region) == (&other.account, &other.region)
}

/// What both manage. Different pieces of one object have nothing in common.
fn overlap(one: &Declaration, other: &Declaration) -> Option<String> {
    let id = &one.name.id;
    match (one.role, other.role) {
        (Role::Primary, Role::Primary) => {
            // A type with no values and no tags is known by an id that need not be unique.
            let is_identified = !one.settings.is_empty() || !one.sets.is_empty();
            let plain =
                |it: &Declaration| kind(&it.owner).replace("_default_", "_").replace("_alb", "_lb");
            (is_identified && plain(one) == plain(other)).then(|| id.clone())
        }
        (Role::Separate, Role::Separate) => {
            // A secret has many versions.
            let mut settings = one.settings.iter().filter(|it| it.value.is_some());
            let setting = settings.find(|it| other.declares(it.attribute));
            let is_apart = one.owner.lineage != other.owner.lineage;
            let member = members(one).find(|ours| is_apart && members(other).any(|it| it == *ours));
            let member = member.map(|(set, item)| format!("{set} {}", item.describe(set)));
            setting
                .map(|it| format!("the {}", it.attribute))
                .or(member)
                .map(|it| format!("{it} of {id}"))
        }
        _ => None,
    }
}

fn members(declaration: &Declaration) -> impl Iterator<Item = (&str, &Item)> {
    let sets = declaration.sets.iter().filter(|set| set.declared_as.is_separate());
    sets.flat_map(|set| set.members.iter().map(|held| (set.name, &held.member.item)))
}
