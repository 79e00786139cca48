//! What a plan tells of the code: constants, and which arguments are set. It has neither
//! `dynamic` blocks nor `ignore_changes`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::terraform::address::Address;
use crate::terraform::facts::{Argument, Code, Provider, SourceFacts};

#[derive(Default)]
pub struct Configuration {
    /// By address without keys, each with its provider's configuration as source facts name it.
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
        while let Some((at, module)) = modules.pop() {
            let calls = entries(&module["module_calls"]);
            modules
                .extend(calls.map(|(name, call)| (format!("{at}module.{name}."), &call["module"])));
            for resource in module["resources"].as_array().into_iter().flatten() {
                let text = |key| resource[key].as_str().unwrap_or_default();
                let arguments = arguments(&resource["expressions"]);
                configuration.blocks.insert(
                    format!("{at}{}", text("address")),
                    (
                        text("provider_config_key").replace(':', "."),
                        Code { arguments, ..Code::default() },
                    ),
                );
            }
        }
        configuration
    }

    pub fn has(&self, address: &str) -> bool {
        address.parse().is_ok_and(|address| self.block(&address).is_some())
    }

    pub fn sets(&self, address: &Address, argument: &str) -> bool {
        self.block(address).is_some_and(|(_, code)| code.arguments.contains_key(argument))
    }

    pub fn provider(&self, address: &Address) -> &str {
        self.block(address).map_or("aws", |(provider, _)| provider)
    }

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

/// By dotted path. Of several blocks of one name, none speaks for the others.
fn arguments(expressions: &Value) -> BTreeMap<String, Argument> {
    let mut all = BTreeMap::new();
    let is_set = |(_, it): &(&String, &Value)| it.get("constant_value") != Some(&Value::Null);
    for (name, expression) in entries(expressions).filter(is_set) {
        if let Some([block]) = expression.as_array().map(Vec::as_slice) {
            all.extend(
                arguments(block).into_iter().map(|(path, it)| (format!("{name}.{path}"), it)),
            );
        }
        all.insert(name.clone(), argument(expression));
    }
    all
}

fn argument(expression: &Value) -> Argument {
    Argument { value: expression.get("constant_value").cloned(), ..Argument::default() }
}

pub(super) fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json.as_object().into_iter().flatten()
}
