//! Reads a plan's `configuration`, which says which arguments the code sets and gives the values of
//! constants. Terraform leaves `dynamic` blocks and `ignore_changes` out of it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::terraform::address::Address;
use crate::terraform::facts::{Argument, Code, Provider, SourceFacts};

/// The resource and provider blocks of the code that a plan was made from.
#[derive(Default)]
pub struct Configuration {
    /// The resource blocks, by address without keys. Each has the name of its provider
    /// configuration, spelled as in source facts.
    blocks: BTreeMap<String, (String, Code)>,
    providers: BTreeMap<String, Provider>,
}

impl Configuration {
    pub(super) fn read(json: &Value) -> Self {
        let mut configuration = Self::default();
        for (key, provider) in entries(&json["provider_config"]) {
            let default_tags = provider["expressions"]["default_tags"][0].get("tags").map(argument);
            let provider = Provider { default_tags, ..Provider::default() };
            configuration.providers.insert(key.replace(':', "."), provider);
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
