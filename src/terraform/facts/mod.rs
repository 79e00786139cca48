//! Source facts: a JSON summary of what the Terraform code says and the state does not.
//!
//! [`super::source`] computes them, and `driftwire facts` stores them next to the state.

mod compare;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::address::Address;
use crate::util::text::{describe_json_error, digest};

/// The version of the file format.
const VERSION: u32 = 2;

/// A facts file is named after its state, with this suffix.
pub const SUFFIX: &str = ".driftwire.json";

/// The source facts of one root module and the modules that it calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceFacts {
    driftwire_facts: u32,
    /// The provider configurations, by name: `aws`, `aws.west`, `module.a.aws`.
    pub providers: BTreeMap<String, Provider>,
    /// The resource blocks, by address without keys. A block has several variants if its instances
    /// differ.
    pub resources: BTreeMap<String, Vec<Variant>>,
    /// The addresses of modules that could not be wholly read, and the old addresses in `moved`
    /// blocks. A state may have resources under them that are not in `resources`. The root module's
    /// address is empty.
    pub opaque: BTreeSet<String>,
    /// Set if the facts have values from one run or one state, so that they are not true of every
    /// workspace of the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_for: Option<OnlyFor>,
}

/// The one state that some facts are true of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OnlyFor {
    /// A digest of its lineage, unless the facts were written without a state that has one.
    pub lineage: Option<String>,
}

/// One configuration of the AWS provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provider {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_tags: Option<Argument>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_tags: IgnoreTags,
    /// See [`SourceFacts::assume_defaults`].
    #[serde(skip)]
    pub assumes_defaults: bool,
}

/// The provider's `ignore_tags` block.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IgnoreTags {
    pub keys: Vec<String>,
    pub key_prefixes: Vec<String>,
    /// The block could not be fully evaluated, so it may have more keys or prefixes.
    pub partial: bool,
}

/// The instances of a resource block for which the code evaluates to the same thing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// The addresses of those instances, which may contain `[*]`.
    pub addresses: Vec<Address>,
    #[serde(flatten)]
    pub code: Code,
}

/// What the code says about one resource instance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// The arguments that the code sets, by dotted path. One that is omitted or null is left out.
    pub arguments: BTreeMap<String, Argument>,
    /// The paths in `ignore_changes`. A list index is a step such as `[0]`, and the empty path
    /// stands for `all`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_changes: Vec<Vec<String>>,
    /// See [`SourceFacts::assume_defaults`].
    #[serde(skip)]
    pub assumes_defaults: bool,
}

/// An argument or nested block that the code sets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    /// The argument may turn out to be unset: it may be null, or a `dynamic` block that is empty.
    #[serde(skip_serializing_if = "is_default")]
    pub maybe: bool,
    /// The value, if the argument is in the catalogue and could be evaluated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The value is a list or map, and may have more elements than are recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// `value` is only a guess, from the defaults and `.tfvars` files of root variables that the
    /// run may have set from outside. If there is no `value`, the guess is that there are no
    /// such blocks.
    #[serde(skip_serializing_if = "is_default")]
    pub assumed: bool,
    /// Each plan reads the value, or a part of it, from AWS. It may change along with the resource.
    #[serde(skip_serializing_if = "is_default")]
    pub follows_cloud: bool,
}

/// The number in a step of an `ignore_changes` path that is a list index, such as `[0]`.
pub fn list_index(step: &str) -> Option<usize> {
    step.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Why a facts file could not be read.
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
            only_for: None,
        }
    }
}

impl SourceFacts {
    pub fn parse(json: &[u8]) -> Result<Self, SourceFactsError> {
        #[derive(Deserialize)]
        struct Header {
            driftwire_facts: u32,
        }
        let invalid =
            |error| SourceFactsError(format!("not a facts file: {}", describe_json_error(&error)));
        match serde_json::from_slice::<Header>(json).map_err(invalid)?.driftwire_facts {
            1 => serde_json::from_slice(json).map(Self::of_version_1).map_err(invalid),
            VERSION => serde_json::from_slice(json).map_err(invalid),
            other => {
                Err(SourceFactsError(format!("this release cannot read facts of version {other}")))
            }
        }
    }

    fn of_version_1(mut self) -> Self {
        for provider in self.providers.values_mut() {
            provider.assumes_defaults = true;
        }
        for variant in self.resources.values_mut().flatten() {
            variant.code.assumes_defaults = true;
        }
        self
    }

    /// The facts of code of which nothing is known.
    pub fn of_unread_code() -> Self {
        Self { opaque: [String::new()].into(), ..Self::default() }
    }

    /// Whether these are facts of version 1, which took each root variable's default for its value.
    /// They may leave out an argument that the run set, and have `ignore_tags` that it did not.
    pub fn assume_defaults(&self) -> bool {
        self.driftwire_facts == 1
    }

    /// Whether these may be the facts of the state with this lineage. Where the lineage cannot
    /// tell, one run's facts are used only if there is no other state.
    pub fn may_be_for(&self, lineage: Option<&str>, is_only_state: bool) -> bool {
        match (&self.only_for, lineage) {
            (None, _) => true,
            (Some(OnlyFor { lineage: Some(ours) }), Some(theirs)) => *ours == digest([theirs]),
            _ => is_only_state,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// Looks up a provider configuration. An empty key means that the state does not name one, and
    /// it matches if the code has only one.
    pub fn provider(&self, key: &str) -> Option<&Provider> {
        let only =
            self.providers.values().next().filter(|_| key.is_empty() && self.providers.len() == 1);
        self.providers.get(key).or(only)
    }

    /// Records the code of an instance. Instances with equal code share one variant.
    pub fn add(&mut self, address: Address, code: Code) {
        let variants = self.resources.entry(address.block()).or_default();
        match variants.iter_mut().find(|variant| variant.code == code) {
            Some(variant) => variant.addresses.push(address),
            None => variants.push(Variant { addresses: vec![address], code }),
        }
    }

    /// The code of one resource instance, from the most specific pattern that matches it.
    pub fn code(&self, address: &Address) -> Option<&Code> {
        let variants = self.resources.get(&address.block())?.iter();
        variants
            .flat_map(|variant| variant.addresses.iter().map(move |pattern| (pattern, variant)))
            .filter(|(pattern, _)| pattern.matches(address))
            .min_by_key(|(pattern, _)| pattern.wildcards())
            .map(|(_, variant)| &variant.code)
    }

    /// A copy that says only which resources the code has, without their arguments or providers.
    pub fn outline(&self) -> Self {
        let mut outline = Self { providers: BTreeMap::new(), ..self.clone() };
        for variant in outline.resources.values_mut().flatten() {
            variant.code = Code::default();
        }
        outline
    }

    /// Whether the code certainly has no such resource.
    pub fn lacks(&self, address: &Address) -> bool {
        !self.opaque.contains("") && !self.may_have(address)
    }

    /// Whether the code has the resource, or it is under an opaque address other than the root.
    fn may_have(&self, address: &Address) -> bool {
        let block = address.block();
        let contains_block = |prefix: &String| {
            block.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.code(address).is_some() || self.opaque.iter().any(contains_block)
    }

    /// Whether this could be the code of a state with these resources: at least half of them must
    /// be in it, or under an opaque address. Different states often reuse an address, so a few
    /// matches prove nothing.
    pub fn fits(&self, addresses: impl Iterator<Item = impl Borrow<Address>>) -> bool {
        let (found, lacking): (Vec<_>, Vec<_>) =
            addresses.partition(|address| self.may_have(address.borrow()));
        !found.is_empty() && found.len() >= lacking.len()
    }
}
