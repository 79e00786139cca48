//! Works out what can be known of a rule that a call names by an id which nothing explains. That
//! is how the console edits inline rules, whose ids no state holds.

use super::Replay;
use crate::ledger::RuleIdentity;
use crate::model::{Aspect, Fact, INGRESS, Member, Observation, Reading, Seen};

impl<'a, 'v> Replay<'a, 'v> {
    /// Reads an edit by an unknown id. A group cannot hold a rule twice, so an edit that results in
    /// a declared rule is an edit of that rule, which is returned if the state still has it.
    pub(super) fn identify(
        &mut self,
        at: &'a Observation,
        id: &str,
        member: &Member,
    ) -> Option<Aspect> {
        let unidentified = Aspect::Unidentified(id.into());
        let same = |it: &&Aspect| matches!(it, Aspect::Member(_, item) if *item == member.item);
        let declared = self.suspects(&unidentified).iter().find(same).cloned();
        self.ids.insert(id.into(), declared.as_ref().unwrap_or(&unidentified).clone());
        let Some(declared) = declared else {
            self.read(at, unidentified, Seen::Became(member.clone()));
            return None;
        };
        if self.was_removed(&declared) || self.in_doubt(at, &unidentified) {
            // It may only stand in for that one, and whichever it was before is missing.
            self.read(at, unidentified.clone(), Seen::Hidden);
        } else if self.readings.contains_key(&self.fact(unidentified.clone())) {
            self.read(at, unidentified.clone(), Seen::Absent);
        }
        if self.declared.contains_key(&declared) {
            return Some(declared);
        }
        self.made_good.insert(unidentified, declared);
        None
    }

    /// The state knows an edited rule only by its content, so that fact is followed too.
    pub(super) fn echo(&mut self, observation: &'a Observation, aspect: &Aspect, seen: &Seen) {
        if !matches!(aspect, Aspect::Unidentified(_)) {
            return;
        }
        let sets = self.suspects(aspect).iter().filter_map(Aspect::set);
        let set = sets.max_by_key(|set| *set == INGRESS).unwrap_or(INGRESS);
        if let Seen::Became(old) = self.now(aspect)
            && !matches!(seen, Seen::Became(new) if new.item == old.item)
        {
            self.read(observation, Aspect::member(set, &old.item), Seen::Absent);
        }
        if let Seen::Became(new) = seen {
            let echo = Reading { observation, seen: Seen::member(new), echo: true };
            self.push(Aspect::member(set, &new.item), echo);
        }
    }

    /// A group cannot hold a rule twice. So if a declared rule that nobody was seen to remove can
    /// be added, it is the one that a call by an unknown id took away. Returns whether it is.
    pub(super) fn mend(&mut self, at: &'a Observation, added: &Aspect) -> bool {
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

    /// Taking away a rule that was put back, and that the state has dropped, undoes the mending.
    pub(super) fn take_away(&mut self, at: &'a Observation, aspect: Aspect) {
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

    /// The declared rules that an unidentified member may have been.
    pub(super) fn suspects(&self, aspect: &Aspect) -> &'v [Aspect] {
        let Aspect::Unidentified(id) = aspect else { return &[] };
        if let Some(RuleIdentity::OneOf(suspects)) = self.entry.ids.get(id) {
            suspects
        } else {
            &[]
        }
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
}
