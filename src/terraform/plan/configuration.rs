//! Reads a plan's `configuration`, which says which arguments the code sets and gives the values of
//! constants. Terraform leaves `dynamic` blocks and `ignore_changes` out of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::terraform::address::Address;
use crate::terraform::facts::{Argument, Code, IgnoreTags, Provider, SourceFacts};

/// The resource and provider blocks of the code that a plan was made from.
#[derive(Default)]
pub struct Configuration {
    /// The resource blocks, by address without keys. Each has the name of its provider
    /// configuration, spelled as in source facts.
    blocks: BTreeMap<String, (String, Code)>,
    /// The configurations of the AWS provider. Only their constant settings are known.
    pub providers: BTreeMap<String, Provider>,
}

impl Configuration {
    pub(super) fn read(json: &Value) -> Self {
        let mut configuration = Self::default();
        for (key, provider) in entries(&json["provider_config"]) {
            if provider["name"] == "aws" {
                let settings = provider_settings(&provider["expressions"]);
                configuration.providers.insert(key.replace(':', "."), settings);
            }
        }
        let mut modules = vec![(String::new(), &json["root_module"])];
        while let Some((prefix, module)) = modules.pop() {
            let calls = entries(&module["module_calls"]);
            modules.extend(
                calls.map(|(name, call)| (format!("{prefix}module.{name}."), &call["module"])),
            );
            for resource in module["resources"].as_array().into_iter().flatten() {
                let text = |key| resource[key].as_str().unwrap_or_default();
                let arguments = arguments(&resource["expressions"]);
                configuration.blocks.insert(
                    format!("{prefix}{}", text("address")),
                    (
                        text("provider_config_key").replace(':', "."),
                        Code { arguments, ..Code::default() },
                    ),
                );
            }
        }
        configuration
    }

    /// Whether the code has a block for the resource at this address.
    pub fn has(&self, address: &str) -> bool {
        address.parse().is_ok_and(|address| self.block(&address).is_some())
    }

    /// Whether the resource's block sets this argument.
    pub fn sets(&self, address: &Address, argument: &str) -> bool {
        self.block(address).is_some_and(|(_, code)| code.arguments.contains_key(argument))
    }

    /// The name of the resource's provider configuration, such as `aws.west`.
    pub fn provider(&self, address: &Address) -> &str {
        self.block(address).map_or("aws", |(provider, _)| provider)
    }

    /// Builds source facts for these resources.
    pub fn facts<'a>(&self, addresses: impl Iterator<Item = &'a Address>) -> SourceFacts {
        let mut facts = SourceFacts::default();
        facts.providers = self.providers.clone();
        for address in addresses {
            if let Some((_, code)) = self.block(address) {
                facts.add(address.clone(), code.clone());
            }
        }
        facts
    }

    fn block(&self, address: &Address) -> Option<&(String, Code)> {
        self.blocks.get(&address.block())
    }
}

/// Takes only the settings that verdicts need, because a provider block may also have access keys.
fn provider_settings(expressions: &Value) -> Provider {
    let ignored = |name: &str| match expressions["ignore_tags"][0].get(name) {
        Some(list) => Option::<Vec<String>>::deserialize(list.get("constant_value")?).ok(),
        None => Some(None),
    };
    let [keys, key_prefixes] = ["keys", "key_prefixes"].map(ignored);
    Provider {
        region: expressions["region"]["constant_value"].as_str().map(Into::into),
        default_tags: expressions["default_tags"][0].get("tags").map(argument),
        ignore_tags: IgnoreTags {
            partial: keys.is_none() || key_prefixes.is_none(),
            keys: keys.flatten().unwrap_or_default(),
            key_prefixes: key_prefixes.flatten().unwrap_or_default(),
        },
        ..Provider::default()
    }
}

/// The arguments that a block sets, by dotted path. A nested block's arguments are included only if
/// it is the only block of its name, because repeated blocks may differ.
fn arguments(expressions: &Value) -> BTreeMap<String, Argument> {
    let mut by_path = BTreeMap::new();
    for (name, expression) in entries(expressions) {
        if expression.get("constant_value") == Some(&Value::Null) {
            continue;
        }
        if let Some([block]) = expression.as_array().map(Vec::as_slice) {
            for (path, nested) in arguments(block) {
                by_path.insert(format!("{name}.{path}"), nested);
            }
        }
        by_path.insert(name.clone(), argument(expression));
    }
    by_path
}

fn argument(expression: &Value) -> Argument {
    Argument { value: expression.get("constant_value").cloned(), ..Argument::default() }
}

/// The entries of a JSON object. Any other value has none.
pub(super) fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json.as_object().into_iter().flatten()
}
