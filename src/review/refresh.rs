//! Turns what a plan's refresh found into changes. Holdings are compared and not attributes, which
//! leaves out most of the noise in `resource_drift`.

use super::refreshed::LIVE_READ_SOURCE;
use super::stack::{Stack, declarations};
use crate::catalog::is_catalogued;
use crate::model::{
    Declaration, DeclaredAs, EGRESS, INGRESS, Item, Member, Op, PropertyPath, ResourceKey, Role,
    Selector, Set,
};
use crate::terraform::plan::{self, Action};

impl Stack<'_> {
    /// The pieces that the refresh gave a resource, each as it was before: empty. An
    /// `aws_iam_policy_attachment` gains one for each role that its policy was attached to.
    pub(super) fn gained(&self) -> Vec<Declaration> {
        let is_gained = |new: &&Declaration| {
            new.role == Role::Separate
                && self.drift.contains_key(&new.owner.address)
                && !self.stored.declarations_of(&new.object()).any(|old| old.owner.is(&new.owner))
        };
        let mut gained: Vec<_> = declarations(&self.before).filter(is_gained).cloned().collect();
        gained.iter_mut().flat_map(|it| &mut it.sets).for_each(|set| set.members.clear());
        gained
    }

    pub(super) fn differences(
        &self,
        old: &Declaration,
        drift: &plan::Change,
    ) -> Vec<(PropertyPath, Op)> {
        let object = old.object();
        let new = self
            .before
            .declarations_of(&object)
            .find(|it| it.owner.is(&old.owner) && it.role == old.role);
        if new.is_none() && old.role != Role::Separate {
            // A rule or a volume is told of by its parent.
            let is_deleted = drift.does(Action::Delete) && old.parent.is_none();
            return Vec::from_iter(is_deleted.then_some((PropertyPath::Existence, Op::Delete)));
        }
        // The parent's attributes only mirror what its pieces declare.
        let pieces =
            [&self.stored, &self.before].into_iter().flat_map(|it| it.declarations_of(&object));
        let pieces: Vec<_> =
            pieces.filter(|it| it.role == Role::Separate && old.role != Role::Separate).collect();
        let mut found = settings(old, new, drift);
        for set in &old.sets {
            let now = new.and_then(|it| it.sets.iter().find(|it| it.name == set.name));
            found.extend(members(set, now));
            found.extend(now.into_iter().flat_map(|now| self.named(&object, set, now)));
        }
        found.retain(|(path, _)| !pieces.iter().any(|piece| declares(piece, path)));

        let is_undone = |name: &str| {
            let change = self.change(old).filter(|it| it.differences().contains(name));
            change.is_some_and(|it| it.restores(name, drift))
        };
        let is_compared = |name: &str| {
            let arguments = old.settings.iter().map(|it| it.argument);
            let mut arguments = arguments.chain(old.sets.iter().map(|it| it.argument));
            is_catalogued(&drift.kind, name)
                || arguments.any(|it| it.split('.').next() == Some(name))
        };
        let others = drift.differences().into_iter().any(|it| !is_compared(it) && is_undone(it));
        if others && old.role == Role::Primary {
            found
                .push((PropertyPath::Call(LIVE_READ_SOURCE.into()), Op::Touch { attribute: None }));
        }
        found
    }

    /// The members that only an exclusive resource's list of names tells of. A rule's id says
    /// nothing of the rule.
    fn named(&self, object: &ResourceKey, old: &Set, new: &Set) -> Vec<(PropertyPath, Op)> {
        let (DeclaredAs::Exclusive { ids: was }, DeclaredAs::Exclusive { ids: is }) =
            (&old.declared_as, &new.declared_as)
        else {
            return Vec::new();
        };
        let is_held = |member: &Member| {
            let mut sets = self.before.declarations_of(object).flat_map(|it| &it.sets);
            sets.any(|set| set.name == old.name && holds(set, &member.item))
        };
        let names =
            is.iter().filter(|it| !was.contains(it) && ![INGRESS, EGRESS].contains(&old.name));
        let members = names.map(|name| Member::keyed(name, "")).filter(|it| !is_held(it));
        members
            .map(|member| {
                (
                    PropertyPath::member(old.name, &member.item),
                    Op::Add { set: old.name.into(), member },
                )
            })
            .collect()
    }
}

fn settings(
    old: &Declaration,
    new: Option<&Declaration>,
    drift: &plan::Change,
) -> Vec<(PropertyPath, Op)> {
    let changed = drift.differences();
    let settings = old.settings.iter().filter_map(|setting| {
        let attribute = setting.attribute.to_owned();
        let now = new.and_then(|it| it.settings.iter().find(|it| it.attribute == attribute));
        let op = match now.map(|it| it.value.clone()) {
            _ if !changed.contains(setting.argument.split('.').next()?) => return None,
            None => Op::Unset { attribute, value: Default::default() },
            Some(None) => return Some(touch(&attribute)),
            Some(value) if value == setting.value => return None,
            Some(Some(value)) => Op::Set { attribute, value },
        };
        Some((PropertyPath::Value(setting.attribute.into()), op))
    });
    settings.collect()
}

fn members(old: &Set, new: Option<&Set>) -> Vec<(PropertyPath, Op)> {
    let all = |set: &Set| set.members.iter().map(|held| held.member.clone()).collect::<Vec<_>>();
    let (was, is) = (all(old), new.map(all).unwrap_or_default());
    let path = |member: &Member| PropertyPath::member(old.name, &member.item);
    if let (DeclaredAs::Bound { .. }, [was], [is @ Member { id: Some(id), .. }]) =
        (&old.declared_as, &was[..], &is[..])
    {
        let edit = (path(was), Op::Edit { id: id.clone(), member: is.clone() });
        return Vec::from_iter((was != is).then_some(edit));
    } else if new.is_none() && !old.declared_as.is_separate() {
        return Vec::new();
    }
    let added = is
        .iter()
        .filter(|it| !was.iter().any(|old| (&old.item, &old.value) == (&it.item, &it.value)));
    let removed = was.iter().filter(|it| is.iter().all(|new| new.item != it.item));
    let added = added.map(|it| (path(it), Op::Add { set: old.name.into(), member: it.clone() }));
    let removed = removed.map(|it| (path(it), Selector::of(it.item.clone()).removal(old.name)));
    added.chain(removed).collect()
}

pub(super) fn touch(attribute: &str) -> (PropertyPath, Op) {
    (PropertyPath::Value(attribute.into()), Op::Touch { attribute: Some(attribute.into()) })
}

fn declares(piece: &Declaration, path: &PropertyPath) -> bool {
    match path {
        PropertyPath::Value(name) => piece.declares(name),
        PropertyPath::Member(name, item) => piece
            .sets
            .iter()
            .any(|set| set.name == name && set.declared_as.is_separate() && holds(set, item)),
        _ => false,
    }
}

fn holds(set: &Set, item: &Item) -> bool {
    set.members.iter().any(|held| held.member.item == *item)
}
