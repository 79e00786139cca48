//! Replays an object's log in time order into readings of its facts.
//!
//! Calls name members by content or by id, and one call's meaning can depend on an earlier one,
//! so the whole log is replayed whenever anything is added to it.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Observation, Op, Selector};
use super::dossier::Dossier;
use super::fact::{Aspect, Fact, Reading, Seen};
use super::holding::Home;
use super::ids::Meaning;
use super::log::Log;
use super::object::Name;
use super::view::View;
use crate::shape::{INGRESS, Item, Member, Value};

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
            readings.push(Reading { observation, seen: Seen::Gone, echo: false });
        }
    }
    timeline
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
    /// Unidentified members, each with the declared rule that was put back in its place.
    made_good: BTreeMap<Aspect, Aspect>,
    /// The calls that deleted the subject or its members, by id.
    ends: BTreeMap<String, &'a Observation>,
}

impl<'a, 'v> Replay<'a, 'v> {
    fn new(subject: &'v Name, dossier: &'v Dossier, view: &'v View<'v>) -> Self {
        let (mut declared, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for (id, meaning) in &dossier.ids {
            if let Meaning::Held(aspect) = meaning {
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
        for (fact, claim) in dossier.baselines().filter(|(fact, _)| fact.subject == *subject) {
            if let Some(id) = claim.expected.id() {
                declared.retain(|_, seen| seen.id() != Some(id));
                ids.insert(id.into(), fact.aspect.clone());
            }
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
            self.read(at, Aspect::member(set, &member.item), Seen::member(member));
        }
    }

    fn add(&mut self, at: &'a Observation, set: &str, member: &Member) {
        let aspect = Aspect::member(set, &member.item);
        let was_bound = self.declared.get(&aspect).and_then(Seen::id).is_some();
        let anew = was_bound && !at.call.actor.is_terraform() && self.now(&aspect) == Seen::Absent;
        let id = member.id.clone().or(anew.then(|| ANOTHER_ID.into()));
        if let Some(id) = &member.id {
            self.ids.insert(id.clone(), aspect.clone());
        }
        // A state that has seen the rule go no longer declares it, though the code still does.
        if !self.mend(at, &aspect) || self.declared.contains_key(&aspect) {
            self.read(at, aspect, Seen::Present { value: member.value.clone(), id });
        }
    }

    /// A group cannot hold a rule twice. So if a declared rule that nobody was seen to remove can
    /// be added, it is the one that a call by an unknown id took away. Returns whether it is.
    fn mend(&mut self, at: &'a Observation, added: &Aspect) -> bool {
        let was_removed = self.was_removed(added);
        let unidentified = self.readings.keys().map(|fact| &fact.aspect).filter(|it| {
            matches!(it, Aspect::Unidentified(_))
                && !self.made_good.contains_key(it)
                && self.suspects(it).contains(added)
        });
        let outstanding = |aspect: &Aspect| match self.now(aspect) {
            Seen::Hidden if !was_removed => Some((0, aspect.clone())),
            Seen::Became(_) if !was_removed => Some((1, aspect.clone())),
            // Terraform puts a description back by removing the rule and adding it again.
            Seen::Described(_) => Some((2, aspect.clone())),
            _ => None,
        };
        let Some((_, aspect)) = unidentified.filter_map(outstanding).min() else { return false };
        if !matches!(self.now(&aspect), Seen::Became(_)) {
            self.read(at, aspect.clone(), Seen::Absent);
        }
        self.made_good.insert(aspect, added.clone());
        true
    }

    fn edit(&mut self, at: &'a Observation, id: &str, member: &Member) {
        let member = member.clone().with_id(Some(id.into()));
        self.rejoin(at, id);
        let place = self.ids.get(id).cloned().unwrap_or_else(|| Aspect::Unidentified(id.into()));
        let new = match &place {
            Aspect::Member(_, item) if *item == member.item => place,
            Aspect::Member(..) if self.declared.get(&place).and_then(Seen::id) == Some(id) => {
                return self.read(at, place, Seen::Became(member));
            }
            // Nothing follows this member by its id, so to Terraform one went and another came.
            Aspect::Member(set, _) => {
                self.take_away(at, place.clone());
                Aspect::member(set, &member.item)
            }
            _ => {
                // A group cannot hold a rule twice, so an edit that results in a declared rule is one of it.
                let same =
                    |it: &Aspect| matches!(it, Aspect::Member(_, item) if *item == member.item);
                let Some(declared) = self.suspects(&place).iter().find(|it| same(it)).cloned()
                else {
                    self.ids.insert(id.into(), place.clone());
                    return self.read(at, place, Seen::Became(member));
                };
                if self.was_removed(&declared) || self.in_doubt(at, &place) {
                    // It may only stand in for that one, and whichever it was before is missing.
                    self.read(at, place.clone(), Seen::Hidden);
                } else if self.readings.contains_key(&self.fact(place.clone())) {
                    self.read(at, place.clone(), Seen::Absent);
                }
                if !self.declared.contains_key(&declared) {
                    self.ids.insert(id.into(), declared.clone());
                    self.made_good.insert(place, declared);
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
            Seen::Absent if self.was_removed(&aspect) => Seen::value(value),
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
        which.id.iter().for_each(|id| self.rejoin(at, id));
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
                let in_set = |it: &Aspect| it.set() == Some(set);
                let mended =
                    self.made_good.contains_key(&aspect) || edited && at.call.actor.is_terraform();
                let lost = listed || !mended && self.suspects(&aspect).iter().any(in_set);
                self.read(at, aspect, if lost { Seen::Hidden } else { Seen::Absent });
            }
            _ if listed && before == Seen::Absent => {
                self.read(at, Aspect::Unidentified(id.unwrap_or_default().into()), Seen::Hidden);
            }
            _ => self.take_away(at, aspect),
        }
    }

    /// Taking away a rule that was put back, and that the state has dropped, undoes the mending.
    fn take_away(&mut self, at: &'a Observation, aspect: Aspect) {
        let mended =
            self.made_good.iter().find(|(_, rule)| **rule == aspect).map(|(it, _)| it.clone());
        match mended.filter(|_| !self.declared.contains_key(&aspect)) {
            Some(unidentified) => {
                self.made_good.remove(&unidentified);
                if self.now(&unidentified) == Seen::Absent {
                    self.read(at, unidentified, Seen::Hidden);
                }
            }
            None => self.read(at, aspect, Seen::Absent),
        }
    }

    /// A member that a resource holds by id counts under that resource's fact from its first change
    /// on, whatever it was when it was added.
    fn rejoin(&mut self, at: &'a Observation, id: &str) {
        let bound = self
            .declared
            .iter()
            .find(|(_, seen)| matches!(seen, Seen::Present { .. }) && seen.id() == Some(id));
        let Some(bound) = bound.map(|(aspect, _)| aspect.clone()) else { return };
        if let Some(first) = self.ids.insert(id.into(), bound.clone()).filter(|it| *it != bound) {
            self.take_away(at, first);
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
            edited_into(item).or(Some(Aspect::member(set, &item)))
        };
        by_id.or_else(by_item).or_else(|| which.id.clone().map(Aspect::Unidentified))
    }

    /// The declared rules that an unidentified member may have been.
    fn suspects(&self, aspect: &Aspect) -> &'v [Aspect] {
        let Aspect::Unidentified(id) = aspect else { return &[] };
        if let Some(Meaning::OneOf(suspects)) = self.dossier.ids.get(id) { suspects } else { &[] }
    }

    /// Whether an earlier call by another unknown id may have taken a declared rule away.
    fn in_doubt(&self, at: &Observation, besides: &Aspect) -> bool {
        self.readings.iter().any(|(Fact { aspect, .. }, readings)| {
            let unsettled = |it: &Reading| {
                matches!(it.seen, Seen::Hidden | Seen::Became(_)) && it.call().id != at.call.id
            };
            matches!(aspect, Aspect::Unidentified(_))
                && aspect != besides
                && !self.made_good.contains_key(aspect)
                && readings.last().is_some_and(unsettled)
        })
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
        // The state knows an edited rule only by its content, so that fact is followed too.
        if matches!(aspect, Aspect::Unidentified(_)) {
            let sets = self.suspects(&aspect).iter().filter_map(Aspect::set);
            let set = sets.max_by_key(|set| *set == INGRESS).unwrap_or(INGRESS);
            if let Seen::Became(old) = self.now(&aspect) {
                let moved_on = !matches!(&seen, Seen::Became(new) if new.item == old.item);
                moved_on
                    .then(|| self.read(observation, Aspect::member(set, &old.item), Seen::Absent));
            }
            if let Seen::Became(new) = &seen {
                let echo = Reading { observation, seen: Seen::member(new), echo: true };
                self.readings
                    .entry(self.fact(Aspect::member(set, &new.item)))
                    .or_default()
                    .push(echo);
            }
        }
        self.readings.entry(self.fact(aspect)).or_default().push(Reading {
            observation,
            seen,
            echo: false,
        });
    }

    fn fact(&self, aspect: Aspect) -> Fact {
        Fact { subject: self.subject.clone(), aspect }
    }
}
