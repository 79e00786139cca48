//! Replays an object's log in time order into readings of its facts.
//!
//! Calls name members by content or by id, and one call's meaning can depend on an earlier one,
//! so the whole log is replayed whenever anything is added to it.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Observation, Op, Selector};
use super::dossier::Dossier;
use super::fact::{Aspect, Fact, Reading, Seen};
use super::holding::Home;
use super::log::Log;
use super::object::Name;
use super::view::View;
use crate::shape::{Item, Member, Value};

/// Stands for the id of a member that was made anew by a call whose response gives none.
pub const ANOTHER_ID: &str = "another id";

/// Each fact's readings, oldest first.
pub type Timeline<'a> = BTreeMap<Fact, Vec<Reading<'a>>>;

pub fn build<'a>(log: &'a Log, dossier: &Dossier, view: &View) -> Timeline<'a> {
    let observations = log.in_order();
    let subjects: BTreeSet<_> = observations.iter().map(|it| &it.change.subject).collect();
    let mut timeline = Timeline::new();
    let mut ends = BTreeMap::new();
    for subject in subjects {
        let mut replay = Replay::new(subject, dossier, view);
        let ours = observations.iter().filter(|it| it.change.subject == *subject);
        ours.for_each(|observation| replay.apply(observation));
        timeline.append(&mut replay.readings);
        ends.append(&mut replay.ends);
    }
    for (fact, readings) in &mut timeline {
        let own = ends.get(&fact.subject.id).filter(|_| fact.aspect != Aspect::Existence);
        let parent =
            ends.get(&dossier.object.name.id).filter(|_| fact.subject != dossier.object.name);
        if let Some(&observation) = own.or(parent) {
            readings.retain(|reading| reading.call().time <= observation.call.time);
            readings.push(Reading { observation, seen: Seen::Gone });
        }
    }
    timeline
}

/// The rules that are declared without their ids. An id that no state holds may be any of them.
pub fn anonymous(view: &View, subject: &Name) -> Vec<Aspect> {
    let declared = view.declared(subject).into_iter();
    declared
        .filter(|(.., held)| held.member.id.is_none() && held.member.item.rule().is_some())
        .map(|(_, set, held)| Aspect::Member(set.name.into(), held.member.item.clone()))
        .collect()
}

/// The replay of one subject's observations.
struct Replay<'a, 'v> {
    subject: &'v Name,
    dossier: &'v Dossier,
    view: &'v View<'v>,
    readings: Timeline<'a>,
    /// What is expected before the first call.
    declared: BTreeMap<Aspect, Seen>,
    /// The fact that each member's id counts under.
    ids: BTreeMap<String, Aspect>,
    /// Unidentified members since whose change a declared rule was added back.
    made_good: BTreeSet<Aspect>,
    /// The calls that deleted the subject or its members, by id.
    ends: BTreeMap<String, &'a Observation>,
}

impl<'a, 'v> Replay<'a, 'v> {
    fn new(subject: &'v Name, dossier: &'v Dossier, view: &'v View<'v>) -> Self {
        let (mut declared, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for (_, set, held) in view.declared(subject) {
            let aspect = Aspect::Member(set.name.into(), held.member.item.clone());
            ids.extend(held.member.id.clone().map(|id| (id, aspect.clone())));
            if matches!(set.home, Home::Bound { .. }) {
                declared.insert(aspect, Seen::member(&held.member));
            } else {
                declared.entry(aspect).or_insert_with(|| Seen::value(held.member.value.clone()));
            }
        }
        // What was expected before the state took on a change comes before what it holds now.
        for (fact, claim) in dossier.baselines().filter(|(fact, _)| fact.subject == *subject) {
            ids.extend(claim.expected.id().map(|id| (id.into(), fact.aspect.clone())));
            declared.insert(fact.aspect.clone(), claim.expected.clone());
        }
        let (readings, made_good, ends) = Default::default();
        Self { subject, dossier, view, readings, declared, ids, made_good, ends }
    }

    fn apply(&mut self, at: &'a Observation) {
        match &at.change.op {
            Op::Create => {
                self.readings
                    .values_mut()
                    .for_each(|it| it.retain(|it| it.call().time == at.call.time));
                self.readings.retain(|_, readings| !readings.is_empty());
                self.ends.clear();
                self.read(at, Aspect::Existence, Seen::value(Value::default()));
            }
            Op::Delete => {
                // Ids are never used twice, so nothing in the same second outlives a deletion.
                let earlier = self.readings.entry(self.fact(Aspect::Existence)).or_default();
                earlier.retain(|it| it.seen == Seen::Absent || it.call().time < at.call.time);
                self.ends.entry(self.subject.id.clone()).or_insert(at);
                self.read(at, Aspect::Existence, Seen::Absent);
            }
            Op::Set { attribute, value } => {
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

    fn replace(&mut self, at: &'a Observation, set: &str, members: &[Member]) {
        let known = self.declared.keys().chain(self.readings.keys().map(|fact| &fact.aspect));
        let left_out = |aspect: &&Aspect| match aspect {
            Aspect::Member(name, item) => name == set && members.iter().all(|it| it.item != *item),
            // Now that all members are known, an earlier write that hid them no longer matters.
            Aspect::Value(name) => name == set,
            _ => false,
        };
        for aspect in known.filter(left_out).cloned().collect::<BTreeSet<_>>() {
            self.read(at, aspect, Seen::Absent);
        }
        for member in members {
            self.read(at, Aspect::Member(set.into(), member.item.clone()), Seen::member(member));
        }
    }

    fn add(&mut self, at: &'a Observation, set: &str, member: &Member) {
        let aspect = Aspect::Member(set.into(), member.item.clone());
        let was_bound = self.declared.get(&aspect).and_then(Seen::id).is_some();
        let anew = was_bound && !at.call.actor.is_terraform() && self.now(&aspect) == Seen::Absent;
        let id = member.id.clone().or(anew.then(|| ANOTHER_ID.into()));
        if let Some(id) = &member.id {
            self.ids.entry(id.clone()).or_insert_with(|| aspect.clone());
        }
        self.read(at, aspect.clone(), Seen::Present { value: member.value.clone(), id });

        // Adding back a declared rule mends what a call by an unknown id may have broken.
        let unidentified = self.readings.keys().map(|fact| fact.aspect.clone());
        let unidentified: Vec<_> =
            unidentified.filter(|it| matches!(it, Aspect::Unidentified(_))).collect();
        for other in unidentified {
            if self.suspects(&other).contains(&aspect) {
                if matches!(self.now(&other), Seen::Hidden | Seen::Described(_)) {
                    self.read(at, other.clone(), Seen::Absent);
                }
                self.made_good.insert(other);
            }
        }
    }

    fn edit(&mut self, at: &'a Observation, id: &str, member: &Member) {
        let member = member.clone().with_id(Some(id.into()));
        let place = self.ids.get(id).cloned().unwrap_or_else(|| Aspect::Unidentified(id.into()));
        let new = match &place {
            Aspect::Member(_, item) if *item == member.item => place,
            Aspect::Member(..) if self.declared.get(&place).and_then(Seen::id) == Some(id) => {
                return self.read(at, place, Seen::Became(member));
            }
            // Nothing follows this member by its id, so to Terraform one went and another came.
            Aspect::Member(set, _) => {
                self.read(at, place.clone(), Seen::Absent);
                Aspect::Member(set.clone(), member.item.clone())
            }
            _ => {
                // A group cannot hold a rule twice, so an edit that results in a declared rule is one of it.
                let same =
                    |it: &Aspect| matches!(it, Aspect::Member(_, item) if *item == member.item);
                let Some(declared) = self.suspects(&place).into_iter().find(same) else {
                    self.ids.insert(id.into(), place.clone());
                    return self.read(at, place, Seen::Became(member));
                };
                if self.readings.contains_key(&self.fact(place.clone())) {
                    self.read(at, place, Seen::Absent);
                }
                if !self.declared.contains_key(&declared) {
                    return;
                }
                declared
            }
        };
        self.ids.insert(id.into(), new.clone());
        self.read(at, new, Seen::member(&member));
    }

    fn describe(&mut self, at: &'a Observation, set: &str, which: &Selector, value: &Value) {
        let Some(aspect) = self.select(set, which) else { return };
        let value = value.clone();
        let seen = match self.now(&aspect) {
            Seen::Present { id, .. } => Seen::Present { value, id },
            Seen::Became(member) => Seen::Became(Member { value, ..member }),
            // The member was removed within this second, so the order cannot be told.
            Seen::Absent if self.readings.contains_key(&self.fact(aspect.clone())) => {
                Seen::value(value)
            }
            _ => Seen::Described(value),
        };
        self.read(at, aspect, seen);
    }

    fn remove(
        &mut self,
        at: &'a Observation,
        set: &str,
        which: &Selector,
        only_if: Option<&Value>,
    ) {
        let Some(aspect) = self.select(set, which) else { return };
        let before = self.now(&aspect);
        if matches!((&before, only_if), (Seen::Present { value, .. }, Some(wanted)) if value != wanted)
        {
            return;
        }
        let id = which.id.as_deref().or(before.id());
        self.ends.extend(id.map(|id| (id.to_owned(), at)));
        let listed =
            id.is_some_and(|id| !self.ids.contains_key(id) && self.view.lists(self.subject, id));
        match &aspect {
            Aspect::Unidentified(_) => {
                let edited = matches!(before, Seen::Became(_));
                let in_set = |it: &Aspect| matches!(it, Aspect::Member(name, _) if name == set);
                let mended =
                    self.made_good.contains(&aspect) || edited && at.call.actor.is_terraform();
                let lost = listed || !mended && self.suspects(&aspect).iter().any(in_set);
                self.read(at, aspect, if lost { Seen::Hidden } else { Seen::Absent });
            }
            _ if listed && before == Seen::Absent => {
                self.read(at, Aspect::Unidentified(id.unwrap_or_default().into()), Seen::Hidden);
            }
            _ => self.read(at, aspect, Seen::Absent),
        }
    }

    /// The fact that a call means. An edited member still counts under the fact it started as.
    fn select(&self, set: &str, which: &Selector) -> Option<Aspect> {
        let edited_into = |item: &Item| {
            let is_it = |aspect: &&Aspect| match aspect {
                Aspect::Member(name, _) if name != set => false,
                _ => matches!(self.now(aspect), Seen::Became(member) if member.item == *item),
            };
            self.ids.values().find(is_it).cloned()
        };
        let by_id = which.id.as_ref().and_then(|id| self.ids.get(id)).cloned();
        let by_item = || {
            let item = which.item.as_ref()?;
            edited_into(item).or(Some(Aspect::Member(set.into(), item.clone())))
        };
        by_id.or_else(by_item).or_else(|| which.id.clone().map(Aspect::Unidentified))
    }

    /// The declared rules that an unidentified member may have been.
    fn suspects(&self, aspect: &Aspect) -> Vec<Aspect> {
        let entry = self.dossier.entries.get(&self.fact(aspect.clone()).id(&self.dossier.object));
        match entry.filter(|entry| entry.baseline.is_some()) {
            Some(entry) => entry.suspects.clone(),
            None => anonymous(self.view, self.subject),
        }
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
        self.readings.entry(self.fact(aspect)).or_default().push(Reading { observation, seen });
    }

    fn fact(&self, aspect: Aspect) -> Fact {
        Fact { subject: self.subject.clone(), aspect }
    }
}
