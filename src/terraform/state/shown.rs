//! A state as `terraform show -json` prints it.

use serde::Deserialize;
use serde_json::Value;

use super::resource::{Attributes, Resource, Unparsed};
use super::{Wanted, provider_source};
use crate::terraform::address::{Address, Key};
use crate::util::json::Raw;

#[derive(Deserialize)]
pub struct Values<'a> {
    #[serde(borrow)]
    root_module: Module<'a>,
    pub outputs: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Module<'a> {
    address: Option<Address>,
    #[serde(borrow, default)]
    resources: Vec<Instance<'a>>,
    #[serde(default)]
    child_modules: Vec<Module<'a>>,
}

/// Its own `address` is not used: Terraform 0.12 left the module and the key out of it.
#[derive(Deserialize)]
struct Instance<'a> {
    mode: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    name: String,
    index: Option<Key>,
    deposed_key: Option<String>,
    provider_name: Option<String>,
    #[serde(default)]
    schema_version: u64,
    #[serde(borrow)]
    values: Option<Unparsed<'a>>,
    /// The shape of the values, with `true` at each that is sensitive.
    #[serde(default)]
    sensitive_values: Value,
    identity: Option<Raw<'a>>,
}

pub fn resources(values: Values<'_>, wanted: Wanted) -> Vec<Resource<'_>> {
    let (mut resources, mut modules) = (Vec::new(), vec![values.root_module]);
    while let Some(mut module) = modules.pop() {
        modules.append(&mut module.child_modules);
        let at = module.address.unwrap_or_default();
        let current = module
            .resources
            .into_iter()
            .filter(|it| it.mode == "managed" && wanted(it.kind) && it.deposed_key.is_none());
        resources.extend(current.map(|instance| Resource {
            address: at.child(instance.kind, &instance.name, instance.index),
            kind: instance.kind.into(),
            // This form does not tell which of a provider's configurations was used.
            provider: String::new(),
            source: provider_source(instance.provider_name.as_deref(), instance.kind),
            schema_version: instance.schema_version,
            identity: instance.identity.map_or("", Raw::get).into(),
            attributes: Attributes::Unparsed(instance.values.unwrap_or_default()),
            sensitive: marked(&instance.sensitive_values),
        }));
    }
    resources
}

impl Resource<'static> {
    /// A resource from its values in a plan, unless it is not AWS's.
    pub fn shown(address: Address, kind: &str, values: &Value, marks: &Value) -> Option<Self> {
        let values = values.as_object().filter(|_| kind.starts_with("aws_"))?;
        Some(Self {
            address,
            kind: kind.to_owned().into(),
            provider: String::new(),
            source: "".into(),
            schema_version: 0,
            identity: "".into(),
            attributes: Attributes::Parsed(values.clone()),
            sensitive: marked(marks),
        })
    }
}

fn marked(marks: &Value) -> Vec<Vec<Value>> {
    let below = |(key, marks): (Value, &Value)| {
        marked(marks).into_iter().map(move |path| [vec![key.clone()], path].concat())
    };
    match marks {
        Value::Bool(true) => vec![Vec::new()],
        Value::Array(all) => (0_u64..).map(Value::from).zip(all).flat_map(below).collect(),
        Value::Object(all) => {
            all.iter().map(|(key, it)| (key.as_str().into(), it)).flat_map(below).collect()
        }
        _ => Vec::new(),
    }
}
