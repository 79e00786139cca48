//! Brings a dossier's findings up to date with its log and the states. Pure, and idempotent.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::baseline::{self, Release};
use super::change::Op;
use super::dossier::{Dossier, Entry, Lapse};
use super::fact::{Aspect, Fact, Reading, Seen};
use super::finding::{Finding, Kind, Status};
use super::holding::Home;
use super::ids;
use super::index::Index;
use super::log::Log;
use super::report::Reporter;
use super::timeline::{self, Timeline};
use super::view::View;
use super::weigh::{Scales, Weighed};
use crate::config::Config;

/// A dossier keeps this many observations, and this many retired findings, beyond those that
/// unresolved findings rest on. That keeps it well within one DynamoDB item.
const HISTORY: usize = 400;
/// As long as SQS can hold an event back.
const UNWATCHED_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

pub struct Context<'a> {
    pub index: &'a Index,
    pub config: &'a Config,
    /// Without a present moment, every settle time has passed.
    pub now: Option<Timestamp>,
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
    let mut view = context.index.view(&dossier.object);
    let concealed = dossier.log.drain().map(|mut observation| {
        view.conceal(&mut observation.change);
        observation
    });
    let log: Log = concealed.collect();
    ids::remember(&log, dossier, &view);
    let stale = note_serials(dossier, &view, context.index);

    view.kept = kept(dossier);
    let scales = Scales { context, view: &view, stale, history_from: None };
    let releases = release_baselines(dossier, &timeline::build(&log, dossier, &view), &scales);
    let stamp = view.stamp();
    let moved = dossier.stamp.replace(stamp.clone()).is_some_and(|old| old != stamp)
        || releases.values().any(|release| *release != Release::Redundant);
    if moved {
        dossier.history_from = dossier.judged_through;
    }

    view.kept = kept(dossier);
    let timeline = timeline::build(&log, dossier, &view);
    let object = dossier.object.clone();
    let mut pass = Pass {
        scales: Scales { context, view: &view, stale, history_from: dossier.history_from },
        reporter: Reporter { object: &object, view: &view, index: context.index },
        merged: BTreeMap::new(),
        effects: Effects::new(),
        due: None,
        moved,
    };
    for fact in timeline.keys() {
        dossier.entries.entry(fact.id(&object)).or_insert_with(|| Entry::new(fact.clone()));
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
    let forgettable = view.owners().next().is_none() && dossier.findings().next().is_none();
    let last_use =
        dossier.judged_through.or(dossier.expires).or(context.now).filter(|_| forgettable);
    dossier.expires = last_use.and_then(|time| time.saturating_add(UNWATCHED_FOR).ok());
    dossier.log = pruned;
    effects
}

/// One judging of a dossier.
struct Pass<'c> {
    scales: Scales<'c>,
    reporter: Reporter<'c>,
    /// Facts that are told as one finding: the id that they are told under, and all of them.
    merged: BTreeMap<String, (String, Vec<Fact>)>,
    effects: Effects,
    due: Option<Timestamp>,
    /// The declarations changed since the last judging.
    moved: bool,
}

impl Pass<'_> {
    fn weigh<'a>(&mut self, id: &str, entry: &mut Entry, readings: &[Reading<'a>]) -> Weighed<'a> {
        let mut weighed = self.scales.weigh(entry, readings);
        weighed.drift.take_if(|drift| drift.cause.echo);
        weighed.ended.take_if(|drift| drift.cause.echo);
        if readings.is_empty() {
            entry.baseline = None;
        }
        self.due = self.due.into_iter().chain(weighed.due).min();

        let latest = readings.last().map(|reading| reading.call().time);
        let is_drift =
            |call: &str| weighed.drift.iter().flat_map(|it| &it.run).any(|it| it.call().id == call);
        for call in readings.iter().map(Reading::call) {
            let (effect, findings) =
                self.effects.entry(call.id.clone()).or_insert((Effect::Superseded, Vec::new()));
            if is_drift(&call.id) {
                *effect = Effect::Drift;
                findings.push(id.into());
            } else if Some(call.time) == latest && weighed.drift.is_none()
                || weighed.effect == Effect::Waiting
            {
                *effect = weighed.effect.max(*effect);
            }
        }
        weighed
    }

    /// Removing all that one resource declares is one finding, under the member that went first.
    fn merge_whole_resources(&mut self, dossier: &Dossier, weighed: &BTreeMap<String, Weighed>) {
        let mut removed: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, entry) in &dossier.entries {
            if let Some(drift) =
                weighed[id].drift.as_ref().filter(|it| it.cause.seen == Seen::Absent)
                && let Some(claim) = drift.claim.as_ref().filter(|it| it.home == Home::Separate)
            {
                let resource = (&entry.fact.subject, &claim.owner.lineage, &claim.owner.address);
                removed.entry(resource).or_default().push((
                    drift.cause.call().time,
                    &entry.fact,
                    id,
                ));
            }
        }
        for ((subject, lineage, address), mut members) in removed {
            members.sort();
            let remains =
                self.scales.view.declared(subject).into_iter().any(|(holding, _, held)| {
                    (&holding.owner.lineage, &holding.owner.address) == (lineage, address)
                        && members.iter().all(|(_, fact, _)| fact.item() != Some(&held.member.item))
                });
            if members.len() > 1 && !remains {
                let facts: Vec<_> = members.iter().map(|(_, fact, _)| (*fact).clone()).collect();
                let told_as = (members[0].2.clone(), facts);
                self.merged.extend(members.iter().map(|(.., id)| ((*id).clone(), told_as.clone())));
            }
        }
        for id in self.effects.values_mut().flat_map(|(_, findings)| findings) {
            if let Some((first, _)) = self.merged.get(id) {
                id.clone_from(first);
            }
        }
    }

    fn conclude(
        &self,
        entry: &mut Entry,
        weighed: &Weighed,
        release: Option<Release>,
        merged: Option<&(String, Vec<Fact>)>,
    ) {
        if let Some(drift) = &weighed.drift {
            let mut finding = self.reporter.finding(&entry.fact, drift, weighed.taken_on);
            entry.lapse = None;
            match merged {
                Some((first, _)) if *first != finding.id => {
                    finding.resolve(format!("now part of finding {first}"));
                    entry.lapse = Some(Lapse::Withdrawn);
                }
                Some((_, facts)) => self.reporter.widen(&mut finding, facts),
                None => {}
            }
            entry.finding = Some(finding);
            return;
        }
        // What was called unmanaged stays so while a state is unreadable: that is no news either way.
        let unmanaged = entry.finding.as_ref().is_some_and(|it| it.kind == Kind::Unmanaged);
        let undone =
            weighed.decisive.as_ref().is_none_or(|it| matches!(it.seen, Seen::Absent | Seen::Gone));
        if unmanaged && !undone && matches!(weighed.effect, Effect::Undecided | Effect::Waiting) {
            return;
        }

        // A write that changed nothing declared can still confirm a call that had no value.
        let own_call = |finding: &Finding| {
            weighed.decisive.iter().any(|it| finding.event_ids.contains(&it.call().id))
        };
        let confirmed = weighed.effect == Effect::Confirmed
            && entry.finding.as_ref().is_some_and(|it| {
                it.kind == Kind::Unconfirmed && it.actual.is_none() && own_call(it)
            });
        let retires = (self.moved || confirmed) && entry.lapse.is_none()
            || entry.lapse == Some(Lapse::Retired);
        let is_news = |reading: &Reading| Some(reading.call().time) > self.scales.history_from;
        let ended = weighed
            .ended
            .as_ref()
            .filter(|it| entry.finding.is_some() || it.run.iter().any(is_news));
        match ended {
            Some(ended) if !retires || entry.finding.is_none() => {
                entry.finding = Some(self.reporter.finding(&entry.fact, ended, false));
                entry.lapse = None;
            }
            _ if entry.finding.is_none() => {}
            _ => entry.lapse = Some(if retires { Lapse::Retired } else { Lapse::Withdrawn }),
        }
        if let Some(finding) = entry.finding.as_mut().filter(|it| it.status != Status::Resolved) {
            finding.resolve(resolution(finding, weighed, release, retires));
        }
    }
}

fn resolution(
    finding: &Finding,
    weighed: &Weighed,
    release: Option<Release>,
    moved: bool,
) -> String {
    let later = weighed.decisive.as_ref().filter(|it| !finding.event_ids.contains(&it.call().id));
    match (later, release) {
        (Some(it), _) if it.seen == Seen::Gone => {
            format!("gone with its parent, deleted by {}", it.call().actor)
        }
        (Some(it), Some(Release::Applied)) => format!("applied over by {}", it.call().actor),
        (Some(it), _) => format!("reverted by {}", it.call().actor),
        _ if !moved => "an event that arrived late explains it".into(),
        _ if finding.kind == Kind::Unconfirmed => "a state has confirmed it".into(),
        _ if finding.kind == Kind::Unmanaged => "a watched state now holds it".into(),
        (_, Some(Release::Adopted)) => "adopted by the code".into(),
        (_, Some(Release::Remade)) => "Terraform has made it anew".into(),
        _ => "Terraform has since seen it otherwise".into(),
    }
}

/// Returns whether some state is older than it has been seen before.
fn note_serials(dossier: &mut Dossier, view: &View, index: &Index) -> bool {
    for state in view.owners().filter_map(|owner| index.state_of(owner)) {
        let highest = dossier.serials.entry(state.lineage.clone()).or_default();
        *highest = state.serial.max(*highest);
    }
    index.states().iter().any(|state| dossier.serials.get(&state.lineage) > Some(&state.serial))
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

/// Drops entries that hold nothing, and returns the log without its oldest settled observations.
fn prune(dossier: &mut Dossier, log: &Log, timeline: &Timeline) -> Log {
    let retired = dossier.entries.values().filter(|entry| entry.lapse == Some(Lapse::Retired));
    let mut retired: Vec<_> =
        retired.filter_map(|entry| Some(entry.finding.as_ref()?.last_seen)).collect();
    retired.sort();
    let oldest_retired = retired.iter().rev().nth(HISTORY).copied();
    dossier.entries.retain(|_, entry| {
        let forgotten = match entry.lapse {
            Some(Lapse::Withdrawn) => true,
            Some(Lapse::Retired) => entry.finding.as_ref().map(|it| it.last_seen) < oldest_retired,
            None => false,
        };
        if forgotten && entry.announced.is_none() {
            (entry.finding, entry.lapse) = (None, None);
        }
        entry.finding.is_some() || timeline.contains_key(&entry.fact)
    });

    let live = dossier.entries.values().filter(|entry| entry.is_live());
    let live: Vec<_> = live.filter_map(|entry| timeline.get(&entry.fact)).flatten().collect();
    let needed: BTreeSet<_> = live.iter().map(|reading| &reading.call().id).collect();
    let all = log.in_order();
    let settled = all.iter().rev().filter(|observation| !needed.contains(&observation.call.id));
    // A call that replaces a set speaks of every member, so nothing after it may go.
    let replaces = live.iter().filter(|it| matches!(it.observation.change.op, Op::Replace { .. }));
    let keep_from = settled
        .map(|it| it.call.time)
        .nth(HISTORY)
        .map(|cutoff| replaces.map(|reading| reading.call().time).fold(cutoff, Timestamp::min));
    let kept = all
        .into_iter()
        .filter(|it| Some(it.call.time) >= keep_from || needed.contains(&it.call.id));
    kept.cloned().collect()
}
