//! Replays an object's log in time order into readings of its facts.
//!
//! Calls name members by content or by id, and one call's meaning can depend on an earlier one,
//! so the whole log is replayed whenever anything is added to it.

mod members;
mod unidentified;

use std::collections::{BTreeMap, BTreeSet};

use super::view::View;
use crate::ledger::{LedgerEntry, Log, RuleIdentity};
use crate::model::{
    DeclaredAs, Observation, ObservedValue, Op, Property, PropertyPath, PropertyValue, ResourceId,
    Value,
};

/// Each fact's readings, oldest first.
pub type Timeline<'a> = BTreeMap<Property, Vec<ObservedValue<'a>>>;

pub fn build<'a>(log: &'a Log, entry: &LedgerEntry, view: &View) -> Timeline<'a> {
    let observations = log.in_order();
    let subjects: BTreeSet<_> = observations.iter().map(|it| &it.change.subject).collect();
    let mut timeline = Timeline::new();
    let mut ends = BTreeMap::new();
    for subject in subjects {
        let mut replay = Replay::new(subject, entry, view);
        let ours = observations.iter().filter(|it| it.change.subject == *subject);
        ours.for_each(|observation| replay.apply(observation));
        timeline.append(&mut replay.observed_values);
        ends.append(&mut replay.ends);
    }
    for (property, observed_values) in &mut timeline {
        let own =
            ends.get(&property.subject.id).filter(|_| property.path != PropertyPath::Existence);
        let parent =
            ends.get(&entry.object.name.id).filter(|_| property.subject != entry.object.name);
        if let Some(&observation) = own.or(parent) {
            observed_values.retain(|observed| observed.call().time <= observation.call.time);
            observed_values.push(ObservedValue {
                observation,
                actual: PropertyValue::Gone,
                echo: false,
            });
        }
    }
    timeline
}

/// The replay of one subject's observations.
struct Replay<'a, 'v> {
    subject: &'v ResourceId,
    entry: &'v LedgerEntry,
    view: &'v View<'v>,
    observed_values: Timeline<'a>,
    /// What is expected before the first call.
    declared: BTreeMap<PropertyPath, PropertyValue>,
    /// The fact that each member's id counts under.
    ids: BTreeMap<String, PropertyPath>,
    /// Unidentified members, each with the declared rule that was put back in its place.
    made_good: BTreeMap<PropertyPath, PropertyPath>,
    /// The calls that deleted the subject or its members, by id.
    ends: BTreeMap<String, &'a Observation>,
}

impl<'a, 'v> Replay<'a, 'v> {
    fn new(subject: &'v ResourceId, entry: &'v LedgerEntry, view: &'v View<'v>) -> Self {
        let (mut declared, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for (id, identity) in &entry.ids {
            if let RuleIdentity::Known(path) = identity {
                ids.insert(id.clone(), path.clone());
            }
        }
        for (_, set, held) in view.declared(subject) {
            let path = PropertyPath::member(set.name, &held.member.item);
            // Other resources find their rule by content, and take on whatever id it has now.
            if matches!(set.declared_as, DeclaredAs::Bound { .. }) {
                ids.extend(held.member.id.clone().map(|id| (id, path.clone())));
                declared.insert(path, PropertyValue::member(&held.member));
            } else {
                declared
                    .entry(path)
                    .or_insert_with(|| PropertyValue::value(held.member.value.clone()));
            }
        }
        // What was expected before the state took on a change comes before what it holds now.
        for (property, expectation) in
            entry.baselines().filter(|(property, _)| property.subject == *subject)
        {
            if let Some(id) = expectation.expected.id() {
                declared.retain(|_, actual| actual.id() != Some(id));
                ids.insert(id.into(), property.path.clone());
            }
            declared.insert(property.path.clone(), expectation.expected.clone());
        }
        let (observed_values, made_good, ends) = Default::default();
        Self { subject, entry, view, observed_values, declared, ids, made_good, ends }
    }

    fn apply(&mut self, at: &'a Observation) {
        match &at.change.op {
            Op::Create => self.create(at),
            Op::Ensure if self.is_deleted() => self.create(at),
            Op::Ensure | Op::Restore => {
                self.ends.remove(&self.subject.id);
                self.read(at, PropertyPath::Existence, PropertyValue::value(Value::default()));
            }
            Op::Delete => self.delete(at),
            Op::Alias { .. } => {}
            Op::Set { attribute, value } | Op::Unset { attribute, value } => {
                self.read(
                    at,
                    PropertyPath::Value(attribute.clone()),
                    PropertyValue::value(value.clone()),
                );
            }
            Op::Touch { attribute } => {
                let call = || PropertyPath::Call(at.call.event.clone());
                self.read(
                    at,
                    attribute.clone().map_or_else(call, PropertyPath::Value),
                    PropertyValue::Hidden,
                );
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
        let is_kept = |it: &ObservedValue| it.call().time == at.call.time;
        for (property, observed_values) in &mut self.observed_values {
            // Who deleted the old object is still worth knowing.
            observed_values
                .retain(|it| is_kept(it) || is_anew && property.path == PropertyPath::Existence);
        }
        self.observed_values.retain(|_, observed_values| !observed_values.is_empty());
        self.ends.clear();
        self.read(at, PropertyPath::Existence, PropertyValue::value(Value::default()));
        // The name is back, and nothing says that the rest is as it was.
        if is_anew {
            self.read(at, PropertyPath::Call(at.call.event.clone()), PropertyValue::Hidden);
        }
    }

    fn delete(&mut self, at: &'a Observation) {
        let earlier =
            self.observed_values.entry(self.property(PropertyPath::Existence)).or_default();
        let is_tie = |it: &ObservedValue| {
            it.actual != PropertyValue::Absent && it.call().time == at.call.time
        };
        // Terraform can replace an object within a second, but an id is never used twice.
        if !(self.subject.is_reusable() && earlier.iter().any(is_tie)) {
            earlier.retain(|it| !is_tie(it));
            self.ends.entry(self.subject.id.clone()).or_insert(at);
        }
        self.read(at, PropertyPath::Existence, PropertyValue::Absent);
    }

    fn is_deleted(&self) -> bool {
        self.ends.contains_key(&self.subject.id)
    }

    fn was_removed(&self, path: &PropertyPath) -> bool {
        self.observed_values.contains_key(&self.property(path.clone()))
            && self.now(path) == PropertyValue::Absent
    }

    fn now(&self, path: &PropertyPath) -> PropertyValue {
        let read = self
            .observed_values
            .get(&self.property(path.clone()))
            .and_then(|observed_values| observed_values.last());
        read.map(|observed| &observed.actual)
            .or(self.declared.get(path))
            .cloned()
            .unwrap_or(PropertyValue::Absent)
    }

    fn read(&mut self, observation: &'a Observation, path: PropertyPath, actual: PropertyValue) {
        self.echo(observation, &path, &actual);
        self.push(path, ObservedValue { observation, actual, echo: false });
    }

    fn push(&mut self, path: PropertyPath, observed: ObservedValue<'a>) {
        self.observed_values.entry(self.property(path)).or_default().push(observed);
    }

    fn property(&self, path: PropertyPath) -> Property {
        Property { subject: self.subject.clone(), path }
    }
}
