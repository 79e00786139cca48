//! Compares two versions of a resource at the leaves of its arguments.
//!
//! A value that differs is one difference. So is each element that a list or set has gained or
//! lost, and an element that is a block is shown as a line of `name=value`. Two blocks are compared
//! value by value only if they are clearly the same block: the only one, or the one of that name.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::masking::{Masker, PathTraits};
use super::values::{elements, is_zero, normal};
use super::{Field, Shape};
use crate::catalog::meaning;
use crate::model::{ArgumentPath, Severity, Value, scalar};

/// The catalogue compares tags on every type, and the others are not settings in AWS.
const NOT_COMPARED: [&str; 5] = ["id", "region", "tags", "tags_all", "timeouts"];

/// An element's summary is its name, of which a ledger entry has many copies.
const MAX_SUMMARY_BYTES: usize = 2_000;

/// One value that differs, or one element that is on one side only.
pub struct Difference {
    pub argument: ArgumentPath,
    /// The steps of the argument's path. A map's key is one step, whatever is in it.
    pub steps: Vec<String>,
    /// `None` for a member that is not there.
    pub new: Option<Value>,
    pub is_secret: bool,
    /// It is a text that became another, or a text in a list. The provider may take two spellings
    /// of one for the same.
    pub is_text: bool,
    /// It is a block or a key with nothing set in it, which a read may add or drop by itself.
    pub is_blank: bool,
    pub risk: Option<Severity>,
    /// The keys and indexes that lead to the value or list in the old version.
    location: Vec<Json>,
    /// What is there in the old version once this one difference is made.
    patch: Json,
}

impl Difference {
    /// The old version of the resource, with only this difference made.
    pub fn applied_to(&self, old: &Json) -> Json {
        let mut patched = old.clone();
        let slot = self.location.iter().try_fold(&mut patched, |json, step| match step {
            Json::String(key) if json.is_object() || json.is_null() => Some(&mut json[key]),
            _ => json.get_mut(usize::try_from(step.as_u64()?).ok()?),
        });
        slot.into_iter().for_each(|slot| *slot = self.patch.clone());
        patched
    }

    /// Whether a value that is shaped like the old version has something at this place.
    pub fn is_set_in(&self, json: &Json) -> bool {
        let found = self.location.iter().try_fold(json, |json, step| match step {
            Json::String(key) => json.get(key),
            _ => json.get(usize::try_from(step.as_u64()?).ok()?),
        });
        found.is_some_and(|value| !is_zero(value))
    }

    /// Whether the path is this difference's, or is inside it or around it.
    pub fn overlaps(&self, path: &[String]) -> bool {
        !path.is_empty() && (self.steps.starts_with(path) || path.starts_with(&self.steps))
    }

    /// The texts and numbers that the difference adds.
    pub fn added_to(&self, old: &Json) -> BTreeSet<String> {
        let before = self.location.iter().try_fold(old, |json, step| json.get(step.as_str()?));
        &texts(&self.patch) - &before.map(texts).unwrap_or_default()
    }
}

/// Every text and number in a value, except those that mean "not set".
pub fn texts(json: &Json) -> BTreeSet<String> {
    match json {
        Json::Array(all) => all.iter().flat_map(texts).collect(),
        Json::Object(entries) => entries.values().flat_map(texts).collect(),
        other => scalar(other).filter(|_| !is_zero(other)).into_iter().collect(),
    }
}

pub fn differences(shape: &Shape, old: &Json, new: &Json, masker: &Masker) -> Vec<Difference> {
    let mut found = Vec::new();
    for (name, field) in top_level(shape) {
        Place::root(masker).field(name, field).compare(
            &field.shape,
            &old[name],
            &new[name],
            &mut found,
        );
    }
    found
}

/// The value at every place where [`differences`] could find one. A member's is empty.
pub fn leaves(shape: &Shape, json: &Json, masker: &Masker) -> BTreeMap<ArgumentPath, Value> {
    let mut found = BTreeMap::new();
    for (name, field) in top_level(shape) {
        Place::root(masker).field(name, field).list_leaves(&field.shape, &json[name], &mut found);
    }
    found
}

fn top_level(shape: &Shape) -> impl Iterator<Item = (&String, &Field)> {
    shape.arguments().filter(|(name, _)| !NOT_COMPARED.contains(&name.as_str()))
}

/// A place in a resource that is being walked.
#[derive(Clone)]
struct Place<'a> {
    masker: &'a Masker,
    steps: Vec<String>,
    location: Vec<Json>,
    /// See [`ArgumentPath::block`].
    block: Option<String>,
    traits: PathTraits,
}

impl<'a> Place<'a> {
    fn root(masker: &'a Masker) -> Self {
        Self {
            masker,
            steps: Vec::new(),
            location: Vec::new(),
            block: None,
            traits: PathTraits::default(),
        }
    }

    fn key(&self, key: &str) -> Self {
        let mut inner = self.clone();
        inner.steps.push(key.into());
        inner.location.push(key.into());
        inner.traits.ends_in_map_key = true;
        inner
    }

    fn field(&self, name: &str, field: &Field) -> Self {
        let is_flagged = self.traits.is_flagged || field.is_sensitive;
        Self { traits: PathTraits { is_flagged, ends_in_map_key: false }, ..self.key(name) }
    }

    fn element(&self, position: usize, label: Option<String>) -> Self {
        let mut inner = self.clone();
        inner.location.push(position.into());
        inner.block =
            self.block.iter().cloned().chain(label).reduce(|outer, own| format!("{outer}, {own}"));
        inner
    }

    fn argument(&self, member: Option<String>) -> ArgumentPath {
        ArgumentPath {
            path: self.steps.join("."),
            block: self.block.clone(),
            member,
            resource: None,
        }
    }

    fn is_secret(&self, json: &Json) -> bool {
        self.masker.is_secret(&self.steps, self.traits, json)
    }

    fn compare(&self, shape: &Shape, old: &Json, new: &Json, found: &mut Vec<Difference>) {
        if old == new || normal(shape, old) == normal(shape, new) {
            return;
        }
        match shape {
            Shape::Scalar => found.push(self.changed(shape, old, new)),
            Shape::Object(_) => {
                for (name, field) in shape.arguments() {
                    self.field(name, field).compare(&field.shape, &old[name], &new[name], found);
                }
            }
            Shape::Map(inner) => {
                let keys = [old, new]
                    .into_iter()
                    .filter_map(Json::as_object)
                    .flat_map(|entries| entries.keys());
                for key in keys.collect::<BTreeSet<_>>() {
                    let (old, new) = (&old[key], &new[key]);
                    if is_zero(old) && is_zero(new) && old.is_null() != new.is_null() {
                        found.push(self.bare_key(key, new));
                    }
                    self.key(key).compare(inner, old, new, found);
                }
            }
            Shape::List(inner) | Shape::Set(inner) => {
                let count = found.len();
                self.compare_elements(
                    inner,
                    matches!(shape, Shape::List(_)),
                    elements(old),
                    elements(new),
                    found,
                );
                // Only the order differs.
                if found.len() == count {
                    found.push(self.changed(shape, old, new));
                }
            }
        }
    }

    fn compare_elements(
        &self,
        shape: &Shape,
        is_ordered: bool,
        old: &[Json],
        new: &[Json],
        found: &mut Vec<Difference>,
    ) {
        let is_block = matches!(shape, Shape::Object(_));
        if let (true, [old], [new]) = (is_block, old, new) {
            return self.element(0, None).compare(shape, old, new, found);
        }
        let [old_forms, new_forms] = [old, new].map(|all| {
            all.iter().map(|element| normal(shape, element).to_string()).collect::<Vec<_>>()
        });
        let only_in = |ours: &[String], theirs: &[String]| {
            let theirs: BTreeSet<_> = theirs.iter().collect();
            (0..ours.len())
                .filter(|position| !theirs.contains(&ours[*position]))
                .collect::<Vec<_>>()
        };
        let mut added = only_in(&new_forms, &old_forms);
        let labels = |all| self.labels(shape, is_ordered && old.len() == new.len(), all);
        let [old_labels, new_labels] = [labels(old), labels(new)];
        for position in only_in(&old_forms, &new_forms) {
            let label = &old_labels[position];
            match added.iter().position(|other| label.is_some() && new_labels[*other] == *label) {
                Some(same) => {
                    let place = self.element(position, label.clone());
                    place.compare(shape, &old[position], &new[added.remove(same)], found);
                }
                None => {
                    let rest = [&old[..position], &old[position + 1..]].concat();
                    found.push(self.member(shape, &old[position], false, rest));
                }
            }
        }
        for position in added {
            let all = old.iter().chain([&new[position]]).cloned().collect();
            found.push(self.member(shape, &new[position], true, all));
        }
    }

    /// What tells each block from the others: a name that no other has, or else its position.
    fn labels(&self, shape: &Shape, by_position: bool, all: &[Json]) -> Vec<Option<String>> {
        let rank = |name: &str| {
            let exact = ["name", "key", "id", "cidr"].iter().position(|word| *word == name);
            exact.or(["_name", "_id"]
                .iter()
                .position(|ending| name.ends_with(ending))
                .map(|position| position + 4))
        };
        let mut names: Vec<_> =
            shape.arguments().filter(|(name, _)| rank(name).is_some()).collect();
        names.sort_by_key(|(name, _)| rank(name));
        let label = |(position, block): (usize, &Json)| {
            let named = names.iter().find_map(|(name, field)| {
                let value = &block[*name];
                let is_unique = all.iter().filter(|other| other[*name] == *value).count() == 1;
                let text = scalar(value).filter(|_| is_unique && !is_zero(value))?;
                (!self.field(name, field).is_secret(value)).then(|| format!("{name}={text}"))
            });
            named.or((by_position && matches!(shape, Shape::Object(_)))
                .then(|| format!("block {}", position + 1)))
        };
        all.iter().enumerate().map(label).collect()
    }

    fn changed(&self, shape: &Shape, old: &Json, new: &Json) -> Difference {
        let is_secret = self.is_secret(old) || self.is_secret(new);
        let [old_text, new_text] = [old, new].map(|json| scalar(json).unwrap_or_default());
        Difference {
            argument: self.argument(None),
            steps: self.steps.clone(),
            new: Some(self.value(shape, new, is_secret)),
            is_secret,
            is_text: [old, new]
                .iter()
                .all(|json| !is_zero(json) && (json.is_string() || json.is_array())),
            is_blank: false,
            risk: meaning::of_change(&self.steps, &old_text, &new_text),
            location: self.location.clone(),
            patch: new.clone(),
        }
    }

    /// A key with an empty value that a map has gained or lost, such as Glue's `--enable-metrics`.
    fn bare_key(&self, key: &str, new: &Json) -> Difference {
        Difference {
            argument: self.argument(Some(key.into())),
            new: (!new.is_null()).then(Value::default),
            is_blank: true,
            ..self.key(key).changed(&Shape::Scalar, &Json::Null, new)
        }
    }

    fn member(
        &self,
        shape: &Shape,
        element: &Json,
        is_added: bool,
        patch: Vec<Json>,
    ) -> Difference {
        let scalars = self.scalars(shape, element);
        let risk = |(place, json): &(Place, &Json)| {
            let text = scalar(json).unwrap_or_default();
            let (old, new) = if is_added { ("", text.as_str()) } else { (text.as_str(), "") };
            meaning::of_change(&place.steps, old, new).filter(|risk| *risk > Severity::Low)
        };
        Difference {
            argument: self.argument(Some(self.summary(shape, element))),
            steps: self.steps.clone(),
            new: is_added.then(Value::default),
            is_secret: scalars.iter().any(|(place, json)| place.is_secret(json)),
            is_text: element.is_string(),
            is_blank: element.is_object() && scalars.is_empty(),
            risk: scalars.iter().filter_map(risk).max(),
            location: self.location.clone(),
            patch: patch.into(),
        }
    }

    /// The value to store for a scalar, or for a whole list.
    fn value(&self, shape: &Shape, json: &Json, is_secret: bool) -> Value {
        match shape {
            Shape::List(inner) | Shape::Set(inner) => {
                let all: Vec<_> =
                    elements(json).iter().map(|element| self.summary(inner, element)).collect();
                self.masker.value(all.join("; "), false)
            }
            _ if json.is_null() => Value::default(),
            _ => self.masker.value(scalar(json).unwrap_or_else(|| json.to_string()), is_secret),
        }
    }

    /// An element in one line: a scalar as it is, and a block as `name=value` for all that is set.
    fn summary(&self, shape: &Shape, element: &Json) -> String {
        let word = |place: &Place, json: &Json| {
            self.masker.word(scalar(json).unwrap_or_default(), place.is_secret(json))
        };
        let mut parts = Vec::<(String, Vec<String>)>::new();
        for (place, json) in self.scalars(shape, element) {
            let name = place.steps[self.steps.len()..].join(".");
            let text = if json.is_object() { "{}".into() } else { word(&place, json) };
            match parts.last_mut() {
                Some((last, texts)) if *last == name => texts.push(text),
                _ => parts.push((name, vec![text])),
            }
        }
        let parts: Vec<_> =
            parts.iter().map(|(name, texts)| format!("{name}={}", texts.join(","))).collect();
        let text = match shape {
            Shape::Scalar => word(self, element),
            _ if parts.is_empty() => "{}".into(),
            _ => parts.join(" "),
        };
        self.masker.shortened(text, MAX_SUMMARY_BYTES)
    }

    /// Every scalar that is set in a value, and every nested block that has none.
    fn scalars<'j>(&self, shape: &Shape, json: &'j Json) -> Vec<(Self, &'j Json)> {
        match shape {
            Shape::Scalar => Vec::from_iter((!is_zero(json)).then(|| (self.clone(), json))),
            Shape::Object(_) => {
                let inner = |(name, field): (&String, &Field)| {
                    self.field(name, field).scalars(&field.shape, &json[name])
                };
                shape.arguments().flat_map(inner).collect()
            }
            Shape::Map(inner) => {
                let entries = json.as_object().into_iter().flatten();
                entries.flat_map(|(key, value)| self.key(key).scalars(inner, value)).collect()
            }
            Shape::List(inner) | Shape::Set(inner) => {
                let of_element = |element: &'j Json| match self.scalars(inner, element) {
                    none if none.is_empty() && element.is_object() => vec![(self.clone(), element)],
                    some => some,
                };
                elements(json).iter().flat_map(of_element).collect()
            }
        }
    }

    fn list_leaves(&self, shape: &Shape, json: &Json, found: &mut BTreeMap<ArgumentPath, Value>) {
        match shape {
            Shape::Scalar => drop(
                found.insert(self.argument(None), self.value(shape, json, self.is_secret(json))),
            ),
            Shape::Object(_) => {
                for (name, field) in shape.arguments() {
                    self.field(name, field).list_leaves(&field.shape, &json[name], found);
                }
            }
            Shape::Map(inner) => {
                for (key, value) in json.as_object().into_iter().flatten() {
                    if is_zero(value) && !value.is_null() {
                        found.insert(self.argument(Some(key.clone())), Value::default());
                    }
                    self.key(key).list_leaves(inner, value, found);
                }
            }
            Shape::List(inner) | Shape::Set(inner) => {
                let all = elements(json);
                found.insert(self.argument(None), self.value(shape, json, false));
                for ((position, element), label) in
                    all.iter().enumerate().zip(self.labels(inner, true, all))
                {
                    found.insert(
                        self.argument(Some(self.summary(inner, element))),
                        Value::default(),
                    );
                    let only = (all.len() == 1 && element.is_object()).then_some(None);
                    // A label that says only "the first of one" is never used.
                    let label = label.filter(|label| all.len() > 1 || label != "block 1").map(Some);
                    for label in only.into_iter().chain(label) {
                        self.element(position, label).list_leaves(inner, element, found);
                    }
                }
            }
        }
    }
}
