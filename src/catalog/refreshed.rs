//! Compares a declaration with the same one after a refresh, by a plan or by the provider alone.

use crate::model::{Declaration, DeclaredAs, Item, Member, Op, PropertyPath, Selector, Set};

/// What differs in the settings and the members of the sets. `new` is `None` if a separate resource
/// is gone. A setting whose value is never compared gives a touch, whether or not it differs.
pub fn differences(old: &Declaration, new: Option<&Declaration>) -> Vec<(PropertyPath, Op)> {
    let mut differences = setting_differences(old, new);
    for old_set in &old.sets {
        let new_set = new.and_then(|new| new.sets.iter().find(|set| set.name == old_set.name));
        differences.extend(member_differences(old_set, new_set));
    }
    differences
}

fn setting_differences(old: &Declaration, new: Option<&Declaration>) -> Vec<(PropertyPath, Op)> {
    let differences = old.settings.iter().filter_map(|setting| {
        let attribute = setting.attribute.to_owned();
        let refreshed =
            new.and_then(|new| new.settings.iter().find(|other| other.attribute == attribute));
        let op = match refreshed.map(|refreshed| refreshed.value.clone()) {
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
pub fn touch(attribute: &str) -> (PropertyPath, Op) {
    (PropertyPath::Value(attribute.into()), Op::Touch { attribute: Some(attribute.into()) })
}

/// Whether a separate resource declares the attribute or member at `path`.
pub fn declares(separate: &Declaration, path: &PropertyPath) -> bool {
    match path {
        PropertyPath::Value(name) => separate.declares(name),
        PropertyPath::Member(name, item) => separate.sets.iter().any(|set| {
            set.name == name && set.declared_as.has_own_resource() && has_member(set, item)
        }),
        _ => false,
    }
}

pub fn has_member(set: &Set, item: &Item) -> bool {
    set.members.iter().any(|declared| declared.member.item == *item)
}
