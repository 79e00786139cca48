//! State versions 1 to 3: Terraform 0.11 and older.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::flat::{Flat, unflatten};
use super::resource::{Attributes, Resource};
use super::{Wanted, provider_key, provider_source};
use crate::terraform::address::{Address, Key};

#[derive(Deserialize)]
pub struct Module {
    /// Begins with `root`.
    path: Vec<String>,
    /// By `TYPE.NAME` or `TYPE.NAME.INDEX`, after `data.` for a data source.
    resources: Option<BTreeMap<String, Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    provider: Option<String>,
    /// Absent where only deposed objects are left.
    primary: Option<V3Instance>,
}

#[derive(Deserialize)]
struct V3Instance {
    id: String,
    attributes: Option<Flat>,
}

pub fn resources(modules: Vec<Module>, wanted: Wanted) -> Vec<Resource<'static>> {
    let mut resources = Vec::new();
    for Module { path, resources: entries } in modules {
        let module =
            path.iter().skip(1).fold(Address::default(), |at, name| at.child("module", name, None));
        let entries = entries.unwrap_or_default();
        resources.extend(
            entries.into_iter().filter_map(|(key, entry)| resource(&module, &key, entry, wanted)),
        );
    }
    resources
}

fn resource(
    module: &Address,
    key: &str,
    entry: Entry,
    wanted: Wanted,
) -> Option<Resource<'static>> {
    let mut steps = key.split('.');
    let (kind, name) =
        (steps.next().filter(|kind| *kind != "data" && wanted(kind))?, steps.next()?);
    let index = steps.next().and_then(|index| index.parse().ok()).map(Key::Index);
    let V3Instance { id, attributes } = entry.primary?;
    let mut attributes = unflatten(&attributes.unwrap_or_default());
    attributes.insert("id".into(), id.into());
    Some(Resource {
        address: module.child(kind, name, index),
        kind: kind.to_owned().into(),
        provider: provider_key(entry.provider.as_deref()),
        source: provider_source(None, kind),
        schema_version: 0,
        identity: "".into(),
        attributes: Attributes::Parsed(attributes),
        sensitive: Vec::new(),
    })
}
