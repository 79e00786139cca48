//! Runs finding policies: Rego rules that set a finding's severity, route it to sinks or ignore it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use regorus::Value;
use serde_json::json;

use super::rego::{Library, Program, as_elements, as_text, package_reference};
use super::{Files, PolicyError};
use crate::drift::judge::RateFinding;
use crate::model::{Finding, Severity};
use crate::terraform::address::Address;

const NAMESPACE: &str = "driftwire";
const RULES: [&str; 3] = ["severity", "ignore", "route"];
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// After this many timeouts in a row, the policies are not run again. Otherwise a batch of findings
/// could outlast the Lambda function's own timeout.
const MAX_TIMEOUTS: u32 = 3;
const TIMED_OUT: &str = "one ran too long";

/// The `severity`, `ignore` and `route` rules of the packages under `driftwire`.
#[derive(Debug)]
pub struct FindingPolicies {
    /// One program for each package. If any of them fails, none is applied.
    programs: Result<Vec<Program>, PolicyError>,
    /// The names of the configured sinks, if they are known.
    sinks: Option<BTreeSet<String>>,
    /// How many evaluations in a row have timed out.
    timeouts: AtomicU32,
}

/// The combined answer of all the packages: the highest severity, the first reason to ignore the
/// finding, and every sink.
#[derive(Default)]
struct Decision {
    severity: Option<Severity>,
    ignore: Option<String>,
    route: BTreeSet<String>,
}

impl FindingPolicies {
    pub fn new(files: &Files, sinks: Option<BTreeSet<String>>) -> Self {
        Self {
            programs: compile_packages(&Library::new(files)),
            sinks,
            timeouts: AtomicU32::new(0),
        }
    }

    /// The error that kept the policies from loading, if there was one.
    pub fn fault(&self) -> Option<&PolicyError> {
        self.programs.as_ref().err()
    }

    /// Runs every package. An error becomes a note on the finding. Not every sink escapes notes, so
    /// it never quotes a policy or a tag.
    fn decide(&self, input: &Value) -> Result<Decision, String> {
        let mut decision = Decision::default();
        for program in self.programs.as_ref().map_err(describe_safely)? {
            let answer = self.evaluate(program, input)?;
            // A rule may give one string, or a set or array of them.
            let strings_from = |rule: &str| {
                as_elements(&answer[rule])
                    .into_iter()
                    .flatten()
                    .flat_map(|result| as_elements(result).unwrap_or(vec![result]))
                    .map(|element| as_text(element).filter(|text| !text.trim().is_empty()))
                    .collect::<Option<Vec<_>>>()
                    .ok_or(format!("a policy's {rule} is not text"))
            };
            for level in strings_from("severity")? {
                let level = serde_json::from_value(level.into())
                    .map_err(|_| "a policy's severity is not low, medium, high or critical")?;
                decision.severity = decision.severity.max(Some(level));
            }
            decision.ignore =
                decision.ignore.or(strings_from("ignore")?.first().map(|reason| (*reason).into()));
            decision.route.extend(strings_from("route")?.into_iter().map(Into::into));
        }
        self.timeouts.store(0, Ordering::Relaxed);
        match &self.sinks {
            Some(sinks) if !decision.route.is_subset(sinks) => {
                Err("a policy routes it to a sink that does not exist".into())
            }
            _ => Ok(decision),
        }
    }

    fn evaluate(&self, program: &Program, input: &Value) -> Result<Value, String> {
        if self.timeouts.load(Ordering::Relaxed) >= MAX_TIMEOUTS {
            return Err(TIMED_OUT.into());
        }
        program.eval_strict(input).map_err(|error| {
            self.timeouts.fetch_add(error.is_timeout.into(), Ordering::Relaxed);
            describe_safely(&error)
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
            Err(cause) => {
                finding.notes.push(format!("No finding policy was applied, because {cause}."));
                None
            }
        }
    }
}

/// Says where a policy failed, using only characters that are safe in any sink.
fn describe_safely(error: &PolicyError) -> String {
    let is_plain =
        |character: &char| character.is_ascii_alphanumeric() || "/.:_-".contains(*character);
    match &error.location {
        _ if error.is_timeout => TIMED_OUT.into(),
        Some(location) => {
            format!("one fails at {}", location.chars().filter(is_plain).collect::<String>())
        }
        None => "they cannot be run".into(),
    }
}

fn compile_packages(library: &Library) -> Result<Vec<Program>, PolicyError> {
    if let Some(error) = library.errors().next() {
        return Err(error.clone());
    }
    let mut rules = library.rules();
    rules.retain(|(package, name)| {
        package.first().is_some_and(|root| root == NAMESPACE) && RULES.contains(&name.as_str())
    });
    let packages: BTreeSet<_> =
        rules.iter().map(|(package, _)| package_reference(package)).collect();
    if packages.is_empty() {
        return Err(PolicyError::new(
            "no package under `driftwire` has a severity, ignore or route rule",
        ));
    }
    let compile = |package: &String| {
        // The comprehension gives `[]` for an undefined rule, which would otherwise make the whole
        // object undefined.
        let fields = RULES.map(|rule| format!("\"{rule}\": [it | it := {package}.{rule}]"));
        library.compile(&format!("{{{}}}", fields.join(", ")), TIME_LIMIT)
    };
    packages.iter().map(compile).collect()
}

/// Builds a policy's input. Null fields are left out: `startswith` and similar built-ins fail on a
/// null, but simply do not match an undefined field.
fn input(finding: &Finding, tags: &BTreeMap<&str, &str>) -> Value {
    let address = finding.address.as_ref().and_then(|address| address.parse::<Address>().ok());
    let kind = address.as_ref().and_then(Address::kind);
    let mut input = json!({"finding": finding, "type": kind, "tags": tags});
    for path in ["/finding/actor", "/finding", ""] {
        if let Some(fields) = input.pointer_mut(path).and_then(serde_json::Value::as_object_mut) {
            fields.retain(|_, value| !value.is_null());
        }
    }
    input.into()
}
