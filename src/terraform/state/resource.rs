//! One resource instance. Its attributes stay unparsed until the catalogue asks for one by name,
//! so what it does not ask for, secrets above all, is never copied out.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::flat::guess_types;
use crate::model::scalar;
use crate::terraform::address::Address;
use crate::util::json::Raw;

/// Each attribute's name and JSON. They are few, and few are asked for, so a list beats a map.
#[derive(Default)]
pub(super) struct Unparsed<'a>(pub Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Unparsed<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, json)| *json)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Unparsed<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct AttributeName<'a>(#[serde(borrow)] Cow<'a, str>);

        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Unparsed<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a resource's attributes")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut entries = Vec::with_capacity(24);
                while let Some((AttributeName(name), json)) = map.next_entry::<_, Raw>()? {
                    entries.push((name, json.get()));
                }
                Ok(Unparsed(entries))
            }
        }
        deserializer.deserialize_map(Entries)
    }
}

pub struct Resource<'a> {
    pub address: Address,
    pub kind: Cow<'a, str>,
    /// The provider's configuration, as source facts name it: `aws`, `module.a.aws.west`.
    pub provider: String,
    /// The provider itself: `registry.terraform.io/hashicorp/aws`.
    pub source: Arc<str>,
    pub schema_version: u64,
    /// JSON, or nothing.
    pub identity: Cow<'a, str>,
    pub(super) attributes: Attributes<'a>,
    /// Paths of keys and indexes.
    pub(super) sensitive: Vec<Vec<Value>>,
}

pub(super) enum Attributes<'a> {
    Unparsed(Unparsed<'a>),
    Parsed(Map<String, Value>),
}

impl Resource<'_> {
    pub fn has(&self, attribute: &str) -> bool {
        match &self.attributes {
            Attributes::Unparsed(all) => all.get(attribute).is_some(),
            Attributes::Parsed(all) => all.contains_key(attribute),
        }
    }

    /// The value at a dotted path, or null. A step into a block takes its first element.
    pub fn get(&self, path: &str) -> Value {
        let mut steps = path.split('.');
        let top = steps.next().and_then(|name| match &self.attributes {
            Attributes::Unparsed(all) => serde_json::from_str(all.get(name)?).ok(),
            Attributes::Parsed(all) => all.get(name).cloned(),
        });
        let inner = |mut value: Value, step| Some(value.get_mut(0)?.get_mut(step)?.take());
        top.and_then(|top| steps.try_fold(top, inner)).unwrap_or_default()
    }

    /// Every attribute, for a resource that is read as one member of a set.
    pub fn all(&self) -> Value {
        match &self.attributes {
            Attributes::Unparsed(all) => all
                .0
                .iter()
                .map(|(name, json)| {
                    (name.clone(), serde_json::from_str::<Value>(json).unwrap_or_default())
                })
                .collect(),
            Attributes::Parsed(all) => all.clone().into(),
        }
    }

    /// As [`Self::all`], with numbers and booleans where an old state has only text.
    pub fn typed(&self) -> Value {
        let mut all = self.all();
        if matches!(self.attributes, Attributes::Parsed(_)) {
            guess_types(&mut all);
        }
        all
    }

    /// The sensitive paths as a plan marks them: the shape of the values, with `true` at each.
    pub fn marks(&self) -> Value {
        let mut marks = Value::Object(Map::new());
        let all = if self.sensitive.is_empty() { Value::Null } else { self.all() };
        self.sensitive.iter().filter(|it| !it.is_empty()).for_each(|it| mark(&mut marks, &all, it));
        marks
    }

    /// The scalar at a dotted path, unless it is null or empty.
    pub fn text(&self, path: &str) -> Option<String> {
        let text = match self.get(path) {
            Value::String(text) => Some(text),
            other => scalar(&other),
        };
        text.filter(|text| !text.is_empty())
    }

    /// The values marked sensitive, each with the name of the attribute that holds it.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, Value)> {
        self.sensitive.iter().filter_map(|path| {
            let (name, rest) = path.split_first()?;
            let mut value = self.get(name.as_str()?);
            for key in rest {
                let inner = match key {
                    Value::String(key) => value.get(key),
                    _ => key.as_u64().and_then(|index| value.get(usize::try_from(index).ok()?)),
                };
                // A step that cannot be followed, as into a set, leaves all below it sensitive.
                let Some(inner) = inner else { break };
                value = inner.clone();
            }
            Some((name.as_str()?, value))
        })
    }
}

fn mark(marks: &mut Value, value: &Value, path: &[Value]) {
    let index = path.first().and_then(|step| usize::try_from(step.as_u64()?).ok());
    match (value, path, index) {
        _ if *marks == true => {}
        (Value::Object(_), [Value::String(key), rest @ ..], _) => {
            if !marks.is_object() {
                *marks = Map::new().into();
            }
            mark(&mut marks[key], &value[key], rest);
        }
        (Value::Array(all), [_, rest @ ..], Some(index)) if index < all.len() => {
            if !marks.is_array() {
                *marks = vec![false; all.len()].into();
            }
            mark(&mut marks[index], &all[index], rest);
        }
        _ => *marks = true.into(),
    }
}
