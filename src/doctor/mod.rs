//! Trouble that can be seen before anything drifts, in states and code or in a deployment.
//!
//! A false alarm gets a tool muted. So a check says only what the states and the source prove, or
//! else says that it is inferred.

mod blind;
pub mod deployment;
mod facts;
mod guards;
mod managers;
mod mirrors;
mod resource;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use self::resource::CheckedResource;
use crate::drift::index::Index;
use crate::model::{Owner, Severity};

#[rustfmt::skip]
pub const CHECKS: [&str; 15] = [
    "mixed-styles", "orphaned-rule", "managed-twice", "blind-set", "ignored-guard", "stray-member",
    "missing-facts", "stale-facts",
    "trail", "rule", "permissions", "states", "events", "tick", "dead-letters",
];

/// Plain data, and the JSON that the CLI prints.
#[derive(PartialEq, Eq, Serialize)]
pub struct Problem {
    pub check: &'static str,
    pub severity: Severity,
    /// A resource's address, or else the state, rule or queue that it is about.
    pub address: String,
    pub state: Option<String>,
    pub message: String,
    pub fix: String,
    /// The state suggests it, and only the source could prove it.
    pub inferred: bool,
}

impl Problem {
    fn new(
        check: &'static str,
        severity: Severity,
        owner: &Owner,
        message: String,
        fix: String,
    ) -> Self {
        let (address, state) = (owner.address.clone(), Some(owner.state.clone()));
        Self { check, severity, address, state, message, fix, inferred: false }
    }

    fn inferred(mut self, inferred: bool) -> Self {
        if inferred {
            self.message += " This is inferred from the state, without the code.";
        }
        Self { inferred, ..self }
    }
}

/// `outdated` names the states beside which lie other facts than their code gives.
pub fn examine(index: &Index, outdated: &BTreeSet<String>) -> Vec<Problem> {
    let (mut problems, mut orphans) = (managers::shared(index), Vec::new());
    for checked in CheckedResource::all(index) {
        orphans.extend(mirrors::orphans(&checked));
        problems.extend(mirrors::mixed(&checked));
        problems.extend(mirrors::strays(&checked));
        problems.extend(blind::sets(&checked));
    }
    for state in index.states() {
        problems.extend(guards::ignored(state, index));
        problems.extend(facts::faults(state, &orphans, outdated.contains(&state.location)));
    }
    problems.append(&mut orphans);
    problems
}

/// The gravest first, and each once.
pub fn sort(problems: &mut Vec<Problem>) {
    problems.sort_by_cached_key(|it| {
        (Reverse(it.severity), it.state.clone(), it.address.clone(), it.check, it.message.clone())
    });
    problems.dedup();
}

/// "a, b, c and 2 more".
fn listed(all: impl IntoIterator<Item = impl Into<String>>) -> String {
    const SHOWN: usize = 3;
    let all: Vec<_> =
        all.into_iter().map(Into::into).collect::<BTreeSet<String>>().into_iter().collect();
    match &all[..] {
        [] | [_] => all.concat(),
        [head @ .., last] if head.len() <= SHOWN => format!("{} and {last}", head.join(", ")),
        _ => format!("{} and {} more", all[..SHOWN].join(", "), all.len() - SHOWN),
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}
