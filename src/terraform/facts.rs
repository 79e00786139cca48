//! Source facts: what the code says and the state cannot, in the form that is stored.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::address::Address;
use crate::util::text::describe_json_error;

const VERSION: u32 = 1;

/// What a facts file adds to the name of the state that it lies beside.
pub const SUFFIX: &str = ".driftwire.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceFacts {
    driftwire_facts: u32,
    /// By provider configuration: `aws`, `aws.west`, `module.a.aws`.
    pub providers: BTreeMap<String, Provider>,
    /// By block address. A block has several variants where its instances differ.
    pub resources: BTreeMap<String, Vec<Variant>>,
    /// Modules that could not be read, and old names of moved blocks. Nothing is known of what a
    /// state holds under them.
    pub opaque: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provider {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_tags: Option<Argument>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_tags: IgnoreTags,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IgnoreTags {
    pub keys: Vec<String>,
    pub key_prefixes: Vec<String>,
    /// There may be more than these.
    pub partial: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub addresses: Vec<Address>,
    #[serde(flatten)]
    pub code: Code,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// By dotted path. An argument that the code omits, or sets to null, is absent.
    pub arguments: BTreeMap<String, Argument>,
    /// Paths without their list indexes. The empty path stands for `all`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_changes: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    /// It may be null, or a `dynamic` block that may be empty.
    #[serde(skip_serializing_if = "is_default")]
    pub maybe: bool,
    /// Only for catalogued arguments, and only where the code tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The value is a list or map that has more elements than these.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// The value rests on a root variable, which a command line can override.
    #[serde(skip_serializing_if = "is_default")]
    pub assumed: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, thiserror::Error)]
#[error("{0}; write it again with `driftwire facts`")]
pub struct SourceFactsError(String);

impl Default for SourceFacts {
    fn default() -> Self {
        Self {
            driftwire_facts: VERSION,
            providers: BTreeMap::new(),
            resources: BTreeMap::new(),
            opaque: BTreeSet::new(),
        }
    }
}

impl SourceFacts {
    pub fn parse(json: &[u8]) -> Result<Self, SourceFactsError> {
        #[derive(Deserialize)]
        struct Header {
            driftwire_facts: u32,
        }
        let fault =
            |error| SourceFactsError(format!("not a facts file: {}", describe_json_error(&error)));
        match serde_json::from_slice::<Header>(json).map_err(fault)?.driftwire_facts {
            VERSION => serde_json::from_slice(json).map_err(fault),
            other => {
                Err(SourceFactsError(format!("this release cannot read facts of version {other}")))
            }
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// A state that does not name the configuration can have used only the one that there is.
    pub fn provider(&self, key: &str) -> Option<&Provider> {
        let only =
            self.providers.values().next().filter(|_| key.is_empty() && self.providers.len() == 1);
        self.providers.get(key).or(only)
    }

    pub fn add(&mut self, address: Address, code: Code) {
        let variants = self.resources.entry(address.block()).or_default();
        match variants.iter_mut().find(|variant| variant.code == code) {
            Some(variant) => variant.addresses.push(address),
            None => variants.push(Variant { addresses: vec![address], code }),
        }
    }

    /// The code of one resource instance.
    pub fn code(&self, address: &Address) -> Option<&Code> {
        let variants = self.resources.get(&address.block())?.iter();
        variants
            .flat_map(|variant| variant.addresses.iter().map(move |pattern| (pattern, variant)))
            .filter(|(pattern, _)| pattern.matches(address))
            .min_by_key(|(pattern, _)| pattern.wildcards())
            .map(|(_, variant)| &variant.code)
    }

    /// Only which resources the code has.
    pub fn outline(&self) -> Self {
        let mut outline = Self { providers: BTreeMap::new(), ..self.clone() };
        outline.resources.values_mut().flatten().for_each(|variant| variant.code = Code::default());
        outline
    }

    /// Whether the code certainly has no such resource.
    pub fn lacks(&self, address: &Address) -> bool {
        let block = address.block();
        let hides = |prefix: &String| {
            block.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.code(address).is_none() && !self.opaque.iter().any(hides)
    }

    /// Whether this could be the code of a state with these resources. Addresses repeat across
    /// states, so a few in common prove nothing.
    pub fn fits(&self, addresses: impl Iterator<Item = impl Borrow<Address>>) -> bool {
        let (lacking, found): (Vec<_>, Vec<_>) =
            addresses.map(|it| self.lacks(it.borrow())).partition(|lacks| *lacks);
        !found.is_empty() && found.len() >= lacking.len()
    }
}
