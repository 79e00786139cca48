//! Resources in little memory: their values as the state has them, without keys or indentation.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::resource::{Attributes, Resource, Unparsed};
use crate::terraform::address::{Address, Key};

#[derive(Default)]
pub struct Packed {
    shapes: Vec<Shape>,
    /// Neighbours mostly share their module and provider.
    places: Vec<(Address, String)>,
    rows: Vec<Row>,
    text: Box<str>,
}

struct Row {
    shape: usize,
    place: usize,
    name: Box<str>,
    key: Option<Key>,
    /// A line each for the identity, the sensitive paths and then every value.
    lines: Range<usize>,
}

/// What many resources have in common.
struct Shape {
    kind: String,
    /// One to a line.
    keys: String,
}

impl Packed {
    /// It keeps what the catalogue reads, which is not the provider's source or schema version.
    pub fn new(resources: &[Resource]) -> Self {
        let (mut packed, mut latest) = (Self::default(), HashMap::new());
        let (mut text, mut keys) = (String::with_capacity(1024 * resources.len()), String::new());
        for resource in resources {
            let Resource { address, kind, provider, identity, attributes, sensitive, .. } =
                resource;
            let start = text.len();
            add_line(&mut text, identity);
            match sensitive[..] {
                [] => add_line(&mut text, "[]"),
                _ => add_line(&mut text, &serde_json::to_string(sensitive).unwrap_or_default()),
            }
            keys.clear();
            let mut add = |key: &Cow<str>, json: &str| {
                // No provider has such an attribute, and a borrowed key had no escapes.
                if !matches!(key, Cow::Owned(key) if key.contains('\n')) {
                    keys.push_str(key);
                    keys.push('\n');
                    add_line(&mut text, json);
                }
            };
            match attributes {
                Attributes::Unparsed(all) => all.0.iter().for_each(|(key, json)| add(key, json)),
                Attributes::Parsed(all) => {
                    all.iter().for_each(|(key, it)| add(&key.clone().into(), &it.to_string()))
                }
            }
            let shape = latest.entry(kind).or_insert(usize::MAX);
            if packed.shapes.get(*shape).is_none_or(|it| it.keys != keys) {
                *shape = packed.shapes.len();
                packed.shapes.push(Shape { kind: kind.to_string(), keys: keys.clone() });
            }
            let (name, key) = address.last();
            if !packed
                .places
                .last()
                .is_some_and(|it| address.is_child_of(&it.0) && it.1 == *provider)
            {
                packed.places.push((address.module(), provider.clone()));
            }
            packed.rows.push(Row {
                shape: *shape,
                place: packed.places.len() - 1,
                name: name.into(),
                key,
                lines: start..text.len(),
            });
        }
        packed.rows.shrink_to_fit();
        Self { text: text.as_str().into(), ..packed }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.rows.iter().map(|row| self.address(row))
    }

    fn address(&self, row: &Row) -> Address {
        self.places[row.place].0.child(&self.shapes[row.shape].kind, &row.name, row.key.clone())
    }

    pub fn get(&self, position: usize) -> Option<Resource<'_>> {
        let row = self.rows.get(position)?;
        let (Shape { kind, keys }, mut lines) =
            (&self.shapes[row.shape], self.text.get(row.lines.clone())?.split('\n'));
        Some(Resource {
            address: self.address(row),
            kind: kind.into(),
            provider: self.places[row.place].1.clone(),
            source: Default::default(),
            schema_version: 0,
            identity: lines.next()?.into(),
            sensitive: serde_json::from_str(lines.next()?).ok()?,
            attributes: Attributes::Unparsed(Unparsed(
                keys.split_terminator('\n').map(Into::into).zip(lines).collect(),
            )),
        })
    }
}

/// JSON has line breaks only between its tokens.
fn add_line(text: &mut String, mut json: &str) {
    if let [b'{' | b'[', _, _, ..] = json.as_bytes() {
        while let Some(end) = memchr::memchr(b'\n', json.as_bytes()) {
            text.push_str(&json[..end]);
            json = json[end..].trim_ascii_start();
        }
    }
    text.push_str(json);
    text.push('\n');
}
