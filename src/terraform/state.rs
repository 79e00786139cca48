//! State files, version 4. Attributes stay unparsed until the catalogue asks for one by name, so
//! what it does not ask for, secrets above all, is never copied out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::address::{Address, Key};
use crate::shape::scalar;
use crate::text::json_fault;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StateError(String);

pub struct State<'a> {
    pub lineage: String,
    pub serial: u64,
    /// The current objects of the AWS provider's managed resources.
    pub resources: Vec<Resource<'a>>,
}

pub struct Resource<'a> {
    pub address: Address,
    pub kind: &'a str,
    /// The provider's configuration, as source facts name it: `aws`, `module.a.aws.west`.
    pub provider: String,
    pub identity: Value,
    attributes: BTreeMap<Cow<'a, str>, &'a RawValue>,
    sensitive: Vec<Value>,
}

#[derive(Deserialize)]
struct RawState<'a> {
    version: Option<u64>,
    encryption_version: Option<String>,
    lineage: Option<String>,
    #[serde(default)]
    serial: u64,
    #[serde(borrow)]
    resources: Option<Vec<RawResource<'a>>>,
}

#[derive(Deserialize)]
struct RawResource<'a> {
    module: Option<Address>,
    mode: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    name: String,
    provider: Option<String>,
    #[serde(default)]
    instances: Vec<RawInstance<'a>>,
}

#[derive(Deserialize)]
struct RawInstance<'a> {
    index_key: Option<Key>,
    deposed: Option<String>,
    /// OpenTofu puts the provider here when a resource's instances use different ones.
    provider: Option<String>,
    #[serde(borrow)]
    attributes: Option<BTreeMap<Cow<'a, str>, &'a RawValue>>,
    sensitive_attributes: Option<Vec<Value>>,
    #[serde(default)]
    identity: Value,
}

impl<'a> State<'a> {
    pub fn parse(json: &'a [u8]) -> Result<Self, StateError> {
        let refuse = |cause: &str| Err(StateError(cause.into()));
        if !json.trim_ascii_start().starts_with(b"{") {
            return refuse("this is not a Terraform state");
        }
        let raw: RawState<'a> = serde_json::from_slice(json).map_err(|error| {
            let doubt = if error.is_data() { ", so this is not a Terraform state" } else { "" };
            StateError(format!("line {}: {}{doubt}", error.line(), json_fault(&error)))
        })?;
        let lineage = match (raw.version, raw.lineage) {
            _ if raw.encryption_version.is_some() => {
                return refuse("the state is encrypted; give the output of `tofu state pull`");
            }
            (Some(4), Some(lineage)) => lineage,
            (Some(4), None) | (None, _) => return refuse("this is not a Terraform state"),
            (Some(other), _) => {
                return refuse(&format!("state version {other} is not supported, only version 4"));
            }
        };

        let mut resources = Vec::new();
        for resource in raw.resources.unwrap_or_default() {
            if resource.mode != "managed" || !resource.kind.starts_with("aws_") {
                continue;
            }
            let module = resource.module.unwrap_or_default();
            for instance in resource.instances.into_iter().filter(|it| it.deposed.is_none()) {
                let address = module.child(resource.kind, &resource.name, instance.index_key);
                let Some(attributes) = instance.attributes else {
                    return refuse(&format!(
                        "{address} has no attributes; run `terraform apply -refresh-only`"
                    ));
                };
                let provider = instance.provider.as_ref().or(resource.provider.as_ref());
                resources.push(Resource {
                    address,
                    kind: resource.kind,
                    provider: provider.map_or_else(|| "aws".into(), |text| provider_key(text)),
                    identity: instance.identity,
                    attributes,
                    sensitive: instance.sensitive_attributes.unwrap_or_default(),
                });
            }
        }
        Ok(Self { lineage, serial: raw.serial, resources })
    }
}

impl Resource<'_> {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.contains_key(attribute)
    }

    /// The value at a dotted path, or null. A step into a block takes its first element.
    pub fn get(&self, path: &str) -> Value {
        let mut steps = path.split('.');
        let raw = steps.next().and_then(|name| self.attributes.get(name));
        let top: Value =
            raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
        steps.fold(top, |value, step| value[0][step].clone())
    }

    /// The scalar at a dotted path, unless it is null or empty.
    pub fn text(&self, path: &str) -> Option<String> {
        scalar(&self.get(path)).filter(|text| !text.is_empty())
    }

    /// The values marked sensitive, each with the name of the attribute that holds it.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, Value)> {
        self.sensitive.iter().filter_map(|path| {
            let (first, rest) = path.as_array()?.split_first()?;
            let name = first["value"].as_str()?;
            // A step that cannot be followed, as into a set, leaves all below it sensitive.
            let mut value = self.get(name);
            for step in rest {
                let key = step["value"].get("value").unwrap_or(&step["value"]);
                let inner = match key {
                    Value::String(key) => value.get(key),
                    _ => key.as_u64().and_then(|index| value.get(usize::try_from(index).ok()?)),
                };
                let Some(inner) = inner else { break };
                value = inner.clone();
            }
            Some((name, value))
        })
    }
}

/// `module.a.provider["registry.terraform.io/hashicorp/aws"].west` becomes `module.a.aws.west`.
fn provider_key(text: &str) -> String {
    match text
        .split_once("provider[")
        .and_then(|(module, rest)| Some((module, rest.split_once(']')?.1)))
    {
        // OpenTofu's `for_each` on a provider adds a key after the alias.
        Some((module, alias)) => format!("{module}aws{}", alias.split('[').next().unwrap_or("")),
        None => text.replacen("provider.", "", 1),
    }
}

/// Whether a file that begins with `head` is a state, whatever it is called.
pub fn looks_like_state(head: &[u8]) -> bool {
    let has = |key: &str| memchr::memmem::find(head, key.as_bytes()).is_some();
    head.trim_ascii_start().starts_with(b"{")
        && has("\"lineage\"")
        && (has("\"serial\"") || has("\"outputs\""))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_current_managed_objects_count() {
        let object = json!({"attributes": {"id": "vpc-1"}});
        let state = json!({"version": 4, "lineage": "l", "resources": [
            {"mode": "data", "type": "aws_vpc", "name": "read", "instances": [object]},
            {"mode": "managed", "type": "random_id", "name": "other", "instances": [object]},
            {"module": "module.a[\"x\"]", "mode": "managed", "type": "aws_vpc", "name": "main",
             "instances": [
                {"index_key": 0, "deposed": "0000abcd", "attributes": {"id": "vpc-0"}},
                {"index_key": 0, "status": "tainted", "attributes": {"id": "vpc-1"},
                 "provider": "provider[\"registry.opentofu.org/hashicorp/aws\"].each[\"eu\"]"},
            ]},
        ]})
        .to_string();
        let [only] = &State::parse(state.as_bytes()).unwrap().resources[..] else { panic!() };
        assert_eq!(only.address.to_string(), "module.a[\"x\"].aws_vpc.main[0]");
        assert_eq!(
            (only.text("id").unwrap().as_str(), only.provider.as_str()),
            ("vpc-1", "aws.each")
        );
    }

    #[test]
    fn refusals_name_the_cause() {
        for (state, cause) in [
            (r#"{"version": 3, "lineage": "l"}"#, "state version 3"),
            (r#"{"lineage": "l", "encryption_version": "v0"}"#, "encrypted"),
            (r#"{"format_version": "1.2"}"#, "not a Terraform state"),
            ("[]", "not a Terraform state"),
            ("{\n\"version\": 4,", "line 2: the JSON is cut short"),
            (r#"{"version": "hunter2"}"#, "a field has the wrong type"),
        ] {
            let error = State::parse(state.as_bytes()).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
