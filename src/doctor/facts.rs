//! States whose source facts are missing or stale.

use super::{Problem, listed, quoted};
use crate::catalog::DeclaredState;
use crate::model::Severity;
use crate::terraform::address::Address;

/// `orphans` are missing from the code for a reason that is told already.
pub fn faults(state: &DeclaredState, orphans: &[Problem], is_outdated: bool) -> Vec<Problem> {
    let location = &state.location;
    let write = format!("driftwire facts DIR --state {}", quoted(location));
    let problem = |check, message: String, fix: String| Problem {
        check,
        severity: Severity::Low,
        address: location.clone(),
        state: Some(location.clone()),
        message,
        fix,
        inferred: false,
    };
    let Some(facts) = &state.facts else {
        let message = "It has no source facts, so its plan verdicts are only inferred, and its \
                       ignore_changes and inline blocks cannot be checked.";
        let fix = format!("Run after each apply: {write}");
        return Vec::from_iter(
            (!state.addresses.is_empty()).then(|| problem("missing-facts", message.into(), fix)),
        );
    };
    let is_orphan = |address: &String| {
        orphans.iter().any(|it| it.address == *address && it.state.as_ref() == Some(location))
    };
    let addresses = state.addresses.iter().filter(|it| !is_orphan(it));
    let unknown =
        addresses.filter_map(|it| it.parse::<Address>().ok()).filter(|it| facts.code(it).is_none());
    let (lacking, opaque): (Vec<_>, Vec<_>) = unknown.partition(|it| facts.lacks(it));
    let [lacking, opaque] = [lacking, opaque].map(|all| listed(all.iter().map(Address::to_string)));

    let mut problems = Vec::new();
    if !lacking.is_empty() {
        let message = format!(
            "The state has {lacking}, and the source does not. Either the source facts are stale, \
             or the next plan destroys what they lack."
        );
        let fix =
            format!("Apply the code, or write the facts from the code that was applied: {write}");
        problems.push(problem("stale-facts", message, fix));
    }
    if is_outdated {
        let message = "The source facts that lie beside it are not what this code gives.";
        problems.push(problem(
            "stale-facts",
            message.into(),
            format!("Once this code is applied: {write}"),
        ));
    }
    if !opaque.is_empty() {
        let message = format!(
            "The source facts say nothing of {opaque}: a module was not installed, or a move is \
             not yet applied."
        );
        problems.push(problem(
            "missing-facts",
            message,
            format!("Run 'terraform init', and then: {write}"),
        ));
    }
    problems
}
