//! Edits a state's resources to include the ledger's drift, so that policies see what is in AWS.
//!
//! For example, a port that was opened by hand appears in its security group's `ingress`.

mod members;
mod rules;
mod values;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::input::{Instance, Instances};
use crate::ledger::FindingDetails;
use crate::model::{
    Declaration, INGRESS, Item, Member, PropertyPath, PropertyValue, ResourceId, Role, Set, Status,
    Style, TAGS, Verdict,
};

/// The unresolved findings, by the object that they are about, oldest first.
#[derive(Default)]
pub struct DriftOverlay<'a>(BTreeMap<&'a ResourceId, Vec<FindingDetails<'a>>>);

impl<'a> DriftOverlay<'a> {
    pub fn new(mut finding_details: Vec<FindingDetails<'a>>) -> Self {
        let mut drift = Self::default();
        finding_details.sort_by_key(|details| details.finding.last_seen);
        for details in
            finding_details.into_iter().filter(|details| details.finding.status != Status::Resolved)
        {
            drift.0.entry(&details.property.subject).or_default().push(details);
        }
        drift
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Edits `instances` to show each finding whose verdict passes `include`. Returns the short ids
    /// of those that are about these resources but could not be shown.
    pub(super) fn overlay(
        &self,
        instances: &mut Instances,
        all_declarations: &[Declaration],
        include: fn(Verdict) -> bool,
    ) -> Vec<String> {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for declaration in all_declarations {
            by_name.entry(&declaration.name).or_default().push(declaration);
        }
        let mut omitted = Vec::new();
        for (name, same_name) in by_name {
            let findings = self.0.get(name).into_iter().flatten();
            for details in findings.filter(|details| include(details.finding.plan)) {
                let mut declarations = same_name.clone();
                declarations
                    .retain(|declaration| declaration.is_in_scope_of(&details.entry.object));
                let is_ours = |declaration: &&Declaration| {
                    details
                        .expectation
                        .is_some_and(|expectation| expectation.owner.is(&declaration.owner))
                };
                // A state that only adds a rule or a tag to another state's object has nowhere to
                // show most of that object's drift, so that is not reported as omitted.
                let is_responsible = declarations
                    .iter()
                    .any(|declaration| declaration.role != Role::Separate || is_ours(declaration));
                let mut overlay = Overlay { instances, details, declarations };
                if !overlay.apply(all_declarations) && is_responsible {
                    omitted.push(details.finding.short_id().into());
                }
            }
        }
        omitted
    }
}

/// Applies one finding to a state's resources. Each `apply` method returns whether the resources
/// show the finding afterwards.
struct Overlay<'a> {
    instances: &'a mut Instances,
    details: &'a FindingDetails<'a>,
    /// The declarations of the object that the finding is about.
    declarations: Vec<&'a Declaration>,
}

impl<'a> Overlay<'a> {
    fn apply(&mut self, all_declarations: &[Declaration]) -> bool {
        use PropertyValue::{Absent, Became, Present};
        let FindingDetails { property, finding, actual, .. } = *self.details;
        match (&property.path, actual) {
            _ if self.declarations.is_empty() => false,
            (PropertyPath::Existence, Some(Absent)) => self.apply_deletion(all_declarations),
            (PropertyPath::Existence, Some(Present { .. })) => true,
            (PropertyPath::Value(name), Some(Absent)) => self.apply_setting(name, ""),
            (PropertyPath::Value(name), Some(Present { value, .. })) => {
                value.text().is_some_and(|text| self.apply_setting(name, text))
            }
            (PropertyPath::Member(set, item), Some(Absent)) => {
                let mut shown = false;
                for removed in self.removed_members(set, item) {
                    shown |= self.apply_member(set, &removed, None);
                }
                shown
            }
            (PropertyPath::Member(set, item), Some(Present { value, id })) => {
                let new = Member { item: item.clone(), value: value.clone(), id: id.clone() };
                self.apply_member(set, item, Some(&new))
            }
            (PropertyPath::Member(set, item), Some(Became(new))) => {
                self.apply_member(set, item, Some(new))
            }
            (PropertyPath::Unidentified(_), Some(Became(new))) => self.apply_member(
                finding.attribute.as_deref().unwrap_or(INGRESS),
                &new.item,
                Some(new),
            ),
            _ => false,
        }
    }

    /// Replaces the member `old` with `new`, or removes it. A hashed value cannot be shown.
    fn apply_member(&mut self, set: &str, old: &Item, new: Option<&Member>) -> bool {
        let value = new.map(|member| member.value.text());
        match (old, value) {
            (_, Some(None)) => false,
            (Item::Rule(rule), _) => self.apply_rule(set, rule, new),
            (Item::Key(key), value) if set == TAGS => self.apply_tag(key, value.flatten()),
            (Item::Key(key), value) => self.apply_keyed_member(set, key, value.flatten()),
        }
    }

    /// All the members that the finding reports as removed. If a resource loses everything that it
    /// declares, there is one finding, whose `item` lists the members.
    fn removed_members(&self, set: &str, item: &Item) -> Vec<Item> {
        let listed: Vec<_> =
            self.details.finding.item.iter().flat_map(|items| items.split(", ")).collect();
        self.sets_named(set)
            .into_iter()
            .flat_map(|(_, declared_set)| &declared_set.members)
            .map(|declared| &declared.member.item)
            .filter(|other| *other != item && listed.contains(&other.describe(set).as_str()))
            .chain([item])
            .cloned()
            .collect()
    }

    /// Removes the deleted object's resource, and each separate resource that declares nothing
    /// else.
    fn apply_deletion(&mut self, all_declarations: &[Declaration]) -> bool {
        let FindingDetails { property, entry, .. } = self.details;
        let is_gone = |declaration: &Declaration| {
            declaration.is_in_scope_of(&entry.object)
                && (declaration.name == property.subject
                    || declaration.parent.as_ref() == Some(&property.subject))
        };
        let mut shown = false;
        for declaration in all_declarations
            .iter()
            .filter(|declaration| is_gone(declaration) && declaration.role != Role::Embedded)
        {
            let mut siblings = all_declarations
                .iter()
                .filter(|other| other.owner.address == declaration.owner.address);
            if declaration.role == Role::Primary || siblings.all(is_gone) {
                self.instances.remove(&declaration.owner.address);
                shown = true;
            }
        }
        shown
    }

    /// Each declaration of the set called `name`, with the address of its resource.
    fn sets_named(&self, name: &str) -> Vec<(&'a str, &'a Set)> {
        let sets = |declaration: &&'a Declaration| {
            declaration.sets.iter().map(|set| (declaration.owner.address.as_str(), set))
        };
        self.declarations.iter().flat_map(sets).filter(|(_, set)| set.name == name).collect()
    }

    /// The resource type that declares the set's other members, if they are separate resources.
    fn separate_type(&self) -> Option<&'a str> {
        if let Style::Separate { kind, .. } = self.details.style? { kind.as_deref() } else { None }
    }

    /// Adds the resource that would declare a member added by hand. It goes in the same module as
    /// the object's own resource, and is named `drift_` and the finding's short id.
    fn add_resource(&mut self, kind: &str, values: Json) -> bool {
        let owner = self.declarations.iter().min_by_key(|declaration| declaration.role);
        let Some(neighbour) =
            owner.and_then(|declaration| self.instances.get(&declaration.owner.address))
        else {
            return false;
        };
        let name = format!("drift_{}", self.details.finding.short_id());
        let (module, _, _) = neighbour.address.parts();
        let address = module.child(kind, &name, None);
        let provider = neighbour.provider.clone();
        let instance =
            Instance { address, provider, schema_version: 0, values, sensitive: json!({}) };
        self.instances.insert(instance.address.to_string(), instance);
        true
    }
}

/// The value at a dotted path such as `root_block_device.volume_size`, with any missing block
/// created. Among several blocks, it takes the one whose `volume_id` is `volume`, or else the
/// first.
fn value_at_mut<'a>(values: &'a mut Json, path: &str, volume: &str) -> Option<&'a mut Json> {
    let mut steps = path.split('.');
    let top = values.get_mut(steps.next()?)?;
    steps.try_fold(top, |blocks, step| {
        let blocks = list_mut(blocks)?;
        if blocks.is_empty() {
            blocks.push(json!({}));
        }
        let position = blocks.iter().position(|block| block["volume_id"] == volume).unwrap_or(0);
        Some(blocks[position].as_object_mut()?.entry(step).or_insert(Json::Null))
    })
}

/// The value as a list. A null becomes an empty list.
fn list_mut(json: &mut Json) -> Option<&mut Vec<Json>> {
    if json.is_null() {
        *json = json!([]);
    }
    json.as_array_mut()
}

/// Whether a list has strings in it, and not blocks. For an empty list the name decides: Terraform
/// names blocks in the singular, such as `route` and `ingress`.
fn is_plain_list(elements: &[Json], argument: &str) -> bool {
    let is_plural = argument.ends_with('s') && !argument.ends_with("ess");
    elements.first().map_or(is_plural, Json::is_string)
}
