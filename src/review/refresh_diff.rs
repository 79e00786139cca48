//! Lists what a plan's refresh changed in each declaration. `new_drift` decides what to report.
//!
//! Comparing declarations, and not raw attributes, leaves out most of the noise in
//! `resource_drift`.

use super::new_drift::LIVE_READ_SOURCE;
use super::plan_index::{PlanIndex, declarations};
use crate::catalog::is_catalogued;
use crate::model::{
    Declaration, DeclaredAs, EGRESS, INGRESS, Item, Member, Op, PropertyPath, ResourceKey, Role,
    Selector, Set,
};
use crate::terraform::plan::{self, Action};

impl PlanIndex<'_> {
    /// The separate declarations that exist only after the refresh, with their sets emptied so that
    /// they can serve as the old side of a comparison. Example: an `aws_iam_policy_attachment`
    /// gains a declaration for each role that its policy was attached to by hand.
    pub(super) fn added_by_refresh(&self) -> Vec<Declaration> {
        let is_added = |new: &&Declaration| {
            new.role == Role::Separate
                && self.drift.contains_key(&new.owner.address)
                && !self.stored.declarations_of(&new.object()).any(|old| old.owner.is(&new.owner))
        };
        let mut added: Vec<_> = declarations(&self.before).filter(is_added).cloned().collect();
        for set in added.iter_mut().flat_map(|declaration| &mut declaration.sets) {
            set.members.clear();
        }
        added
    }

    /// What the refresh changed in `old`. `drift` is its resource's entry in `resource_drift`.
    pub(super) fn refresh_differences(
        &self,
        old: &Declaration,
        drift: &plan::Change,
    ) -> Vec<(PropertyPath, Op)> {
        let object = old.object();
        let new = self
            .before
            .declarations_of(&object)
            .find(|new| new.owner.is(&old.owner) && new.role == old.role);
        if new.is_none() && old.role != Role::Separate {
            // The deletion of a rule or a volume is reported on its parent.
            let is_deleted = drift.does(Action::Delete) && old.parent.is_none();
            return Vec::from_iter(is_deleted.then_some((PropertyPath::Existence, Op::Delete)));
        }

        let mut differences = setting_differences(old, new, drift);
        for old_set in &old.sets {
            let new_set = new.and_then(|new| new.sets.iter().find(|set| set.name == old_set.name));
            differences.extend(member_differences(old_set, new_set));
            if let Some(new_set) = new_set {
                differences.extend(self.exclusive_additions(&object, old_set, new_set));
            }
        }
        // Where a separate resource declares a property, the object's own attribute is a mirror.
        let separate: Vec<_> = [&self.stored, &self.before]
            .into_iter()
            .flat_map(|index| index.declarations_of(&object))
            .filter(|other| other.role == Role::Separate && old.role != Role::Separate)
            .collect();
        differences.retain(|(path, _)| !separate.iter().any(|other| declares(other, path)));

        // An attribute that driftwire does not compare counts only if the apply puts it back.
        let is_undone = |name: &str| {
            let change = self.change_to(old).filter(|change| change.differences().contains(name));
            change.is_some_and(|change| change.restores(name, drift))
        };
        let is_compared = |name: &str| {
            let arguments = old.settings.iter().map(|setting| setting.argument);
            let mut arguments = arguments.chain(old.sets.iter().map(|set| set.argument));
            is_catalogued(&drift.kind, name)
                || arguments.any(|argument| argument.split('.').next() == Some(name))
        };
        let has_other_drift =
            drift.differences().into_iter().any(|name| !is_compared(name) && is_undone(name));
        if has_other_drift && old.role == Role::Primary {
            let path = PropertyPath::Call(LIVE_READ_SOURCE.into());
            differences.push((path, Op::Touch { attribute: None }));
        }
        differences
    }

    /// The added members that appear only in an exclusive resource's list, such as the ARNs in
    /// `aws_iam_role_policy_attachments_exclusive`. Security group rules are left out, because a
    /// rule's id does not say what it allows.
    fn exclusive_additions(
        &self,
        object: &ResourceKey,
        old: &Set,
        new: &Set,
    ) -> Vec<(PropertyPath, Op)> {
        let (DeclaredAs::Exclusive { ids: old_ids }, DeclaredAs::Exclusive { ids: new_ids }) =
            (&old.declared_as, &new.declared_as)
        else {
            return Vec::new();
        };
        let is_declared = |member: &Member| {
            self.before
                .declarations_of(object)
                .flat_map(|declaration| &declaration.sets)
                .any(|set| set.name == old.name && has_member(set, &member.item))
        };
        new_ids
            .iter()
            .filter(|id| !old_ids.contains(id) && ![INGRESS, EGRESS].contains(&old.name))
            .map(|id| Member::keyed(id, ""))
            .filter(|member| !is_declared(member))
            .map(|member| {
                let path = PropertyPath::member(old.name, &member.item);
                (path, Op::Add { set: old.name.into(), member })
            })
            .collect()
    }
}

fn setting_differences(
    old: &Declaration,
    new: Option<&Declaration>,
    drift: &plan::Change,
) -> Vec<(PropertyPath, Op)> {
    let changed = drift.differences();
    let differences = old.settings.iter().filter_map(|setting| {
        let attribute = setting.attribute.to_owned();
        let refreshed =
            new.and_then(|new| new.settings.iter().find(|other| other.attribute == attribute));
        let op = match refreshed.map(|refreshed| refreshed.value.clone()) {
            _ if !changed.contains(setting.argument.split('.').next()?) => return None,
            None => Op::Unset { attribute, value: Default::default() },
            Some(None) => return Some(touch(&attribute)),
            Some(value) if value == setting.value => return None,
            Some(Some(value)) => Op::Set { attribute, value },
        };
        Some((PropertyPath::Value(setting.attribute.into()), op))
    });
    differences.collect()
}

fn member_differences(old: &Set, new: Option<&Set>) -> Vec<(PropertyPath, Op)> {
    let members =
        |set: &Set| set.members.iter().map(|declared| declared.member.clone()).collect::<Vec<_>>();
    let old_members = members(old);
    let new_members = new.map(members).unwrap_or_default();
    let path = |member: &Member| PropertyPath::member(old.name, &member.item);
    // A resource that tracks its one member by id was edited in place.
    if let (DeclaredAs::TrackedById { .. }, [original], [edited @ Member { id: Some(id), .. }]) =
        (&old.declared_as, &old_members[..], &new_members[..])
    {
        let edit = (path(original), Op::Edit { id: id.clone(), member: edited.clone() });
        return Vec::from_iter((original != edited).then_some(edit));
    }
    if new.is_none() && !old.declared_as.has_own_resource() {
        return Vec::new();
    }
    let is_unchanged = |member: &Member| {
        old_members.iter().any(|other| other.item == member.item && other.value == member.value)
    };
    let added = new_members
        .iter()
        .filter(|member| !is_unchanged(member))
        .map(|member| (path(member), Op::Add { set: old.name.into(), member: member.clone() }));
    let removed = old_members
        .iter()
        .filter(|member| new_members.iter().all(|other| other.item != member.item))
        .map(|member| (path(member), Selector::of(member.item.clone()).removal(old.name)));
    added.chain(removed).collect()
}

/// A change to an attribute, without its new value.
pub(super) fn touch(attribute: &str) -> (PropertyPath, Op) {
    (PropertyPath::Value(attribute.into()), Op::Touch { attribute: Some(attribute.into()) })
}

/// Whether a separate resource declares the attribute or member at `path`.
fn declares(separate: &Declaration, path: &PropertyPath) -> bool {
    match path {
        PropertyPath::Value(name) => separate.declares(name),
        PropertyPath::Member(name, item) => separate.sets.iter().any(|set| {
            set.name == name && set.declared_as.has_own_resource() && has_member(set, item)
        }),
        _ => false,
    }
}

fn has_member(set: &Set, item: &Item) -> bool {
    set.members.iter().any(|declared| declared.member.item == *item)
}
