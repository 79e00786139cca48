//! Reads state versions 1 to 3, which were written by Terraform 0.11 and older.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::flat::{Flat, unflatten};
use super::resource::{Attributes, Resource};
use super::{TypeFilter, provider_key, provider_source};
use crate::terraform::address::{Address, Key};

/// One entry of the state's `modules`.
#[derive(Deserialize)]
pub struct Module {
    /// The names of the modules that lead to this one, beginning with `root`.
    path: Vec<String>,
    /// The resources, by `TYPE.NAME` or `TYPE.NAME.INDEX`. The key of a data source begins with
    /// `data.`.
    resources: Option<BTreeMap<String, V3Resource>>,
}

#[derive(Deserialize)]
struct V3Resource {
    provider: Option<String>,
    /// The current object. It is absent if only deposed objects are left.
    primary: Option<V3Instance>,
}

#[derive(Deserialize)]
struct V3Instance {
    id: String,
    attributes: Option<Flat>,
}

/// The wanted resources whose keys begin with `prefix`, which is `data.` for data sources.
pub fn resources(modules: &[Module], prefix: &str, wanted: TypeFilter) -> Vec<Resource<'static>> {
    let mut resources = Vec::new();
    for Module { path, resources: entries } in modules {
        let module = path
            .iter()
            .skip(1)
            .fold(Address::default(), |parent, name| parent.child("module", name, None));
        let entries = entries.iter().flatten();
        resources.extend(entries.filter_map(|(key, entry)| {
            resource(&module, key.strip_prefix(prefix)?, entry, wanted)
        }));
    }
    resources
}

fn resource(
    module: &Address,
    key: &str,
    entry: &V3Resource,
    wanted: TypeFilter,
) -> Option<Resource<'static>> {
    let mut steps = key.split('.');
    let kind = steps.next().filter(|kind| *kind != "data" && wanted(kind))?;
    let name = steps.next()?;
    let index = steps.next().and_then(|index| index.parse().ok()).map(Key::Index);
    let V3Instance { id, attributes } = entry.primary.as_ref()?;
    let mut attributes = attributes.as_ref().map(unflatten).unwrap_or_default();
    attributes.insert("id".into(), id.clone().into());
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
