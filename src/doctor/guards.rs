//! The `ignored-guard` check: `ignore_changes` that covers an argument which controls access, such
//! as a security group's rules or a role's trust policy.

use std::collections::{BTreeMap, BTreeSet};

use super::{Problem, listed};
use crate::catalog::{DeclaredState, affects_security};
use crate::drift::index::Index;
use crate::model::{Declaration, DeclaredAs, PlanOutcome, Reason, Role, Set, Severity};

/// Arguments that never control access, even on a resource type that does.
const HARMLESS: [&str; 5] = ["tags", "tags_all", "description", "name", "name_prefix"];

/// Reports one problem for each resource in the state that ignores such arguments.
pub fn ignored(state: &DeclaredState, index: &Index) -> Vec<Problem> {
    let mut found = BTreeMap::<_, (_, BTreeSet<String>)>::new();
    for declaration in &state.declarations {
        let code = state.facts.as_ref().zip(declaration.owner.address.parse().ok());
        let Some(code) = code.and_then(|(facts, address)| facts.code(&address)) else { continue };
        let paths = &code.ignore_changes;
        if paths.is_empty() {
            continue;
        }
        // If the catalogue knows none of the type's arguments, any that is not harmless counts.
        // A rule is the exception, because its arguments are in the declaration for its group.
        let is_uncatalogued = declaration.settings.is_empty()
            && declaration.sets.iter().all(|set| set.name == "tags");
        let guarded =
            if is_uncatalogued && declaration.guards_access && declaration.parent.is_none() {
                let names = paths.iter().map(|path| path.first().map_or("all", String::as_str));
                names
                    .filter(|name| !HARMLESS.contains(name) && !name.starts_with("password"))
                    .map(Into::into)
                    .collect()
            } else {
                ignored_in_catalogue(declaration, index)
            };
        let owner = &declaration.owner;
        let (_, names) = found.entry(&owner.address).or_insert((owner, BTreeSet::new()));
        names.extend(guarded);
    }
    let mut problems = Vec::new();
    for (owner, names) in found.into_values().filter(|(_, names)| !names.is_empty()) {
        let names = listed(names);
        let message = format!(
            "ignore_changes covers {names}, so access can be widened and no plan will show it."
        );
        let fix = format!(
            "Narrow ignore_changes so that it no longer covers {names}, and review the next plan."
        );
        problems.push(Problem::new("ignored-guard", Severity::Medium, owner, message, fix));
    }
    problems
}

/// The ignored arguments that control access according to the catalogue.
fn ignored_in_catalogue(declaration: &Declaration, index: &Index) -> Vec<String> {
    let is_ignored =
        |plan: PlanOutcome| [Reason::IgnoreChanges, Reason::PartlyIgnored].contains(&plan.reason);
    let object = declaration.object();
    let separate = || {
        index
            .declarations_of(&object)
            .filter(|other| other.role == Role::Separate && declaration.role != Role::Separate)
    };
    // It is fine to ignore what another resource manages: that stops the two from undoing each
    // other.
    let is_owned_elsewhere = |set: &Set| {
        let mut other_sets =
            separate().flat_map(|other| &other.sets).filter(|other| other.name == set.name);
        other_sets.any(|other| {
            set.declared_as == DeclaredAs::Mirror
                || matches!(other.declared_as, DeclaredAs::Exclusive { .. })
        })
    };
    let settings = (declaration.settings.iter())
        .filter(|setting| affects_security(setting.attribute) && is_ignored(setting.plan))
        .filter(|setting| !separate().any(|other| other.declares(setting.attribute)));
    let mut names: Vec<String> = settings.map(|setting| setting.argument.into()).collect();
    for set in
        declaration.sets.iter().filter(|set| affects_security(set.name) && !is_owned_elsewhere(set))
    {
        match &set.declared_as {
            DeclaredAs::TrackedById { ignored } => {
                names.extend(ignored.iter().filter(|field| *field != "description").cloned())
            }
            // This resource finds its member by content, so an edited member looks deleted, and
            // `ignore_changes` cannot hide that.
            DeclaredAs::Separate => {}
            _ => names.extend(is_ignored(set.plan).then(|| set.argument.into())),
        }
    }
    names
}
