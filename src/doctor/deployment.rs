//! The checks of a live install. The function's own permissions are judged by what it has
//! recorded, since whoever runs these has others.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use wildmatch::WildMatch;

use super::{Problem, listed};
use crate::model::Policy;
use crate::model::Severity::{self, Critical, High, Medium};
use crate::util::text::counted;

/// A tick is due each minute, and one that crashed keeps the next off for three.
const TICK_OVERDUE: SignedDuration = SignedDuration::from_mins(5);
const APPLY: &str = "Apply the module again.";
const LOG: &str = "The function's log has the error.";

/// A trail that covers some region.
pub struct Trail {
    pub name: String,
    pub is_logging: bool,
    pub takes_writes: bool,
}

pub struct Rule {
    pub arn: String,
    pub is_enabled: bool,
    pub targets: Vec<String>,
}

pub struct Queue {
    pub url: String,
    pub arn: String,
    pub policy: Option<String>,
    pub messages: usize,
}

/// What the function has recorded of itself.
#[derive(Default)]
pub struct Health {
    pub last_tick: Option<Timestamp>,
    pub states: usize,
    /// The last tick could not list or read everything.
    pub incomplete: bool,
    /// Why a state, or its facts, could not be read.
    pub faults: BTreeMap<String, ReadFailure>,
    /// By account and region: those whose history cannot be read, and those known only from it.
    pub unreadable_streams: Vec<String>,
    pub silent_streams: Vec<String>,
    /// How many old alerts each sink has yet to take.
    pub stuck: BTreeMap<String, usize>,
}

/// Why the function could not read a state.
pub struct ReadFailure {
    pub message: String,
    /// AWS refused the function's role.
    pub is_denied: bool,
}

fn problem(
    check: &'static str,
    severity: Severity,
    address: &str,
    message: &str,
    fix: &str,
) -> Problem {
    let [address, message, fix] = [address, message, fix].map(Into::into);
    Problem { check, severity, address, state: None, message, fix, inferred: false }
}

pub fn trails(region: &str, trails: &[Trail]) -> Option<Problem> {
    let names = listed(trails.iter().map(|it| &it.name));
    let (message, fix) = match trails.iter().find(|it| it.takes_writes) {
        _ if trails.iter().any(|it| it.is_logging && it.takes_writes) => return None,
        Some(Trail { name, .. }) => (
            format!("The trail {name} is not logging"),
            format!("aws cloudtrail start-logging --name {name}"),
        ),
        None if trails.is_empty() => {
            ("No trail covers this region".into(), "Set the module's 'trail = {}'.".into())
        }
        None => (
            format!("No trail ({names}) takes management writes"),
            "Add write management events to a trail's selectors, or set the module's 'trail = {}'."
                .into(),
        ),
    };
    Some(problem(
        "trail",
        Critical,
        region,
        &format!("{message}, so EventBridge gets no API calls."),
        &fix,
    ))
}

/// A rule that should feed `queue`, or without one the function itself.
pub fn rule(name: &str, rule: Option<&Rule>, queue: Option<&Queue>) -> Option<Problem> {
    let fault = match rule {
        None => "does not exist",
        Some(rule) if !rule.is_enabled => "is disabled",
        Some(rule) if rule.targets.is_empty() => "has no target",
        Some(rule) if queue.is_some_and(|it| !rule.targets.contains(&it.arn)) => {
            "does not send to the event queue"
        }
        Some(_) => return None,
    };
    let effect = if queue.is_some() { "no event arrives" } else { "the function never ticks" };
    Some(problem("rule", Critical, name, &format!("The rule {fault}, so {effect}."), APPLY))
}

/// Whether a queue lets a rule send to it.
pub fn admission(queue: &Queue, rule: &Rule) -> Option<Problem> {
    let fits = |patterns: &Value, text: &str| {
        let all = patterns.as_array().map_or(std::slice::from_ref(patterns), Vec::as_slice);
        all.iter()
            .filter_map(Value::as_str)
            .any(|it| WildMatch::new_case_insensitive(it).matches(text))
    };
    let conditions = |statement: &'_ Value| {
        let tests = statement["Condition"].as_object().into_iter().flatten();
        let keys = tests.flat_map(|(_, keys)| keys.as_object().into_iter().flatten());
        keys.map(|(key, values)| (key.to_lowercase(), values.clone())).collect::<Vec<_>>()
    };
    let applies = |it: &&Value| {
        let callers = [&it["Principal"], &it["Principal"]["Service"], &it["Principal"]["AWS"]];
        callers.iter().any(|it| fits(it, "events.amazonaws.com"))
            && fits(&it["Action"], "sqs:SendMessage")
    };
    let admits = |it: &Value| {
        it["Effect"] == "Allow"
            && conditions(it)
                .iter()
                .all(|(key, arns)| key != "aws:sourcearn" || fits(arns, &rule.arn))
    };
    let bars = |it: &Value| it["Effect"] == "Deny" && conditions(it).is_empty();
    let policy =
        queue.policy.as_deref().and_then(|it| Policy::parse(&it.into())).unwrap_or_default();
    let statements = || policy.statements.iter().filter(applies);
    let message = format!("Its policy does not let {} send to it.", rule.arn);
    (!statements().any(admits) || statements().any(bars))
        .then(|| problem("permissions", Critical, &queue.url, &message, APPLY))
}

pub fn dead_letters(queue: &Queue, table: &str) -> Option<Problem> {
    let message = format!("It holds {}, never judged.", counted(queue.messages, "event"));
    let fix = format!("Mend the cause, and then: driftwire redrive --ledger {table}");
    (queue.messages > 0).then(|| problem("dead-letters", High, &queue.url, &message, &fix))
}

pub fn health(health: &Health, table: &str, now: Timestamp) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |check, severity, address: &str, message: &str, fix: &str| {
        problems.push(problem(check, severity, address, message, fix));
    };
    let fix = "See that the tick's rule may invoke the function, and read the function's log.";
    match health.last_tick {
        None => add("tick", Critical, table, "The function has never finished a tick.", fix),
        Some(last) if now.duration_since(last) > TICK_OVERDUE => {
            let message = format!("The last tick was at {}.", last.strftime("%F %T UTC"));
            add("tick", Critical, table, &message, fix);
        }
        Some(_) => {}
    }
    let fix = format!("Check the module's state buckets and prefixes. {LOG}");
    if health.states == 0 && health.last_tick.is_some() {
        add("states", Critical, table, "No state is indexed, so nothing is judged.", &fix);
    } else if health.incomplete && health.faults.is_empty() {
        add(
            "states",
            Medium,
            table,
            "A bucket cannot be listed, or its first indexing is not done.",
            &fix,
        );
    }
    for (state, fault) in &health.faults {
        let message = format!("The function cannot read it: {}", fault.message);
        if fault.is_denied {
            let fix = "Let the function's role read it, in the bucket's policy and its KMS key's \
                       (the module's decrypt_key_arns).";
            add("permissions", High, state, &message, fix);
        } else {
            add(
                "states",
                High,
                state,
                &message,
                "Mend or remove it. The next tick reads it again.",
            );
        }
    }
    for stream in &health.unreadable_streams {
        let message =
            "The function cannot read CloudTrail's history here, so lost events stay lost.";
        let fix = format!("Apply the forwarder, which makes the read role, in that account. {LOG}");
        add("permissions", High, stream, message, &fix);
    }
    for stream in &health.silent_streams {
        let message = "Its writes are found only by catching up, so alerts come minutes late.";
        add(
            "events",
            High,
            stream,
            message,
            "See that a trail is logging there, and apply the forwarder.",
        );
    }
    for (sink, count) in &health.stuck {
        let message = format!("This sink has yet to take {}.", counted(*count, "old alert"));
        let fix =
            format!("{LOG} To try the sink: driftwire alert-test --ledger {table} --sink {sink}");
        add("permissions", High, sink, &message, &fix);
    }
    problems
}
