//! Stores resources in little memory.
//!
//! Values stay as the state's JSON without its indentation, and similar resources share one list of
//! attribute names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::resource::{Attributes, Resource, Unparsed};
use crate::terraform::address::{Address, Key};

/// A compact, read-only list of resources.
#[derive(Default)]
pub struct Packed {
    layouts: Vec<Layout>,
    /// Pairs of a module and a provider configuration. Consecutive resources mostly share one.
    scopes: Vec<(Address, String)>,
    rows: Vec<Row>,
    /// The JSON of all the resources, one value per line.
    text: Box<str>,
}

/// One resource.
struct Row {
    /// An index into `Packed::layouts`.
    layout: usize,
    /// An index into `Packed::scopes`.
    scope: usize,
    name: Box<str>,
    key: Option<Key>,
    /// The resource's bytes in `Packed::text`: a line for its identity, a line for its sensitive
    /// paths, and then a line for each attribute.
    lines: Range<usize>,
}

/// A resource type and its attribute names, which many resources share.
struct Layout {
    kind: String,
    schema_version: u64,
    /// The attribute names, one per line, in the same order as the values.
    keys: String,
}

impl Packed {
    /// Packs the resources. The provider's source is dropped, because the catalogue does not read it.
    pub fn new(resources: &[Resource]) -> Self {
        let mut packed = Self::default();
        let mut latest_layouts = HashMap::new();
        let mut text = String::with_capacity(1024 * resources.len());
        let mut keys = String::new();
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
                // Skip a name with a line break, which no provider uses. Only an owned name can
                // have one, because a borrowed name had no escapes in the JSON.
                if !matches!(key, Cow::Owned(key) if key.contains('\n')) {
                    keys.push_str(key);
                    keys.push('\n');
                    add_line(&mut text, json);
                }
            };
            match attributes {
                Attributes::Unparsed(Unparsed(attributes)) => {
                    for (key, json) in attributes {
                        add(key, json);
                    }
                }
                Attributes::Parsed(attributes) => {
                    for (key, value) in attributes {
                        add(&key.clone().into(), &value.to_string());
                    }
                }
            }
            let layout = latest_layouts.entry(kind).or_insert(usize::MAX);
            if packed.layouts.get(*layout).is_none_or(|latest| {
                latest.keys != keys || latest.schema_version != resource.schema_version
            }) {
                *layout = packed.layouts.len();
                packed.layouts.push(Layout {
                    kind: kind.to_string(),
                    schema_version: resource.schema_version,
                    keys: keys.clone(),
                });
            }
            let (name, key) = address.last();
            let shares_scope = packed.scopes.last().is_some_and(|(module, last_provider)| {
                address.is_child_of(module) && last_provider == provider
            });
            if !shares_scope {
                packed.scopes.push((address.module(), provider.clone()));
            }
            packed.rows.push(Row {
                layout: *layout,
                scope: packed.scopes.len() - 1,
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

    /// The type of each resource, in order.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|row| self.layouts[row.layout].kind.as_str())
    }

    fn address(&self, row: &Row) -> Address {
        let (module, _) = &self.scopes[row.scope];
        module.child(&self.layouts[row.layout].kind, &row.name, row.key.clone())
    }

    /// Unpacks the resource at this position.
    pub fn get(&self, position: usize) -> Option<Resource<'_>> {
        let row = self.rows.get(position)?;
        let Layout { kind, schema_version, keys } = &self.layouts[row.layout];
        let (_, provider) = &self.scopes[row.scope];
        let mut lines = self.text.get(row.lines.clone())?.split('\n');
        Some(Resource {
            address: self.address(row),
            kind: kind.into(),
            provider: provider.clone(),
            source: Default::default(),
            schema_version: *schema_version,
            identity: lines.next()?.into(),
            sensitive: serde_json::from_str(lines.next()?).ok()?,
            attributes: Attributes::Unparsed(Unparsed(
                keys.split_terminator('\n').map(Into::into).zip(lines).collect(),
            )),
        })
    }
}

/// Appends `json` as one line. JSON has line breaks only between tokens, so removing them is safe.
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
