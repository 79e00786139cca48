//! Reads a state as `terraform show -json` prints it.

use serde::Deserialize;
use serde_json::Value;

use super::resource::{Attributes, Resource, Unparsed};
use super::{TypeFilter, provider_source};
use crate::terraform::address::{Address, Key};
use crate::util::json::Raw;

/// The `values` object of the output.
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

/// One resource instance. Its `address` is not read, because Terraform 0.12 left the module and the
/// key out of it.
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

/// The wanted managed resources and data sources.
pub fn resources(
    values: Values<'_>,
    wanted: TypeFilter,
    wanted_data: TypeFilter,
) -> (Vec<Resource<'_>>, Vec<Resource<'_>>) {
    let mut resources = Vec::new();
    let mut data_sources = Vec::new();
    let mut modules = vec![values.root_module];
    while let Some(mut module) = modules.pop() {
        modules.append(&mut module.child_modules);
        let module_address = module.address.unwrap_or_default();
        for instance in
            module.resources.into_iter().filter(|instance| instance.deposed_key.is_none())
        {
            let list = match instance.mode {
                "managed" if wanted(instance.kind) => &mut resources,
                "data" if wanted_data(instance.kind) => &mut data_sources,
                _ => continue,
            };
            list.push(Resource {
                address: module_address.child(instance.kind, &instance.name, instance.index),
                kind: instance.kind.into(),
                // This format does not say which provider configuration was used.
                provider: String::new(),
                source: provider_source(instance.provider_name.as_deref(), instance.kind),
                schema_version: instance.schema_version,
                identity: instance.identity.map_or("", Raw::get).into(),
                attributes: Attributes::Unparsed(instance.values.unwrap_or_default()),
                sensitive: sensitive_paths(&instance.sensitive_values),
            });
        }
    }
    (resources, data_sources)
}

impl Resource<'static> {
    /// Builds a resource from its values in a plan. Returns `None` if it has no values, or is not
    /// an AWS resource.
    pub fn from_plan(address: Address, kind: &str, values: &Value, marks: &Value) -> Option<Self> {
        let values = values.as_object().filter(|_| kind.starts_with("aws_"))?;
        Some(Self {
            address,
            kind: kind.to_owned().into(),
            provider: String::new(),
            source: "".into(),
            schema_version: 0,
            identity: "".into(),
            attributes: Attributes::Parsed(values.clone()),
            sensitive: sensitive_paths(marks),
        })
    }
}

/// The path of each `true` in `marks`. For example, `{"tags": {"a": true}}` gives `tags`, `a`.
fn sensitive_paths(marks: &Value) -> Vec<Vec<Value>> {
    let paths_under = |(key, marks): (Value, &Value)| {
        sensitive_paths(marks).into_iter().map(move |path| [vec![key.clone()], path].concat())
    };
    match marks {
        Value::Bool(true) => vec![Vec::new()],
        Value::Array(elements) => {
            (0_u64..).map(Value::from).zip(elements).flat_map(paths_under).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.as_str().into(), field))
            .flat_map(paths_under)
            .collect(),
        _ => Vec::new(),
    }
}
