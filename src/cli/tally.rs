//! Accounts for every record of a replay: how many had each outcome and, on request, which.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::console::Console;
use crate::drift::judge::{Effect, Effects};
use crate::model::{Finding, Status};
use crate::render::name;
use crate::responder::intake::Outcome;
use crate::util::text::counted;

/// Calls are known by a hash of their id, so that millions take little memory.
type CallHash = u64;

#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<Outcome, usize>,
    /// The calls whose outcome the judge decides.
    calls: HashSet<CallHash>,
    effects: HashMap<CallHash, (Effect, Vec<String>)>,
    hasher: RandomState,
    /// With `--explain`, each record's place and name, and its outcome or its call.
    lines: Option<Vec<(String, Result<CallHash, Outcome>)>>,
}

impl Tally {
    pub fn new(explain: bool) -> Self {
        Self { lines: explain.then(Vec::new), ..Self::default() }
    }

    pub fn count(&mut self, counts: BTreeMap<Outcome, usize>) {
        counts
            .into_iter()
            .for_each(|(outcome, more)| *self.counts.entry(outcome).or_default() += more);
    }

    /// Counts a record: the id of a call that goes to the judge, or an outcome that is final.
    pub fn record(&mut self, label: impl FnOnce() -> String, fate: Result<&str, Outcome>) {
        let fate = fate.map(|id| self.hasher.hash_one(id));
        let fate =
            fate.and_then(|call| self.calls.insert(call).then_some(call).ok_or(Outcome::Repeat));
        if let Err(outcome) = fate {
            *self.counts.entry(outcome).or_default() += 1;
        }
        if let Some(lines) = &mut self.lines {
            lines.push((label(), fate));
        }
    }

    pub fn judged(&mut self, effects: Effects) {
        for (call, (effect, mut findings)) in effects {
            let known =
                self.effects.entry(self.hasher.hash_one(call)).or_insert((effect, Vec::new()));
            known.0 = effect.max(known.0);
            known.1.append(&mut findings);
        }
    }

    /// A call that the judge never saw had already been displaced by later ones.
    fn outcome(&self, call: &CallHash) -> (Outcome, &[String]) {
        let (effect, findings) =
            self.effects.get(call).map_or((Effect::Superseded, &[][..]), |it| (it.0, &it.1));
        (Outcome::Judged(effect), findings)
    }

    pub fn explain(&self, console: &Console) {
        for (label, fate) in self.lines.iter().flatten() {
            let (outcome, findings) =
                fate.as_ref().map_or_else(|it| (*it, &[][..]), |call| self.outcome(call));
            let (name, why) = outcome.words();
            let findings = if findings.is_empty() {
                String::new()
            } else {
                format!(" (finding {})", findings.join(", "))
            };
            console.note(format!("{label}: {name}: {why}{findings}"));
        }
    }

    pub fn summary(&self) -> String {
        let mut counts = self.counts.clone();
        self.calls.iter().for_each(|call| *counts.entry(self.outcome(call).0).or_default() += 1);
        let mut outcomes: Vec<_> = counts.iter().collect();
        outcomes.sort_by_key(|(outcome, _)| **outcome != Outcome::Judged(Effect::Drift));
        let outcomes =
            outcomes.iter().map(|(outcome, count)| format!("{count} {}", outcome.words().0));
        detailed(counted(counts.values().sum(), "record"), outcomes.collect())
    }
}

pub fn by_status(findings: &[&Finding]) -> String {
    let mut statuses = BTreeMap::<Status, usize>::new();
    findings.iter().for_each(|finding| *statuses.entry(finding.status).or_default() += 1);
    let statuses = statuses.iter().map(|(status, count)| format!("{count} {}", name(status)));
    detailed(counted(findings.len(), "finding"), statuses.collect())
}

fn detailed(total: String, parts: Vec<String>) -> String {
    if parts.is_empty() { total } else { format!("{total} ({})", parts.join(", ")) }
}
