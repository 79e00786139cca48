//! Replays the calls on a set's members.

use std::collections::BTreeSet;

use super::Replay;
use crate::model::{ANOTHER_ID, Aspect, Item, Member, Observation, Seen, Selector, Value};

impl<'a> Replay<'a, '_> {
    pub(super) fn replace(&mut self, at: &'a Observation, set: &str, members: &[Member]) {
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

    pub(super) fn add(&mut self, at: &'a Observation, set: &str, member: &Member) {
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

    pub(super) fn edit(&mut self, at: &'a Observation, id: &str, member: &Member) {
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
            _ => match self.identify(at, id, &member) {
                Some(declared) => declared,
                None => return,
            },
        };
        self.ids.insert(id.into(), new.clone());
        self.read(at, new, Seen::member(&member));
    }

    pub(super) fn describe(
        &mut self,
        at: &'a Observation,
        set: &str,
        which: &Selector,
        value: &Value,
    ) {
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

    pub(super) fn remove(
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
            edited_into(item).or(Some(Aspect::member(set, item)))
        };
        by_id.or_else(by_item).or_else(|| which.id.clone().map(Aspect::Unidentified))
    }
}
