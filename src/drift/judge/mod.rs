//! Brings a ledger entry's findings up to date with its log and the states.
//!
//! Judging is pure and idempotent, so an entry can be judged again whenever an event arrives, a
//! state is written or a settle time passes.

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
use crate::model::{Finding, Property, PropertyPath, PropertyValue};

/// How long the entry of an unmanaged object with no findings is kept. SQS can hold an event for
/// this long, so until then a late event may need the entry's log.
const UNWATCHED_RETENTION: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Everything that the judge needs besides the ledger entry.
pub struct Context<'a> {
    pub index: &'a Index,
    pub config: &'a Config,
    pub policies: Option<&'a dyn RateFinding>,
    /// The current time. A replay has none, and judges as if every settle time had passed.
    pub now: Option<Timestamp>,
}

/// The user's finding policies. The `policy` module implements this with Rego.
pub trait RateFinding: Sync {
    /// Sets the finding's severity and route, and returns any reason to ignore it. `tags` are the
    /// resource's tags in the state. If a policy fails, the finding only gains a note.
    fn rate(&self, finding: &mut Finding, tags: &BTreeMap<&str, &str>) -> Option<String>;
}

/// What the judge concluded about a call. If a call made several changes, the effect that is
/// latest in this list is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// A later call or a later state has replaced the value that it set.
    Superseded,
    /// No watched state has the resource.
    Unwatched,
    /// It left the resource as declared.
    Unchanged,
    /// Terraform made the call, and a state confirms it.
    Confirmed,
    /// The resource may be in a state that could not be read.
    Undecided,
    /// The settle time has not passed, and a state may still record the change.
    Waiting,
    /// The call is part of a finding.
    Drift,
}

/// For each call in a log, by event id: its effect, and the ids of the findings that it is part of.
pub type Effects = BTreeMap<String, (Effect, Vec<String>)>;

/// Opens, updates and resolves the entry's findings, and sets when it is next due to be judged.
pub fn judge(entry: &mut LedgerEntry, context: &Context) -> Effects {
    let mut view = context.index.view(&entry.object, &entry.log);
    let log = view.hash_secrets_in_log(std::mem::take(&mut entry.log));
    rule_ids::remember(&log, entry, &view);
    record_serials(entry, &view, context.index);
    let is_stale = has_stale_state(entry, context.index);

    // First drop the baselines that the states have made obsolete.
    view.baselines = baseline_values(entry);
    let comparer = Comparer { context, view: &view, is_stale, judged_before_change: None };
    let releases = release_baselines(entry, &timeline::build(&log, entry, &view), &comparer);
    let digest = context.index.declarations_digest(&entry.object);
    let old_digest = entry.declarations_digest.replace(digest.clone());
    let declarations_changed = old_digest.is_some_and(|old| old != digest)
        || releases.values().any(|release| *release != Release::Redundant);
    if declarations_changed {
        entry.judged_before_change = entry.judged_through;
    }

    // What a call means can depend on a baseline, so replay the log again with those that are left.
    view.baselines = baseline_values(entry);
    let timeline = timeline::build(&log, entry, &view);
    let object = entry.object.clone();
    let mut pass = Pass {
        comparer: Comparer {
            context,
            view: &view,
            is_stale,
            judged_before_change: entry.judged_before_change,
        },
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
        declarations_changed,
    };
    for property in timeline.keys() {
        entry
            .properties
            .entry(property.id(&object))
            .or_insert_with(|| PropertyHistory::new(property.clone()).into());
    }
    let mut comparisons = BTreeMap::new();
    for (id, history) in &mut entry.properties {
        let observed_values = timeline.get(&history.property).map_or(&[][..], Vec::as_slice);
        comparisons.insert(id.clone(), pass.compare(id, history, observed_values));
    }
    pass.merge_whole_resources(entry, &comparisons);
    for (id, history) in &mut entry.properties {
        let release = releases.get(id).copied();
        pass.update_finding(history, &comparisons[id], release, pass.merged.get(id));
    }

    let Pass { mut effects, due, .. } = pass;
    for observation in log.in_order() {
        effects.entry(observation.call.id.clone()).or_insert((Effect::Unchanged, Vec::new()));
    }
    let pruned = prune(entry, &log, &timeline);
    entry.due = due;
    entry.judged_through = log.latest();
    let can_expire = view.owners().next().is_none()
        && entry.findings().next().is_none()
        && log.alias().is_none();
    let last_use = entry.judged_through.or(context.now).filter(|_| can_expire);
    entry.expires = last_use.and_then(|time| time.saturating_add(UNWATCHED_RETENTION).ok());
    entry.log = pruned.unwrap_or(log);
    effects
}

/// Remembers the highest serial seen of each state that declares the object.
fn record_serials(entry: &mut LedgerEntry, view: &View, index: &Index) {
    for state in view.owners().filter_map(|owner| index.state_of(owner)) {
        let highest = entry.serials.entry(state.lineage.clone()).or_default();
        *highest = state.serial.max(*highest);
    }
}

/// Whether the index has an older version of some state than the entry has been judged against.
fn has_stale_state(entry: &LedgerEntry, index: &Index) -> bool {
    entry.serials.iter().any(|(lineage, highest)| {
        index.state_by_lineage(lineage).is_some_and(|state| state.serial < *highest)
    })
}

fn baseline_values(entry: &LedgerEntry) -> BTreeMap<Property, PropertyValue> {
    entry
        .baselines()
        .map(|(property, baseline)| (property.clone(), baseline.expected.clone()))
        .collect()
}

/// Drops the baselines that no longer apply, and returns the reason for each by finding id. A stale
/// state drops none.
fn release_baselines(
    entry: &mut LedgerEntry,
    timeline: &Timeline,
    comparer: &Comparer,
) -> BTreeMap<String, Release> {
    let mut releases = BTreeMap::new();
    for (id, history) in &mut entry.properties {
        let Some(saved) = &history.baseline else { continue };
        let Some(observed_values) = timeline.get(&history.property) else { continue };
        let current = comparer.current_expectation(history, observed_values);
        let index = comparer.context.index;
        let release = baseline::reason_to_release(saved, current.as_ref(), observed_values, index);
        let Some(release) = release.filter(|_| !comparer.is_stale) else { continue };
        // The calls so far must not be compared with the new state if they were about an object
        // that has been replaced, or about an unknown rule id, which no state can match.
        let is_unidentified = matches!(history.property.path, PropertyPath::Unidentified(_));
        if release == Release::Recreated || is_unidentified && release != Release::Redundant {
            history.superseded_through =
                observed_values.last().map(|observed| observed.call().time);
        }
        history.baseline = None;
        releases.insert(id.clone(), release);
    }
    releases
}
