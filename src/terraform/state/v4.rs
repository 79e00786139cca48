//! Reads state version 4, which is written by Terraform 0.12 and later and by OpenTofu.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::flat::{Flat, unflatten};
use super::resource::{Attributes, Resource, Unparsed};
use super::{StateError, TypeFilter, provider_key, provider_source};
use crate::terraform::address::{Address, Key};
use crate::util::json::Raw;

/// One entry of the state's `resources`: a resource block and its instances.
#[derive(Deserialize)]
pub struct Block<'a> {
    /// Left as raw JSON, like `provider`. Consecutive blocks mostly share both, so they are parsed
    /// only when they change.
    module: Option<Raw<'a>>,
    mode: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    name: Cow<'a, str>,
    provider: Option<Raw<'a>>,
    #[serde(default)]
    instances: Vec<Instance<'a>>,
}

impl Block<'_> {
    /// Whether this is the dummy block that [`super::chunks::complete`] adds at the end of a piece.
    pub fn is_cut_marker(&self) -> bool {
        self.mode == "cut"
    }

    pub fn is_data(&self) -> bool {
        self.mode == "data"
    }

    fn module(&self) -> Result<Address, StateError> {
        let Self { module: Some(json), kind, name, .. } = self else {
            return Ok(Address::default());
        };
        let invalid =
            |_| StateError(format!("the module of {kind}.{name} is not a Terraform address"));
        serde_json::from_str(json.get()).map_err(invalid)
    }
}

#[derive(Deserialize)]
struct Instance<'a> {
    index_key: Option<Key>,
    deposed: Option<String>,
    #[serde(default)]
    schema_version: u64,
    /// OpenTofu puts the provider here when a resource's instances use different ones.
    provider: Option<String>,
    #[serde(borrow)]
    attributes: Option<Unparsed<'a>>,
    /// Takes the place of `attributes` until the first refresh after an upgrade from version 3.
    attributes_flat: Option<Flat>,
    sensitive_attributes: Option<Vec<Value>>,
    identity: Option<Raw<'a>>,
}

/// The instances of the wanted blocks in this `mode`, without deposed objects.
pub fn resources<'a>(
    blocks: Vec<Block<'a>>,
    mode: &str,
    wanted: TypeFilter,
) -> Result<Vec<Resource<'a>>, StateError> {
    let mut resources = Vec::with_capacity(blocks.len());
    let mut provider = ProviderCache::default();
    let mut module_json = None;
    let mut module = Address::default();
    for block in blocks.into_iter().filter(|block| block.mode == mode && wanted(block.kind)) {
        provider.update(&block);
        if block.module != module_json {
            module = block.module()?;
            module_json = block.module;
        }
        let current = block.instances.into_iter().filter(|instance| instance.deposed.is_none());
        resources.extend(current.map(|instance| Resource {
            address: module.child(block.kind, &block.name, instance.index_key),
            kind: block.kind.into(),
            provider: match &instance.provider {
                Some(own) => provider_key(Some(own)),
                None => provider.key.clone(),
            },
            source: provider.source.clone(),
            schema_version: instance.schema_version,
            identity: instance.identity.map_or("", Raw::get).into(),
            attributes: match instance.attributes {
                Some(attributes) => Attributes::Unparsed(attributes),
                None => {
                    Attributes::Parsed(unflatten(&instance.attributes_flat.unwrap_or_default()))
                }
            },
            sensitive: instance.sensitive_attributes.iter().flatten().map(sensitive_path).collect(),
        }));
    }
    Ok(resources)
}

/// The parsed provider of the latest block, which the next block can usually reuse.
#[derive(Default)]
struct ProviderCache<'a> {
    /// The cache key: the block's `provider` as JSON, and the first word of its type.
    parsed_from: Option<(&'a str, Option<&'a str>)>,
    key: String,
    source: Arc<str>,
}

impl<'a> ProviderCache<'a> {
    fn update(&mut self, block: &Block<'a>) {
        let json = block.provider.map_or("", Raw::get);
        let parsed_from = Some((json, block.kind.split('_').next()));
        if parsed_from != self.parsed_from {
            let text = serde_json::from_str::<String>(json).ok();
            let quoted = text.as_deref().and_then(|text| {
                let (_, rest) = text.split_once("provider[\"")?;
                rest.split('"').next()
            });
            let source = provider_source(quoted, block.kind);
            *self = Self { parsed_from, key: provider_key(text.as_deref()), source };
        }
    }
}

/// Reads one path in `sensitive_attributes`. A step's `value` is either an attribute name, or an
/// index that is wrapped with its type: `{"value": 0, "type": "number"}`.
fn sensitive_path(steps: &Value) -> Vec<Value> {
    let key = |step: &Value| step["value"].get("value").unwrap_or(&step["value"]).clone();
    steps.as_array().into_iter().flatten().map(key).collect()
}
