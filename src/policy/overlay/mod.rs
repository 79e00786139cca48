//! Lays the ledger's drift over a state's resources, so that a policy sees the cloud as it is.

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

/// The findings whose drift is still there, by what they are about.
#[derive(Default)]
pub struct Drift<'a>(BTreeMap<&'a ResourceId, Vec<FindingDetails<'a>>>);

impl<'a> Drift<'a> {
    pub fn new(mut finding_details: Vec<FindingDetails<'a>>) -> Self {
        let mut drift = Self::default();
        finding_details.sort_by_key(|it| it.finding.last_seen);
        for details in
            finding_details.into_iter().filter(|it| it.finding.status != Status::Resolved)
        {
            drift.0.entry(&details.property.subject).or_default().push(details);
        }
        drift
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the short ids of the findings about these resources that it could not show.
    pub(super) fn lay_over(
        &self,
        instances: &mut Instances,
        declarations: &[Declaration],
        takes: fn(Verdict) -> bool,
    ) -> Vec<String> {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        declarations.iter().for_each(|it| by_name.entry(&it.name).or_default().push(it));
        let mut unshown = Vec::new();
        for (name, named) in by_name {
            for details in
                self.0.get(name).into_iter().flatten().filter(|it| takes(it.finding.plan))
            {
                let mut holders = named.clone();
                holders.retain(|it| it.is_in_scope_of(&details.entry.object));
                let is_ours = |it: &&Declaration| {
                    details.expectation.is_some_and(|expectation| expectation.owner.is(&it.owner))
                };
                let answers = holders.iter().any(|it| it.role != Role::Separate || is_ours(it));
                // A state that only adds a piece to the object has no place for most of its drift.
                if !(Layer { instances, details, holders }).lay(declarations) && answers {
                    unshown.push(details.finding.short_id().into());
                }
            }
        }
        unshown
    }
}

/// One finding, and the resources that hold what it is about. Each way of laying it returns whether
/// the resources now show it.
struct Layer<'a> {
    instances: &'a mut Instances,
    details: &'a FindingDetails<'a>,
    holders: Vec<&'a Declaration>,
}

impl<'a> Layer<'a> {
    fn lay(&mut self, all: &[Declaration]) -> bool {
        let FindingDetails { property, finding, actual, .. } = *self.details;
        match (&property.path, actual) {
            _ if self.holders.is_empty() => false,
            (PropertyPath::Existence, Some(PropertyValue::Absent)) => self.delete(all),
            (PropertyPath::Existence, Some(PropertyValue::Present { .. })) => true,
            (PropertyPath::Value(name), Some(PropertyValue::Absent)) => self.setting(name, ""),
            (PropertyPath::Value(name), Some(PropertyValue::Present { value, .. })) => {
                value.text().is_some_and(|text| self.setting(name, text))
            }
            (PropertyPath::Member(set, item), Some(PropertyValue::Absent)) => {
                let gone = self.gone_with(set, item);
                gone.iter().fold(false, |shown, item| self.member(set, item, None) | shown)
            }
            (PropertyPath::Member(set, item), Some(PropertyValue::Present { value, id })) => {
                let new = Member { item: item.clone(), value: value.clone(), id: id.clone() };
                self.member(set, item, Some(&new))
            }
            (PropertyPath::Member(set, item), Some(PropertyValue::Became(new))) => {
                self.member(set, item, Some(new))
            }
            (PropertyPath::Unidentified(_), Some(PropertyValue::Became(new))) => {
                self.member(finding.attribute.as_deref().unwrap_or(INGRESS), &new.item, Some(new))
            }
            _ => false,
        }
    }

    fn member(&mut self, set: &str, old: &Item, new: Option<&Member>) -> bool {
        let value = new.map(|it| it.value.text());
        match (old, value) {
            (_, Some(None)) => false,
            (Item::Rule(rule), _) => self.rule(set, rule, new),
            (Item::Key(key), value) if set == TAGS => self.tag(key, value.flatten()),
            (Item::Key(key), value) => self.keyed(set, key, value.flatten()),
        }
    }

    /// The loss of all that one resource declares is one finding, which lists the members.
    fn gone_with(&self, set: &str, item: &Item) -> Vec<Item> {
        let listed: Vec<_> =
            self.details.finding.item.iter().flat_map(|it| it.split(", ")).collect();
        let held = self.homes(set).into_iter().flat_map(|(_, it)| &it.members);
        let others = held.map(|it| &it.member.item).filter(|it| *it != item);
        others
            .filter(|it| listed.contains(&it.describe(set).as_str()))
            .chain([item])
            .cloned()
            .collect()
    }

    /// A resource goes if nothing is left of what it holds.
    fn delete(&mut self, all: &[Declaration]) -> bool {
        let FindingDetails { property, entry, .. } = self.details;
        let is_gone = |it: &Declaration| {
            it.is_in_scope_of(&entry.object)
                && (it.name == property.subject || it.parent.as_ref() == Some(&property.subject))
        };
        let mut shown = false;
        for declaration in all.iter().filter(|it| is_gone(it) && it.role != Role::Embedded) {
            let mut held = all.iter().filter(|it| it.owner.address == declaration.owner.address);
            if declaration.role == Role::Primary || held.all(is_gone) {
                self.instances.remove(&declaration.owner.address);
                shown = true;
            }
        }
        shown
    }

    /// Each resource that has the set, by its address.
    fn homes(&self, name: &str) -> Vec<(&'a str, &'a Set)> {
        let sets = |declaration: &&'a Declaration| {
            declaration.sets.iter().map(|it| (declaration.owner.address.as_str(), it))
        };
        self.holders.iter().flat_map(sets).filter(|(_, set)| set.name == name).collect()
    }

    /// The type of the separate resources that declare the other members.
    fn kin(&self) -> Option<&'a str> {
        if let Style::Separate { kind, .. } = self.details.style? { kind.as_deref() } else { None }
    }

    /// Adds the resource that would declare a member made by hand, beside the object's own.
    fn invent(&mut self, kind: &str, values: Json) -> bool {
        let holder = self.holders.iter().min_by_key(|it| it.role);
        let Some(beside) = holder.and_then(|it| self.instances.get(&it.owner.address)) else {
            return false;
        };
        let name = format!("drift_{}", self.details.finding.short_id());
        let (address, provider) =
            (beside.address.parts().0.child(kind, &name, None), beside.provider.clone());
        let instance =
            Instance { address, provider, schema_version: 0, values, sensitive: json!({}) };
        self.instances.insert(instance.address.to_string(), instance);
        true
    }
}

/// The value at a dotted path. A step into a block takes the one for `volume`, or else the first.
fn place<'a>(values: &'a mut Json, path: &str, volume: &str) -> Option<&'a mut Json> {
    let mut steps = path.split('.');
    let top = values.get_mut(steps.next()?)?;
    steps.try_fold(top, |blocks, step| {
        let blocks = list(blocks)?;
        if blocks.is_empty() {
            blocks.push(json!({}));
        }
        let position = blocks.iter().position(|it| it["volume_id"] == volume).unwrap_or(0);
        Some(blocks[position].as_object_mut()?.entry(step).or_insert(Json::Null))
    })
}

fn list(json: &mut Json) -> Option<&mut Vec<Json>> {
    if json.is_null() {
        *json = json!([]);
    }
    json.as_array_mut()
}

/// Whether a list is of text, and not of blocks. With none to look at, the name tells: Terraform's
/// blocks are named in the singular.
fn is_plain_list(elements: &[Json], argument: &str) -> bool {
    let is_plural = argument.ends_with('s') && !argument.ends_with("ess");
    elements.first().map_or(is_plural, Json::is_string)
}
