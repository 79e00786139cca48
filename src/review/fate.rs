//! Works out from a plan's values what its apply does to one finding.

use super::opinion::{Opinion, Sought};
use super::stack::Stack;
use super::why::{Fate, Why};
use crate::ledger::FindingDetails;
use crate::model::{Declaration, Kind, PropertyPath, PropertyValue, Role, Verdict};
use crate::terraform::plan::{Action, Change, Scope};

/// One finding, and what the stack holds of its subject.
pub(super) struct Trial<'a> {
    pub stack: &'a Stack<'a>,
    pub details: &'a FindingDetails<'a>,
    pub stored: Vec<&'a Declaration>,
    pub before: Vec<&'a Declaration>,
    pub after: Vec<&'a Declaration>,
    /// The resource that the finding names is in this stack, or was.
    pub is_ours: bool,
}

impl Stack<'_> {
    /// Nothing, if the finding is about some other stack.
    pub fn fate(&self, details: &FindingDetails) -> Option<Why> {
        let subject = details.entry.object.sibling(details.property.subject.clone());
        let [stored, before, after] = [&self.stored, &self.before, &self.after]
            .map(|index| index.declarations_of(&subject).collect());
        let is_ours = self.is_the_owner(details, &subject);
        let trial = Trial { stack: self, details, stored, before, after, is_ours };
        let actual = details.actual.unwrap_or(&PropertyValue::Hidden);
        let sought = Sought::new(details.property, actual, &self.plan.secrets);
        let why = match &sought {
            _ if !trial.concerns_the_stack(sought.as_ref()) => return None,
            _ if self.plan.scope == Scope::RefreshOnly => Why::RefreshOnly,
            _ if details.property.path == PropertyPath::Existence => trial.existence(actual),
            Some(sought) => trial.value(sought),
            None => trial.hidden(),
        };
        Some(why)
    }
}

impl<'a> Trial<'a> {
    /// Having a rule in another stack's group does not make that group's tags this stack's matter.
    fn concerns_the_stack(&self, sought: Option<&Sought>) -> bool {
        let concerns = |it: &&Declaration| match (&self.details.property.path, sought) {
            _ if it.role != Role::Separate => true,
            (PropertyPath::Existence, _) => true,
            (PropertyPath::Value(name), _) => it.declares(name),
            (_, Some(sought)) => it.sets.iter().any(|set| sought.is_about(set)),
            (_, None) => false,
        };
        // A refresh drops a deleted resource from the state, and a new one has no id yet.
        let is_lost = self.details.finding.kind == Kind::Deleted
            && (self.is_ours || self.is_created_by_name());
        is_lost || self.stored.iter().chain(&self.before).chain(&self.after).any(concerns)
    }

    fn is_created_by_name(&self) -> bool {
        let subject = &self.details.property.subject;
        let object = &self.details.entry.object;
        let is_near = |it: &Declaration| it.account.is_some() && it.is_in_scope_of(object);
        self.owners_change().is_some_and(|Change { change, .. }| {
            let mut values = change.after.as_object().into_iter().flatten();
            subject.is_reusable()
                && change.before.is_null()
                && values.any(|(_, value)| *value == subject.id)
                && super::stack::declarations(&self.stack.before).any(is_near)
        })
    }

    /// The change at the finding's address. That alone does not make it the same resource.
    pub(super) fn owners_change(&self) -> Option<&'a Change> {
        self.stack.changes.get(&self.details.expectation?.owner.address).copied()
    }

    fn existence(&self, actual: &PropertyValue) -> Why {
        let whole =
            |all: &[&'a Declaration]| all.iter().find(|it| it.role == Role::Primary).copied();
        let change = |declaration: Option<&Declaration>| self.stack.change(declaration?);
        let (before, after) = (whole(&self.before), whole(&self.after));
        if *actual != PropertyValue::Absent {
            return match change(before) {
                Some(change) if change.imports() => Why::Imported,
                Some(_) => self.ending().unwrap_or(Why::Asked),
                None => Why::Unplanned,
            };
        }
        let own = self.owners_change().filter(|_| self.is_ours || self.is_created_by_name());
        match change(after).or(own) {
            Some(change) if change.does(Action::Create) => Why::Recreated,
            Some(_) if before.is_some() => Why::Unseen,
            _ if self.is_dropped() => Why::Dropped,
            _ => Why::Unplanned,
        }
    }

    /// Whether the subject itself is destroyed, and its drift with it.
    pub(super) fn ending(&self) -> Option<Why> {
        let principals = self.before.iter().filter(|it| it.role != Role::Separate);
        let change =
            principals.filter_map(|it| self.stack.change(it)).find(|it| it.does(Action::Delete))?;
        Some(if change.does(Action::Create) { Why::Replaced } else { Why::Destroyed })
    }

    /// Whether the finding's resource is gone from the code as well as from the cloud.
    pub(super) fn is_dropped(&self) -> bool {
        let plan = self.stack.plan;
        self.details.expectation.filter(|_| self.is_ours).is_some_and(|expectation| {
            plan.scope == Scope::Full
                && self.owners_change().is_none_or(|it| it.change.after.is_null())
                && (plan.is_complete || !plan.configuration.has(&expectation.owner.address))
        })
    }

    fn value(&self, sought: &Sought) -> Why {
        let (before, after) = (sought.opinions(&self.before), sought.opinions(&self.after));
        if let Some(ending) = self.ending() {
            let asks = |it: &Opinion| {
                self.stack
                    .change(it.declaration)
                    .is_some_and(|change| !change.is_unknown(it.argument))
                    && it.value.is_some()
                    && sought.is(&it.value)
            };
            return if ending == Why::Replaced && after.iter().any(asks) {
                Why::Asked
            } else {
                ending
            };
        }
        // What undoes a drift outweighs what would take it on.
        let acts = self.acts(sought, &before, &after);
        match acts.into_iter().min_by_key(|why| why.fate() != Fate::Reverted) {
            Some(why) => why,
            None => self.left_alone(sought, &before, &after),
        }
    }

    /// What each resource that the apply changes does to the fact.
    fn acts(&self, sought: &Sought, before: &[Opinion], after: &[Opinion]) -> Vec<Why> {
        let is_same =
            |one: &Opinion, other: &Opinion| one.declaration.owner.is(&other.declaration.owner);
        let act = |new: &Opinion| {
            let change = self.stack.change(new.declaration)?;
            let old = before.iter().find(|old| is_same(old, new));
            let is_created = change.does(Action::Create) && new.declared_as.is_separate();
            let is_unknown = change.is_unknown(new.argument);
            match old.is_some_and(|old| old.value == new.value) {
                true if is_unknown && self.details.finding.plan == Verdict::Reverts => {
                    Some(Why::Unknown)
                }
                true => None,
                _ if is_created && self.details.finding.kind == Kind::Deleted => {
                    Some(Why::Recreated)
                }
                _ if sought.is(&new.value) => {
                    let is_rule = sought.item.is_some_and(|item| item.rule().is_some());
                    Some(if is_created && is_rule { Why::Duplicate } else { Why::Asked })
                }
                _ if is_created && sought.value.is_none() => Some(Why::Recreated),
                _ => Some(if is_unknown { Why::Unknown } else { Why::Overwritten }),
            }
        };
        // Destroying an exclusive resource leaves the members, and a separate one takes its own.
        let given_up = before
            .iter()
            .filter(|old| {
                old.declared_as.is_separate() && !after.iter().any(|new| is_same(old, new))
            })
            .map(|_| if sought.value.is_some() { Why::Overwritten } else { Why::Dropped });
        after.iter().filter_map(act).chain(given_up).collect()
    }
}
