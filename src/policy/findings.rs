//! Policies over a finding, which set its severity, route it or ignore it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use regorus::Value;
use serde_json::json;

use super::rego::{Library, Program, elements, reference, text};
use super::{Fault, Files};
use crate::drift::judge::RateFinding;
use crate::model::{Finding, Severity};
use crate::terraform::address::Address;

const NAMESPACE: &str = "driftwire";
const RULES: [&str; 3] = ["severity", "ignore", "route"];
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// After so many in a row none is tried again, or a batch of findings would outlast the function.
const MAX_TIMEOUTS: u32 = 3;
const TOO_LONG: &str = "one ran too long";

#[derive(Debug)]
pub struct FindingPolicies {
    /// One for each package. They decide together or not at all.
    programs: Result<Vec<Program>, Fault>,
    /// The sinks that there are, where that is known.
    sinks: Option<BTreeSet<String>>,
    timeouts: AtomicU32,
}

#[derive(Default)]
struct Decision {
    severity: Option<Severity>,
    ignore: Option<String>,
    route: BTreeSet<String>,
}

impl FindingPolicies {
    pub fn new(files: &Files, sinks: Option<BTreeSet<String>>) -> Self {
        Self { programs: programs(&Library::new(files)), sinks, timeouts: AtomicU32::new(0) }
    }

    /// Why no finding will be decided on.
    pub fn fault(&self) -> Option<&Fault> {
        self.programs.as_ref().err()
    }

    /// Notes are not escaped in every medium, so an error has none of a policy's or a tag's text.
    fn decide(&self, input: &Value) -> Result<Decision, String> {
        let mut decision = Decision::default();
        for program in self.programs.as_ref().map_err(blame)? {
            let answer = self.answer(program, input)?;
            let said = |rule: &str| {
                let values = elements(&answer[rule]).into_iter().flatten();
                let each = values.flat_map(|it| elements(it).unwrap_or(vec![it]));
                let texts = each.map(|it| text(it).filter(|it| !it.trim().is_empty()));
                texts.collect::<Option<Vec<_>>>().ok_or(format!("a policy's {rule} is not text"))
            };
            for level in said("severity")? {
                let level = serde_json::from_value(level.into())
                    .map_err(|_| "a policy's severity is not low, medium, high or critical")?;
                decision.severity = decision.severity.max(Some(level));
            }
            decision.ignore = decision.ignore.or(said("ignore")?.first().map(|it| (*it).into()));
            decision.route.extend(said("route")?.into_iter().map(Into::into));
        }
        self.timeouts.store(0, Ordering::Relaxed);
        match &self.sinks {
            Some(sinks) if !decision.route.is_subset(sinks) => {
                Err("a policy routes it to a sink that does not exist".into())
            }
            _ => Ok(decision),
        }
    }

    fn answer(&self, program: &Program, input: &Value) -> Result<Value, String> {
        if self.timeouts.load(Ordering::Relaxed) >= MAX_TIMEOUTS {
            return Err(TOO_LONG.into());
        }
        program.strictly(input).map_err(|fault| {
            self.timeouts.fetch_add(fault.is_timeout.into(), Ordering::Relaxed);
            blame(&fault)
        })
    }
}

impl RateFinding for FindingPolicies {
    fn rate(&self, finding: &mut Finding, tags: &BTreeMap<&str, &str>) -> Option<String> {
        match self.decide(&input(finding, tags)) {
            Ok(Decision { severity, ignore, route }) => {
                finding.severity = severity.unwrap_or(finding.severity);
                finding.route = route;
                ignore
            }
            Err(why) => {
                finding.notes.push(format!("No finding policy was applied, because {why}."));
                None
            }
        }
    }
}

fn blame(fault: &Fault) -> String {
    let is_plain = |it: &char| it.is_ascii_alphanumeric() || "/.:_-".contains(*it);
    match &fault.place {
        _ if fault.is_timeout => TOO_LONG.into(),
        Some(place) => {
            format!("one fails at {}", place.chars().filter(is_plain).collect::<String>())
        }
        None => "they cannot be run".into(),
    }
}

fn programs(library: &Library) -> Result<Vec<Program>, Fault> {
    if let Some(fault) = library.faults().next() {
        return Err(fault.clone());
    }
    let mut rules = library.rules();
    rules.retain(|(package, name)| {
        package.first().is_some_and(|it| it == NAMESPACE) && RULES.contains(&name.as_str())
    });
    let packages: BTreeSet<_> = rules.iter().map(|(package, _)| reference(package)).collect();
    if packages.is_empty() {
        return Err(Fault::new(
            "no package under `driftwire` has a severity, ignore or route rule",
        ));
    }
    let compile = |package: &String| {
        let each = RULES.map(|rule| format!("\"{rule}\": [it | it := {package}.{rule}]"));
        library.compile(&format!("{{{}}}", each.join(", ")), TIME_LIMIT)
    };
    packages.iter().map(compile).collect()
}

/// A null is left out, since it would make `startswith` and the like fail, and not just not match.
fn input(finding: &Finding, tags: &BTreeMap<&str, &str>) -> Value {
    let address = finding.address.as_ref().and_then(|it| it.parse::<Address>().ok());
    let kind = address.as_ref().and_then(Address::kind);
    let mut input = json!({"finding": finding, "type": kind, "tags": tags});
    for path in ["/finding/actor", "/finding", ""] {
        if let Some(fields) = input.pointer_mut(path).and_then(|it| it.as_object_mut()) {
            fields.retain(|_, it| !it.is_null());
        }
    }
    input.into()
}
