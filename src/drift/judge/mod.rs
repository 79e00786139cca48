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
use self::compare::Scales;
use self::pass::Pass;
use self::prune::prune;
use self::report::Reporter;
use super::index::Index;
use super::rule_ids;
use super::timeline::{self, Timeline};
use super::view::View;
use crate::config::Config;
use crate::ledger::{Dossier, Entry};
use crate::model::Finding;
use crate::model::{Aspect, Fact, Seen};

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

pub fn judge(dossier: &mut Dossier, context: &Context) -> Effects {
    let mut view = context.index.view(&dossier.object, &dossier.log);
    let log = view.conceal_all(std::mem::take(&mut dossier.log));
    rule_ids::remember(&log, dossier, &view);
    let stale = note_serials(dossier, &view, context.index);

    // First see which baselines the states have overtaken.
    view.kept = kept(dossier);
    let scales = Scales { context, view: &view, stale, history_from: None };
    let releases = release_baselines(dossier, &timeline::build(&log, dossier, &view), &scales);
    let stamp = context.index.stamp(&dossier.object);
    let moved = dossier.stamp.replace(stamp.clone()).is_some_and(|old| old != stamp)
        || releases.values().any(|release| *release != Release::Redundant);
    if moved {
        dossier.history_from = dossier.judged_through;
    }

    // What a call means can rest on a baseline, so the log is replayed again without those.
    view.kept = kept(dossier);
    let timeline = timeline::build(&log, dossier, &view);
    let object = dossier.object.clone();
    let mut pass = Pass {
        scales: Scales { context, view: &view, stale, history_from: dossier.history_from },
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
    for fact in timeline.keys() {
        dossier.entries.entry(fact.id(&object)).or_insert_with(|| Entry::new(fact.clone()).into());
    }
    let mut weighed = BTreeMap::new();
    for (id, entry) in &mut dossier.entries {
        let readings = timeline.get(&entry.fact).map_or(&[][..], Vec::as_slice);
        weighed.insert(id.clone(), pass.weigh(id, entry, readings));
    }
    pass.merge_whole_resources(dossier, &weighed);
    for (id, entry) in &mut dossier.entries {
        pass.conclude(entry, &weighed[id], releases.get(id).copied(), pass.merged.get(id));
    }

    let Pass { mut effects, due, .. } = pass;
    for observation in log.in_order() {
        effects.entry(observation.call.id.clone()).or_insert((Effect::Unchanged, Vec::new()));
    }
    let pruned = prune(dossier, &log, &timeline);
    dossier.due = due;
    dossier.judged_through = log.latest();
    let forgettable = view.owners().next().is_none()
        && dossier.findings().next().is_none()
        && log.alias().is_none();
    let last_use = dossier.judged_through.or(context.now).filter(|_| forgettable);
    dossier.expires = last_use.and_then(|time| time.saturating_add(UNWATCHED_FOR).ok());
    dossier.log = pruned.unwrap_or(log);
    effects
}

/// Returns whether some state is older than it has been seen before.
fn note_serials(dossier: &mut Dossier, view: &View, index: &Index) -> bool {
    for state in view.owners().filter_map(|owner| index.state_of(owner)) {
        let highest = dossier.serials.entry(state.lineage.clone()).or_default();
        *highest = state.serial.max(*highest);
    }
    let is_older = |(lineage, seen): (&String, &u64)| {
        index.state_by_lineage(lineage).is_some_and(|it| it.serial < *seen)
    };
    dossier.serials.iter().any(is_older)
}

fn kept(dossier: &Dossier) -> BTreeMap<Fact, Seen> {
    dossier.baselines().map(|(fact, claim)| (fact.clone(), claim.expected.clone())).collect()
}

fn release_baselines(
    dossier: &mut Dossier,
    timeline: &Timeline,
    scales: &Scales,
) -> BTreeMap<String, Release> {
    let mut releases = BTreeMap::new();
    for (id, entry) in &mut dossier.entries {
        let (Some(kept), Some(readings)) = (&entry.baseline, timeline.get(&entry.fact)) else {
            continue;
        };
        let standing = scales.standing(entry, readings);
        let release = baseline::review(kept, standing.as_ref(), readings, scales.context.index);
        let Some(release) = release.filter(|_| !scales.stale) else { continue };
        let unidentified = matches!(entry.fact.aspect, Aspect::Unidentified(_));
        if release == Release::Remade || unidentified && release != Release::Redundant {
            entry.spent_through = readings.last().map(|reading| reading.call().time);
        }
        entry.baseline = None;
        releases.insert(id.clone(), release);
    }
    releases
}
