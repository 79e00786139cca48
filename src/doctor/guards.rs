//! `ignore_changes` over something that guards access.

use std::collections::{BTreeMap, BTreeSet};

use super::{Problem, listed};
use crate::catalog::{Declared, guards};
use crate::drift::index::Index;
use crate::model::{Holding, Home, Plan, Reason, Role, Set, Severity};

/// Even on a type that guards access, these do not.
const HARMLESS: [&str; 5] = ["tags", "tags_all", "description", "name", "name_prefix"];

pub fn ignored(state: &Declared, index: &Index) -> Vec<Problem> {
    let mut found = BTreeMap::<_, (_, BTreeSet<String>)>::new();
    for holding in &state.holdings {
        let code = state.facts.as_ref().zip(holding.owner.address.parse().ok());
        let Some(code) = code.and_then(|(facts, address)| facts.code(&address)) else { continue };
        let paths = &code.ignore_changes;
        let guarded =
            match holding.settings.is_empty() && holding.sets.iter().all(|it| it.name == "tags") {
                _ if paths.is_empty() => continue,
                // The catalogue does not know this type's arguments, and a rule's are told by its group.
                true if holding.guards_access && holding.parent.is_none() => {
                    let names = paths.iter().map(|path| path.first().map_or("all", String::as_str));
                    names
                        .filter(|name| !HARMLESS.contains(name) && !name.starts_with("password"))
                        .map(Into::into)
                        .collect()
                }
                _ => catalogued(holding, index),
            };
        found
            .entry(&holding.owner.address)
            .or_insert((&holding.owner, BTreeSet::new()))
            .1
            .extend(guarded);
    }
    let problems = found.into_values().filter(|(_, names)| !names.is_empty()).map(|(owner, names)| {
        let names = listed(names);
        let message = format!("ignore_changes covers {names}, so access can be widened and no plan will show it.");
        let fix = format!("Narrow ignore_changes so that it no longer covers {names}, and review the next plan.");
        Problem::new("ignored-guard", Severity::Medium, owner, message, fix)
    });
    problems.collect()
}

fn catalogued(holding: &Holding, index: &Index) -> Vec<String> {
    let is_ignored =
        |plan: Plan| [Reason::IgnoreChanges, Reason::PartlyIgnored].contains(&plan.reason);
    let object = holding.object();
    let pieces = || {
        index
            .holdings_of(&object)
            .filter(|it| it.role == Role::Piece && holding.role != Role::Piece)
    };
    // Ignoring what another resource owns is how the two are kept from fighting.
    let is_owned_elsewhere = |set: &Set| {
        let mut homes = pieces().flat_map(|it| &it.sets).filter(|it| it.name == set.name);
        homes.any(|it| set.home == Home::Mirror || matches!(it.home, Home::Exclusive { .. }))
    };
    let settings = (holding.settings.iter())
        .filter(|it| guards(it.attribute) && is_ignored(it.plan))
        .filter(|setting| !pieces().any(|it| it.declares(setting.attribute)));
    let mut names: Vec<String> = settings.map(|it| it.argument.into()).collect();
    for set in holding.sets.iter().filter(|set| guards(set.name) && !is_owned_elsewhere(set)) {
        match &set.home {
            Home::Bound { ignored } => {
                names.extend(ignored.iter().filter(|it| *it != "description").cloned())
            }
            // It finds its member by content, so no edit of that can be ignored.
            Home::Separate => {}
            _ => names.extend(is_ignored(set.plan).then(|| set.argument.into())),
        }
    }
    names
}
