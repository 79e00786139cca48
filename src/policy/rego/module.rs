//! One file of Rego, in whichever version of the language it is written.

use std::num::{NonZeroU32, NonZeroUsize};

use regorus::unstable::{self, Ref, Rule};
use regorus::{Engine, PolicyLengthConfig};

use super::fault;
use super::syntax::{Edit, head, path};
use crate::policy::Fault;

pub struct Module {
    pub file: String,
    pub text: String,
    pub tree: Ref<unstable::Module>,
    is_v0: bool,
}

/// OPA sets no limit on a file or a line, and generated lists of addresses are long.
pub fn engine() -> Engine {
    let mut engine = Engine::new();
    let most = NonZeroUsize::MIN.saturating_add(16 << 20);
    let max_col = NonZeroU32::MIN.saturating_add(16 << 20);
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col,
        max_file_bytes: most,
        max_lines: most,
    });
    engine
}

impl Module {
    pub fn parse(file: &str, text: &str) -> Result<Self, Fault> {
        let line = |it: &Fault| it.place.as_ref()?.rsplit(':').next()?.parse::<u32>().ok();
        // If it is neither version, the one that got further is the one that was meant.
        Self::parse_as(file, text, false).or_else(|v1| {
            Self::parse_as(file, text, true)
                .map_err(|v0| if line(&v0) > line(&v1) { v0 } else { v1 })
        })
    }

    fn parse_as(file: &str, text: &str, is_v0: bool) -> Result<Self, Fault> {
        let mut engine = engine();
        engine.set_rego_v0(is_v0);
        let placed = |it: Fault| Fault { place: it.place.or_else(|| Some(file.into())), ..it };
        engine.add_policy(file.into(), text.into()).map_err(|error| placed(fault(error)))?;
        let tree = engine.get_modules().first().ok_or_else(|| Fault::at(file, "it is empty"))?;
        Ok(Self { file: file.into(), text: text.into(), tree: tree.clone(), is_v0 })
    }

    pub fn edit(self, mut edits: Vec<Edit>) -> Result<Self, Fault> {
        if edits.is_empty() {
            return Ok(self);
        }
        // From the end, so that ranges hold. At one place, a later edit lands before an earlier one.
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = self.text;
        for (range, new) in edits {
            text.replace_range(range, &new);
        }
        Self::parse_as(&self.file, &text, self.is_v0)
    }

    pub fn add_to(&self, engine: &mut Engine) -> Result<(), Fault> {
        engine.set_rego_v0(self.is_v0);
        engine.add_policy(self.file.clone(), self.text.clone()).map(drop).map_err(fault)
    }

    pub fn package(&self) -> Vec<String> {
        path(&self.tree.package.refr)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.tree.policy.iter().map(AsRef::as_ref)
    }

    /// Where a rule is under `data`.
    pub fn path_of(&self, rule: &Rule) -> Vec<String> {
        [self.package(), path(head(rule))].concat()
    }

    /// A name as it is written here, spelt out from `data` or `input`.
    pub fn resolve(&self, name: &[String]) -> Vec<String> {
        let Some((first, rest)) = name.split_first() else { return Vec::new() };
        let imported = self.tree.imports.iter().find_map(|import| {
            let path = path(&import.refr);
            let alias =
                import.r#as.as_ref().map(|it| it.text()).or(path.last().map(String::as_str));
            (alias == Some(first)).then_some(path)
        });
        match imported {
            Some(path) => [&path, rest].concat(),
            None if first == "data" || first == "input" => name.to_vec(),
            None => [&["data".to_owned()][..], &self.package(), name].concat(),
        }
    }
}
