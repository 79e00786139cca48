//! Replays the calls on a set's members.

use std::collections::BTreeSet;

use super::Replay;
use crate::model::{
    ANOTHER_ID, Item, Member, Observation, PropertyPath, PropertyValue, Selector, Value,
};

impl<'a> Replay<'a, '_> {
    pub(super) fn replace(&mut self, at: &'a Observation, set: &str, members: &[Member]) {
        let known =
            self.declared.keys().chain(self.observed_values.keys().map(|property| &property.path));
        let left_out = |path: &&PropertyPath| match path {
            PropertyPath::Member(name, item) => {
                name == set && members.iter().all(|it| it.item != *item)
            }
            // Now that all members are known, an earlier write that hid them no longer matters.
            PropertyPath::Value(name) => name == set,
            _ => false,
        };
        for path in known.filter(left_out).cloned().collect::<BTreeSet<_>>() {
            self.read(at, path, PropertyValue::Absent);
        }
        for member in members {
            self.read(at, PropertyPath::member(set, &member.item), PropertyValue::member(member));
        }
    }

    pub(super) fn add(&mut self, at: &'a Observation, set: &str, member: &Member) {
        let path = PropertyPath::member(set, &member.item);
        let was_bound = self.declared.get(&path).and_then(PropertyValue::id).is_some();
        let anew =
            was_bound && !at.call.actor.is_terraform() && self.now(&path) == PropertyValue::Absent;
        let id = member.id.clone().or(anew.then(|| ANOTHER_ID.into()));
        if let Some(id) = &member.id {
            self.ids.insert(id.clone(), path.clone());
        }
        // A state that has seen the rule go no longer declares it, though the code still does.
        if !self.mend(at, &path) || self.declared.contains_key(&path) {
            self.read(at, path, PropertyValue::Present { value: member.value.clone(), id });
        }
    }

    pub(super) fn edit(&mut self, at: &'a Observation, id: &str, member: &Member) {
        let member = member.clone().with_id(Some(id.into()));
        self.rejoin(at, id);
        let place =
            self.ids.get(id).cloned().unwrap_or_else(|| PropertyPath::Unidentified(id.into()));
        let new = match &place {
            PropertyPath::Member(_, item) if *item == member.item => place,
            PropertyPath::Member(..)
                if self.declared.get(&place).and_then(PropertyValue::id) == Some(id) =>
            {
                return self.read(at, place, PropertyValue::Became(member));
            }
            // Nothing follows this member by its id, so to Terraform one went and another came.
            PropertyPath::Member(set, _) => {
                self.take_away(at, place.clone());
                PropertyPath::member(set, &member.item)
            }
            _ => match self.identify(at, id, &member) {
                Some(declared) => declared,
                None => return,
            },
        };
        self.ids.insert(id.into(), new.clone());
        self.read(at, new, PropertyValue::member(&member));
    }

    pub(super) fn describe(
        &mut self,
        at: &'a Observation,
        set: &str,
        which: &Selector,
        value: &Value,
    ) {
        let Some(path) = self.select(set, which) else { return };
        let value = value.clone();
        let actual = match self.now(&path) {
            PropertyValue::Present { id, .. } => PropertyValue::Present { value, id },
            PropertyValue::Became(member) => PropertyValue::Became(Member { value, ..member }),
            // The member was removed within this second, so the order cannot be told.
            PropertyValue::Absent if self.was_removed(&path) => PropertyValue::value(value),
            _ => PropertyValue::Described(value),
        };
        self.read(at, path, actual);
    }

    pub(super) fn remove(
        &mut self,
        at: &'a Observation,
        set: &str,
        which: &Selector,
        only_if: Option<&Value>,
    ) {
        which.id.iter().for_each(|id| self.rejoin(at, id));
        let Some(path) = self.select(set, which) else { return };
        let before = self.now(&path);
        if matches!((&before, only_if), (PropertyValue::Present { value, .. }, Some(wanted)) if value != wanted)
        {
            return;
        }
        let id = which.id.as_deref().or(before.id());
        self.ends.extend(id.map(|id| (id.to_owned(), at)));
        let listed =
            id.is_some_and(|id| !self.ids.contains_key(id) && self.view.lists(self.subject, id));
        match &path {
            PropertyPath::Unidentified(_) => {
                let edited = matches!(before, PropertyValue::Became(_));
                let in_set = |it: &PropertyPath| it.set() == Some(set);
                let mended =
                    self.made_good.contains_key(&path) || edited && at.call.actor.is_terraform();
                let lost = listed || !mended && self.suspects(&path).iter().any(in_set);
                self.read(
                    at,
                    path,
                    if lost { PropertyValue::Hidden } else { PropertyValue::Absent },
                );
            }
            _ if listed && before == PropertyValue::Absent => {
                self.read(
                    at,
                    PropertyPath::Unidentified(id.unwrap_or_default().into()),
                    PropertyValue::Hidden,
                );
            }
            _ => self.take_away(at, path),
        }
    }

    /// A member that a resource holds by id counts under that resource's fact from its first change
    /// on, whatever it was when it was added.
    fn rejoin(&mut self, at: &'a Observation, id: &str) {
        let bound = self.declared.iter().find(|(_, actual)| {
            matches!(actual, PropertyValue::Present { .. }) && actual.id() == Some(id)
        });
        let Some(bound) = bound.map(|(path, _)| path.clone()) else { return };
        if let Some(first) = self.ids.insert(id.into(), bound.clone()).filter(|it| *it != bound) {
            self.take_away(at, first);
        }
    }

    /// The fact that a call means. An edited member still counts under the fact it started as.
    fn select(&self, set: &str, which: &Selector) -> Option<PropertyPath> {
        let edited_into = |item: &Item| {
            let is_it = |path: &&PropertyPath| match path {
                PropertyPath::Member(name, _) if name != set => false,
                _ => {
                    matches!(self.now(path), PropertyValue::Became(member) if member.item == *item)
                }
            };
            self.ids.values().find(is_it).cloned()
        };
        let by_id = which.id.as_ref().and_then(|id| self.ids.get(id)).cloned();
        let by_item = || {
            let item = which.item.as_ref()?;
            edited_into(item).or(Some(PropertyPath::member(set, item)))
        };
        by_id.or_else(by_item).or_else(|| which.id.clone().map(PropertyPath::Unidentified))
    }
}
