//! Replays an object's log in time order into readings of its facts.
//!
//! Calls name members by content or by id, and one call's meaning can depend on an earlier one,
//! so the whole log is replayed whenever anything is added to it.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Observation, Op, Selector};
use super::dossier::Dossier;
use super::fact::{Aspect, Fact, Reading, Seen};
use super::holding::{Held, Home, Set};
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

/// The declared members that the log names by id. A state forgets an id when it drops the member,
/// and the calls must go on meaning the same.
pub fn remember_ids(log: &Log, dossier: &mut Dossier, view: &View) {
    let observations = log.in_order();
    let named: BTreeSet<_> =
        observations.iter().filter_map(|it| it.change.op.member_id()).collect();
    dossier.member_ids.retain(|id, _| named.contains(id.as_str()));
    for (_, set, held) in view.declared(&dossier.object.name) {
        if let Some(id) =
            trusted_id(dossier, set, held).cloned().filter(|id| named.contains(id.as_str()))
        {
            dossier
                .member_ids
                .entry(id)
                .or_insert_with(|| Aspect::Member(set.name.into(), held.member.item.clone()));
        }
    }
}

/// A resource that finds its rule by content takes the id of whichever rule has that content, so
/// an id that it gains later says nothing of what that rule was before.
fn trusted_id<'h>(dossier: &Dossier, set: &Set, held: &'h Held) -> Option<&'h String> {
    let was_unidentified =
        |id: &String| dossier.suspects(&Aspect::Unidentified(id.clone())).is_some();
    held.member.id.as_ref().filter(|id| set.home != Home::Separate || !was_unidentified(id))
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
    /// Unidentified members, each with the declared rule that was put back in its place.
    made_good: BTreeMap<Aspect, Aspect>,
    /// The calls that deleted the subject or its members, by id.
    ends: BTreeMap<String, &'a Observation>,
}

impl<'a, 'v> Replay<'a, 'v> {
    fn new(subject: &'v Name, dossier: &'v Dossier, view: &'v View<'v>) -> Self {
        let (mut declared, mut ids) = (BTreeMap::new(), dossier.member_ids.clone());
        for (_, set, held) in view.declared(subject) {
            let aspect = Aspect::Member(set.name.into(), held.member.item.clone());
            ids.extend(trusted_id(dossier, set, held).map(|id| (id.clone(), aspect.clone())));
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
                if self.was_removed(&declared) {
                    // It stands in for that one, and whichever it was before is now missing.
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
                let in_set = |it: &Aspect| matches!(it, Aspect::Member(name, _) if name == set);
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
            edited_into(item).or(Some(Aspect::Member(set.into(), item.clone())))
        };
        by_id.or_else(by_item).or_else(|| which.id.clone().map(Aspect::Unidentified))
    }

    /// The declared rules that an unidentified member may have been.
    fn suspects(&self, aspect: &Aspect) -> Vec<Aspect> {
        self.dossier.suspects(aspect).cloned().unwrap_or_else(|| anonymous(self.view, self.subject))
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
        self.readings.entry(self.fact(aspect)).or_default().push(Reading { observation, seen });
    }

    fn fact(&self, aspect: Aspect) -> Fact {
        Fact { subject: self.subject.clone(), aspect }
    }
}
