//! `ignore_changes` over something that guards access.

use std::collections::{BTreeMap, BTreeSet};

use super::{Problem, listed};
use crate::catalog::{DeclaredState, guards};
use crate::drift::index::Index;
use crate::model::{Declaration, DeclaredAs, PlanOutcome, Reason, Role, Set, Severity};

/// Even on a type that guards access, these do not.
const HARMLESS: [&str; 5] = ["tags", "tags_all", "description", "name", "name_prefix"];

pub fn ignored(state: &DeclaredState, index: &Index) -> Vec<Problem> {
    let mut found = BTreeMap::<_, (_, BTreeSet<String>)>::new();
    for declaration in &state.declarations {
        let code = state.facts.as_ref().zip(declaration.owner.address.parse().ok());
        let Some(code) = code.and_then(|(facts, address)| facts.code(&address)) else { continue };
        let paths = &code.ignore_changes;
        let guarded = match declaration.settings.is_empty()
            && declaration.sets.iter().all(|it| it.name == "tags")
        {
            _ if paths.is_empty() => continue,
            // The catalogue does not know this type's arguments, and a rule's are told by its group.
            true if declaration.guards_access && declaration.parent.is_none() => {
                let names = paths.iter().map(|path| path.first().map_or("all", String::as_str));
                names
                    .filter(|name| !HARMLESS.contains(name) && !name.starts_with("password"))
                    .map(Into::into)
                    .collect()
            }
            _ => catalogued(declaration, index),
        };
        found
            .entry(&declaration.owner.address)
            .or_insert((&declaration.owner, BTreeSet::new()))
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

fn catalogued(declaration: &Declaration, index: &Index) -> Vec<String> {
    let is_ignored =
        |plan: PlanOutcome| [Reason::IgnoreChanges, Reason::PartlyIgnored].contains(&plan.reason);
    let object = declaration.object();
    let pieces = || {
        index
            .declarations_of(&object)
            .filter(|it| it.role == Role::Separate && declaration.role != Role::Separate)
    };
    // Ignoring what another resource owns is how the two are kept from fighting.
    let is_owned_elsewhere = |set: &Set| {
        let mut homes = pieces().flat_map(|it| &it.sets).filter(|it| it.name == set.name);
        homes.any(|it| {
            set.declared_as == DeclaredAs::Mirror
                || matches!(it.declared_as, DeclaredAs::Exclusive { .. })
        })
    };
    let settings = (declaration.settings.iter())
        .filter(|it| guards(it.attribute) && is_ignored(it.plan))
        .filter(|setting| !pieces().any(|it| it.declares(setting.attribute)));
    let mut names: Vec<String> = settings.map(|it| it.argument.into()).collect();
    for set in declaration.sets.iter().filter(|set| guards(set.name) && !is_owned_elsewhere(set)) {
        match &set.declared_as {
            DeclaredAs::Bound { ignored } => {
                names.extend(ignored.iter().filter(|it| *it != "description").cloned())
            }
            // It finds its member by content, so no edit of that can be ignored.
            DeclaredAs::Separate => {}
            _ => names.extend(is_ignored(set.plan).then(|| set.argument.into())),
        }
    }
    names
}
