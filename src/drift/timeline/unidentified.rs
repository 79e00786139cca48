//! Works out what can be known of a rule that a call names by an id which nothing explains. That
//! is how the console edits inline rules, whose ids no state holds.

use super::Replay;
use crate::ledger::RuleIdentity;
use crate::model::{
    INGRESS, Member, Observation, ObservedValue, Property, PropertyPath, PropertyValue,
};

impl<'a, 'v> Replay<'a, 'v> {
    /// Reads an edit by an unknown id. A group cannot hold a rule twice, so an edit that results in
    /// a declared rule is an edit of that rule, which is returned if the state still has it.
    pub(super) fn identify(
        &mut self,
        at: &'a Observation,
        id: &str,
        member: &Member,
    ) -> Option<PropertyPath> {
        let unidentified = PropertyPath::Unidentified(id.into());
        let same = |it: &&PropertyPath| matches!(it, PropertyPath::Member(_, item) if *item == member.item);
        let declared = self.suspects(&unidentified).iter().find(same).cloned();
        self.ids.insert(id.into(), declared.as_ref().unwrap_or(&unidentified).clone());
        let Some(declared) = declared else {
            self.read(at, unidentified, PropertyValue::Became(member.clone()));
            return None;
        };
        if self.was_removed(&declared) || self.in_doubt(at, &unidentified) {
            // It may only stand in for that one, and whichever it was before is missing.
            self.read(at, unidentified.clone(), PropertyValue::Hidden);
        } else if self.observed_values.contains_key(&self.property(unidentified.clone())) {
            self.read(at, unidentified.clone(), PropertyValue::Absent);
        }
        if self.declared.contains_key(&declared) {
            return Some(declared);
        }
        self.made_good.insert(unidentified, declared);
        None
    }

    /// The state knows an edited rule only by its content, so that fact is followed too.
    pub(super) fn echo(
        &mut self,
        observation: &'a Observation,
        path: &PropertyPath,
        actual: &PropertyValue,
    ) {
        if !matches!(path, PropertyPath::Unidentified(_)) {
            return;
        }
        let sets = self.suspects(path).iter().filter_map(PropertyPath::set);
        let set = sets.max_by_key(|set| *set == INGRESS).unwrap_or(INGRESS);
        if let PropertyValue::Became(old) = self.now(path)
            && !matches!(actual, PropertyValue::Became(new) if new.item == old.item)
        {
            self.read(observation, PropertyPath::member(set, &old.item), PropertyValue::Absent);
        }
        if let PropertyValue::Became(new) = actual {
            let echo =
                ObservedValue { observation, actual: PropertyValue::member(new), echo: true };
            self.push(PropertyPath::member(set, &new.item), echo);
        }
    }

    /// A group cannot hold a rule twice. So if a declared rule that nobody was seen to remove can
    /// be added, it is the one that a call by an unknown id took away. Returns whether it is.
    pub(super) fn mend(&mut self, at: &'a Observation, added: &PropertyPath) -> bool {
        let was_removed = self.was_removed(added);
        let unidentified =
            self.observed_values.keys().map(|property| &property.path).filter(|it| {
                matches!(it, PropertyPath::Unidentified(_))
                    && !self.made_good.contains_key(it)
                    && self.suspects(it).contains(added)
            });
        let outstanding = |path: &PropertyPath| match self.now(path) {
            PropertyValue::Hidden if !was_removed => Some((0, path.clone())),
            PropertyValue::Became(_) if !was_removed => Some((1, path.clone())),
            // Terraform puts a description back by removing the rule and adding it again.
            PropertyValue::Described(_) => Some((2, path.clone())),
            _ => None,
        };
        let Some((_, path)) = unidentified.filter_map(outstanding).min() else { return false };
        if !matches!(self.now(&path), PropertyValue::Became(_)) {
            self.read(at, path.clone(), PropertyValue::Absent);
        }
        self.made_good.insert(path, added.clone());
        true
    }

    /// Taking away a rule that was put back, and that the state has dropped, undoes the mending.
    pub(super) fn take_away(&mut self, at: &'a Observation, path: PropertyPath) {
        let mended =
            self.made_good.iter().find(|(_, rule)| **rule == path).map(|(it, _)| it.clone());
        match mended.filter(|_| !self.declared.contains_key(&path)) {
            Some(unidentified) => {
                self.made_good.remove(&unidentified);
                if self.now(&unidentified) == PropertyValue::Absent {
                    self.read(at, unidentified, PropertyValue::Hidden);
                }
            }
            None => self.read(at, path, PropertyValue::Absent),
        }
    }

    /// The declared rules that an unidentified member may have been.
    pub(super) fn suspects(&self, path: &PropertyPath) -> &'v [PropertyPath] {
        let PropertyPath::Unidentified(id) = path else { return &[] };
        if let Some(RuleIdentity::OneOf(suspects)) = self.entry.ids.get(id) {
            suspects
        } else {
            &[]
        }
    }

    /// Whether an earlier call by another unknown id may have taken a declared rule away.
    fn in_doubt(&self, at: &Observation, besides: &PropertyPath) -> bool {
        self.observed_values.iter().any(|(Property { path, .. }, observed_values)| {
            let unsettled = |it: &ObservedValue| {
                matches!(it.actual, PropertyValue::Hidden | PropertyValue::Became(_))
                    && it.call().id != at.call.id
            };
            matches!(path, PropertyPath::Unidentified(_))
                && path != besides
                && !self.made_good.contains_key(path)
                && observed_values.last().is_some_and(unsettled)
        })
    }
}
