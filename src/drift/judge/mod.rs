//! Brings a dossier's findings up to date with its log and the states. Pure, and idempotent.

mod baseline;
mod compare;
mod comparison;
mod pass;
mod prune;
mod report;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use self::baseline::Release;
use self::compare::Comparer;
use self::pass::Pass;
use self::prune::prune;
use self::report::Reporter;
use super::index::Index;
use super::rule_ids;
use super::timeline::{self, Timeline};
use super::view::View;
use crate::config::Config;
use crate::ledger::{LedgerEntry, PropertyHistory};
use crate::model::Finding;
use crate::model::{Property, PropertyPath, PropertyValue};

/// As long as SQS can hold an event back.
const UNWATCHED_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

pub struct Context<'a> {
    pub index: &'a Index,
    pub config: &'a Config,
    pub policies: Option<&'a dyn RateFinding>,
    /// Without a present moment, every settle time has passed.
    pub now: Option<Timestamp>,
}

/// The user's policies over findings. `policy` implements this with Rego.
pub trait RateFinding: Sync {
    /// Sets the finding's severity and route, and returns any reason to ignore it. `tags` are the
    /// resource's tags in the state. If a policy fails, the finding only gains a note.
    fn rate(&self, finding: &mut Finding, tags: &BTreeMap<&str, &str>) -> Option<String>;
}

/// What became of a call. Of a call with several changes, the greatest effect is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Superseded,
    Unwatched,
    Unchanged,
    Confirmed,
    Undecided,
    Waiting,
    Drift,
}

/// The effect of each call in a log, and the ids of the findings that rest on it.
pub type Effects = BTreeMap<String, (Effect, Vec<String>)>;

pub fn judge(entry: &mut LedgerEntry, context: &Context) -> Effects {
    let mut view = context.index.view(&entry.object, &entry.log);
    let log = view.hash_secrets_in_log(std::mem::take(&mut entry.log));
    rule_ids::remember(&log, entry, &view);
    let stale = note_serials(entry, &view, context.index);

    // First see which baselines the states have overtaken.
    view.kept = kept(entry);
    let comparer = Comparer { context, view: &view, stale, history_from: None };
    let releases = release_baselines(entry, &timeline::build(&log, entry, &view), &comparer);
    let declarations_digest = context.index.declarations_digest(&entry.object);
    let moved = entry
        .declarations_digest
        .replace(declarations_digest.clone())
        .is_some_and(|old| old != declarations_digest)
        || releases.values().any(|release| *release != Release::Redundant);
    if moved {
        entry.history_from = entry.judged_through;
    }

    // What a call means can rest on a baseline, so the log is replayed again without those.
    view.kept = kept(entry);
    let timeline = timeline::build(&log, entry, &view);
    let object = entry.object.clone();
    let mut pass = Pass {
        comparer: Comparer { context, view: &view, stale, history_from: entry.history_from },
        reporter: Reporter {
            object: &object,
            view: &view,
            index: context.index,
            config: context.config,
            policies: context.policies,
        },
        merged: BTreeMap::new(),
        effects: Effects::new(),
        due: None,
        moved,
    };
    for property in timeline.keys() {
        entry
            .properties
            .entry(property.id(&object))
            .or_insert_with(|| PropertyHistory::new(property.clone()).into());
    }
    let mut comparison = BTreeMap::new();
    for (id, history) in &mut entry.properties {
        let observed_values = timeline.get(&history.property).map_or(&[][..], Vec::as_slice);
        comparison.insert(id.clone(), pass.compare(id, history, observed_values));
    }
    pass.merge_whole_resources(entry, &comparison);
    for (id, history) in &mut entry.properties {
        pass.conclude(history, &comparison[id], releases.get(id).copied(), pass.merged.get(id));
    }

    let Pass { mut effects, due, .. } = pass;
    for observation in log.in_order() {
        effects.entry(observation.call.id.clone()).or_insert((Effect::Unchanged, Vec::new()));
    }
    let pruned = prune(entry, &log, &timeline);
    entry.due = due;
    entry.judged_through = log.latest();
    let forgettable = view.owners().next().is_none()
        && entry.findings().next().is_none()
        && log.alias().is_none();
    let last_use = entry.judged_through.or(context.now).filter(|_| forgettable);
    entry.expires = last_use.and_then(|time| time.saturating_add(UNWATCHED_FOR).ok());
    entry.log = pruned.unwrap_or(log);
    effects
}

/// Returns whether some state is older than it has been seen before.
fn note_serials(entry: &mut LedgerEntry, view: &View, index: &Index) -> bool {
    for state in view.owners().filter_map(|owner| index.state_of(owner)) {
        let highest = entry.serials.entry(state.lineage.clone()).or_default();
        *highest = state.serial.max(*highest);
    }
    let is_older = |(lineage, actual): (&String, &u64)| {
        index.state_by_lineage(lineage).is_some_and(|it| it.serial < *actual)
    };
    entry.serials.iter().any(is_older)
}

fn kept(entry: &LedgerEntry) -> BTreeMap<Property, PropertyValue> {
    entry
        .baselines()
        .map(|(property, expectation)| (property.clone(), expectation.expected.clone()))
        .collect()
}

fn release_baselines(
    entry: &mut LedgerEntry,
    timeline: &Timeline,
    comparer: &Comparer,
) -> BTreeMap<String, Release> {
    let mut releases = BTreeMap::new();
    for (id, history) in &mut entry.properties {
        let (Some(kept), Some(observed_values)) =
            (&history.baseline, timeline.get(&history.property))
        else {
            continue;
        };
        let current = comparer.current_expectation(history, observed_values);
        let release =
            baseline::review(kept, current.as_ref(), observed_values, comparer.context.index);
        let Some(release) = release.filter(|_| !comparer.stale) else { continue };
        let unidentified = matches!(history.property.path, PropertyPath::Unidentified(_));
        if release == Release::Remade || unidentified && release != Release::Redundant {
            history.superseded_through =
                observed_values.last().map(|observed| observed.call().time);
        }
        history.baseline = None;
        releases.insert(id.clone(), release);
    }
    releases
}
