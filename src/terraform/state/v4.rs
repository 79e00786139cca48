//! State version 4: Terraform from 0.12 on, and OpenTofu.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::flat::{Flat, unflatten};
use super::resource::{Attributes, Resource, Unparsed};
use super::{StateError, Wanted, provider_key, provider_source};
use crate::terraform::address::{Address, Key};
use crate::util::json::Raw;

#[derive(Deserialize)]
pub struct Block<'a> {
    /// As JSON, like `provider`. Neighbours mostly share both, so they are seldom parsed.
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
    /// Whether this is what [`super::pieces::complete`] ends a piece with.
    pub fn marks_a_cut(&self) -> bool {
        self.mode == "cut"
    }

    fn module(&self) -> Result<Address, StateError> {
        let Self { module: Some(json), kind, name, .. } = self else {
            return Ok(Address::default());
        };
        let fault =
            |_| StateError(format!("the module of {kind}.{name} is not a Terraform address"));
        serde_json::from_str(json.get()).map_err(fault)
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
    /// In their place, until the first refresh after an upgrade from version 3.
    attributes_flat: Option<Flat>,
    sensitive_attributes: Option<Vec<Value>>,
    identity: Option<Raw<'a>>,
}

pub fn resources(blocks: Vec<Block<'_>>, wanted: Wanted) -> Result<Vec<Resource<'_>>, StateError> {
    let (mut resources, mut provider) = (Vec::with_capacity(blocks.len()), Provider::default());
    let (mut module_json, mut module) = (None, Address::default());
    for block in blocks.into_iter().filter(|block| block.mode == "managed" && wanted(block.kind)) {
        provider.become_that_of(&block);
        if block.module != module_json {
            (module_json, module) = (block.module, block.module()?);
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
            sensitive: instance.sensitive_attributes.iter().flatten().map(path).collect(),
        }));
    }
    Ok(resources)
}

/// The provider of the latest block.
#[derive(Default)]
struct Provider<'a> {
    /// Its JSON, and the first word of the block's type.
    told_by: Option<(&'a str, Option<&'a str>)>,
    key: String,
    source: Arc<str>,
}

impl<'a> Provider<'a> {
    fn become_that_of(&mut self, block: &Block<'a>) {
        let json = block.provider.map_or("", Raw::get);
        let told_by = Some((json, block.kind.split('_').next()));
        if told_by != self.told_by {
            let text = serde_json::from_str::<String>(json).ok();
            let quoted =
                text.as_deref().and_then(|it| it.split_once("provider[\"")?.1.split('"').next());
            let source = provider_source(quoted, block.kind);
            *self = Self { told_by, key: provider_key(text.as_deref()), source };
        }
    }
}

/// A step holds an attribute's name, or an index wrapped with its type.
fn path(steps: &Value) -> Vec<Value> {
    let key = |step: &Value| step["value"].get("value").unwrap_or(&step["value"]).clone();
    steps.as_array().into_iter().flatten().map(key).collect()
}
