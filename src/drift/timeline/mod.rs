//! Replays an object's log in time order into readings of its facts.
//!
//! Calls name members by content or by id, and one call's meaning can depend on an earlier one,
//! so the whole log is replayed whenever anything is added to it.

mod members;
mod unidentified;

use std::collections::{BTreeMap, BTreeSet};

use super::view::View;
use crate::ledger::{LedgerEntry, Log, RuleIdentity};
use crate::model::{Aspect, Fact, Home, Name, Observation, Op, Reading, Seen, Value};

/// Each fact's readings, oldest first.
pub type Timeline<'a> = BTreeMap<Fact, Vec<Reading<'a>>>;

pub fn build<'a>(log: &'a Log, entry: &LedgerEntry, view: &View) -> Timeline<'a> {
    let observations = log.in_order();
    let subjects: BTreeSet<_> = observations.iter().map(|it| &it.change.subject).collect();
    let mut timeline = Timeline::new();
    let mut ends = BTreeMap::new();
    for subject in subjects {
        let mut replay = Replay::new(subject, entry, view);
        let ours = observations.iter().filter(|it| it.change.subject == *subject);
        ours.for_each(|observation| replay.apply(observation));
        timeline.append(&mut replay.readings);
        ends.append(&mut replay.ends);
    }
    for (fact, readings) in &mut timeline {
        let own = ends.get(&fact.subject.id).filter(|_| fact.aspect != Aspect::Existence);
        let parent = ends.get(&entry.object.name.id).filter(|_| fact.subject != entry.object.name);
        if let Some(&observation) = own.or(parent) {
            readings.retain(|reading| reading.call().time <= observation.call.time);
            readings.push(Reading { observation, seen: Seen::Gone, echo: false });
        }
    }
    timeline
}

/// The replay of one subject's observations.
struct Replay<'a, 'v> {
    subject: &'v Name,
    entry: &'v LedgerEntry,
    view: &'v View<'v>,
    readings: Timeline<'a>,
    /// What is expected before the first call.
    declared: BTreeMap<Aspect, Seen>,
    /// The fact that each member's id counts under.
    ids: BTreeMap<String, Aspect>,
    /// Unidentified members, each with the declared rule that was put back in its place.
    made_good: BTreeMap<Aspect, Aspect>,
    /// The calls that deleted the subject or its members, by id.
    ends: BTreeMap<String, &'a Observation>,
}

impl<'a, 'v> Replay<'a, 'v> {
    fn new(subject: &'v Name, entry: &'v LedgerEntry, view: &'v View<'v>) -> Self {
        let (mut declared, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for (id, identity) in &entry.ids {
            if let RuleIdentity::Known(aspect) = identity {
                ids.insert(id.clone(), aspect.clone());
            }
        }
        for (_, set, held) in view.declared(subject) {
            let aspect = Aspect::member(set.name, &held.member.item);
            // Other resources find their rule by content, and take on whatever id it has now.
            if matches!(set.home, Home::Bound { .. }) {
                ids.extend(held.member.id.clone().map(|id| (id, aspect.clone())));
                declared.insert(aspect, Seen::member(&held.member));
            } else {
                declared.entry(aspect).or_insert_with(|| Seen::value(held.member.value.clone()));
            }
        }
        // What was expected before the state took on a change comes before what it holds now.
        for (fact, claim) in entry.baselines().filter(|(fact, _)| fact.subject == *subject) {
            if let Some(id) = claim.expected.id() {
                declared.retain(|_, seen| seen.id() != Some(id));
                ids.insert(id.into(), fact.aspect.clone());
            }
            declared.insert(fact.aspect.clone(), claim.expected.clone());
        }
        let (readings, made_good, ends) = Default::default();
        Self { subject, entry, view, readings, declared, ids, made_good, ends }
    }

    fn apply(&mut self, at: &'a Observation) {
        match &at.change.op {
            Op::Create => self.create(at),
            Op::Ensure if self.is_deleted() => self.create(at),
            Op::Ensure | Op::Restore => {
                self.ends.remove(&self.subject.id);
                self.read(at, Aspect::Existence, Seen::value(Value::default()));
            }
            Op::Delete => self.delete(at),
            Op::Alias { .. } => {}
            Op::Set { attribute, value } | Op::Unset { attribute, value } => {
                self.read(at, Aspect::Value(attribute.clone()), Seen::value(value.clone()));
            }
            Op::Touch { attribute } => {
                let call = || Aspect::Call(at.call.event.clone());
                self.read(at, attribute.clone().map_or_else(call, Aspect::Value), Seen::Hidden);
            }
            Op::Replace { set, members } => self.replace(at, set, members),
            Op::Add { set, member } => self.add(at, set, member),
            Op::Edit { id, member } => self.edit(at, id, member),
            Op::Describe { set, which, value } => self.describe(at, set, which, value),
            Op::Remove { set, which, only_if } => self.remove(at, set, which, only_if.as_ref()),
        }
    }

    fn create(&mut self, at: &'a Observation) {
        let is_anew = self.is_deleted() && !at.call.actor.is_terraform();
        let is_kept = |it: &Reading| it.call().time == at.call.time;
        for (fact, readings) in &mut self.readings {
            // Who deleted the old object is still worth knowing.
            readings.retain(|it| is_kept(it) || is_anew && fact.aspect == Aspect::Existence);
        }
        self.readings.retain(|_, readings| !readings.is_empty());
        self.ends.clear();
        self.read(at, Aspect::Existence, Seen::value(Value::default()));
        // The name is back, and nothing says that the rest is as it was.
        if is_anew {
            self.read(at, Aspect::Call(at.call.event.clone()), Seen::Hidden);
        }
    }

    fn delete(&mut self, at: &'a Observation) {
        let earlier = self.readings.entry(self.fact(Aspect::Existence)).or_default();
        let is_tie = |it: &Reading| it.seen != Seen::Absent && it.call().time == at.call.time;
        // Terraform can replace an object within a second, but an id is never used twice.
        if !(self.subject.is_reusable() && earlier.iter().any(is_tie)) {
            earlier.retain(|it| !is_tie(it));
            self.ends.entry(self.subject.id.clone()).or_insert(at);
        }
        self.read(at, Aspect::Existence, Seen::Absent);
    }

    fn is_deleted(&self) -> bool {
        self.ends.contains_key(&self.subject.id)
    }

    fn was_removed(&self, aspect: &Aspect) -> bool {
        self.readings.contains_key(&self.fact(aspect.clone())) && self.now(aspect) == Seen::Absent
    }

    fn now(&self, aspect: &Aspect) -> Seen {
        let read =
            self.readings.get(&self.fact(aspect.clone())).and_then(|readings| readings.last());
        read.map(|reading| &reading.seen)
            .or(self.declared.get(aspect))
            .cloned()
            .unwrap_or(Seen::Absent)
    }

    fn read(&mut self, observation: &'a Observation, aspect: Aspect, seen: Seen) {
        self.echo(observation, &aspect, &seen);
        self.push(aspect, Reading { observation, seen, echo: false });
    }

    fn push(&mut self, aspect: Aspect, reading: Reading<'a>) {
        self.readings.entry(self.fact(aspect)).or_default().push(reading);
    }

    fn fact(&self, aspect: Aspect) -> Fact {
        Fact { subject: self.subject.clone(), aspect }
    }
}
