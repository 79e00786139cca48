//! Parses and edits one Rego file, which may be in Rego v0 or v1.

use std::num::{NonZeroU32, NonZeroUsize};

use regorus::unstable::{self, Ref, Rule};
use regorus::{Engine, PolicyLengthConfig};

use super::engine_error;
use super::syntax::{Edit, rule_name, static_path};
use crate::policy::PolicyError;

/// A Rego file, with its syntax tree.
pub struct Module {
    pub file: String,
    pub text: String,
    pub tree: Ref<unstable::Module>,
    is_v0: bool,
}

/// An engine that accepts very long files and lines. OPA has no limit on either, and generated
/// lists of IP addresses are long.
pub fn engine() -> Engine {
    let mut engine = Engine::new();
    let max_size = NonZeroUsize::MIN.saturating_add(16 << 20);
    let max_col = NonZeroU32::MIN.saturating_add(16 << 20);
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col,
        max_file_bytes: max_size,
        max_lines: max_size,
    });
    engine
}

impl Module {
    pub fn parse(file: &str, text: &str) -> Result<Self, PolicyError> {
        let line =
            |error: &PolicyError| error.location.as_ref()?.rsplit(':').next()?.parse::<u32>().ok();
        // If both versions fail, the one that parsed further is probably the one that was meant.
        Self::parse_as(file, text, false).or_else(|v1| {
            Self::parse_as(file, text, true)
                .map_err(|v0| if line(&v0) > line(&v1) { v0 } else { v1 })
        })
    }

    fn parse_as(file: &str, text: &str, is_v0: bool) -> Result<Self, PolicyError> {
        let mut engine = engine();
        engine.set_rego_v0(is_v0);
        let with_file = |error: PolicyError| PolicyError {
            location: error.location.or_else(|| Some(file.into())),
            ..error
        };
        engine
            .add_policy(file.into(), text.into())
            .map_err(|error| with_file(engine_error(error)))?;
        let tree =
            engine.get_modules().first().ok_or_else(|| PolicyError::at(file, "it is empty"))?;
        Ok(Self { file: file.into(), text: text.into(), tree: tree.clone(), is_v0 })
    }

    /// Applies the edits to the text, and parses it again.
    pub fn edit(self, mut edits: Vec<Edit>) -> Result<Self, PolicyError> {
        if edits.is_empty() {
            return Ok(self);
        }
        // Work backwards, so that the remaining ranges stay valid. Of two insertions at the same
        // position, the later one ends up first.
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = self.text;
        for (range, new) in edits {
            text.replace_range(range, &new);
        }
        Self::parse_as(&self.file, &text, self.is_v0)
    }

    pub fn add_to(&self, engine: &mut Engine) -> Result<(), PolicyError> {
        engine.set_rego_v0(self.is_v0);
        engine.add_policy(self.file.clone(), self.text.clone()).map(drop).map_err(engine_error)
    }

    pub fn package(&self) -> Vec<String> {
        static_path(&self.tree.package.refr)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.tree.policy.iter().map(AsRef::as_ref)
    }

    /// A rule's path under `data`.
    pub fn path_of(&self, rule: &Rule) -> Vec<String> {
        [self.package(), static_path(rule_name(rule))].concat()
    }

    /// Expands a name used in this module to a full path from `data` or `input`. Example: after
    /// `import input.plan as tfplan`, `tfplan.variables` is `input.plan.variables`.
    pub fn resolve(&self, name: &[String]) -> Vec<String> {
        let Some((first, rest)) = name.split_first() else { return Vec::new() };
        let imported = self.tree.imports.iter().find_map(|import| {
            let path = static_path(&import.refr);
            let alias =
                import.r#as.as_ref().map(|alias| alias.text()).or(path.last().map(String::as_str));
            (alias == Some(first)).then_some(path)
        });
        match imported {
            Some(path) => [&path, rest].concat(),
            None if first == "data" || first == "input" => name.to_vec(),
            None => [&["data".to_owned()][..], &self.package(), name].concat(),
        }
    }
}
