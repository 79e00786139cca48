//! Reads the code in one module's folder, and merges its override files into the others.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;

use super::syntax::{Block, Body};
use super::{Files, SourceError, json};

/// The parsed code of one module.
pub struct Module {
    pub folder: PathBuf,
    /// Every top-level block except `locals`.
    pub blocks: Vec<Block>,
    pub locals: BTreeMap<String, Expression>,
}

impl Module {
    pub fn read(files: &dyn Files, folder: &Path) -> Result<Self, SourceError> {
        let names = files.list(folder).map_err(|error| SourceError::new(folder, error))?;
        let mut code_files: Vec<_> = names
            .iter()
            .filter_map(|name| Some((is_override(stem(name, &names)?), name)))
            .collect();
        if code_files.is_empty() {
            return Err(SourceError::new(folder, "no .tf files here; give a module's own folder"));
        }
        // Override files sort last, so that the blocks they change have already been read.
        code_files.sort();

        let mut module =
            Self { folder: folder.into(), blocks: Vec::new(), locals: BTreeMap::new() };
        for (from_override, name) in code_files {
            for block in Body::read(files, &folder.join(name), json::configuration)?.blocks {
                module.add(block, from_override);
            }
        }
        Ok(module)
    }

    fn add(&mut self, block: Block, from_override: bool) {
        if block.kind == "locals" {
            return self.locals.extend(block.body.attributes);
        }
        let is_same_block = |other: &&mut Block| {
            (&other.kind, &other.labels) == (&block.kind, &block.labels)
                && other.body.string("alias") == block.body.string("alias")
        };
        match from_override.then(|| self.blocks.iter_mut().find(is_same_block)).flatten() {
            Some(original) => apply_override(&mut original.body, block.body),
            None => self.blocks.push(block),
        }
    }

    /// Each variable's name and declaration.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &Body)> {
        let blocks = self.blocks.iter().filter(|block| block.kind == "variable");
        blocks.filter_map(|block| Some((block.labels.first()?, &block.body)))
    }
}

/// A code file's name without its extensions, or `None` if the file is not loaded. As in OpenTofu,
/// `x.tf` is not loaded if there is an `x.tofu`.
pub fn stem<'a>(name: &'a str, siblings: &[String]) -> Option<&'a str> {
    let (base, json) = name.strip_suffix(".json").map_or((name, ""), |base| (base, ".json"));
    let is_shadowed = |stem: &&str| siblings.contains(&format!("{stem}.tofu{json}"));
    let stem =
        base.strip_suffix(".tofu").or(base.strip_suffix(".tf").filter(|stem| !is_shadowed(stem)));
    stem.filter(|_| !name.starts_with('.'))
}

pub fn is_override(stem: &str) -> bool {
    stem == "override" || stem.ends_with("_override")
}

/// Merges a block from an override file into the original. It replaces whole arguments and all
/// nested blocks of a type, except that `lifecycle` is merged argument by argument.
fn apply_override(original: &mut Body, mut new: Body) {
    for lifecycle in new.blocks.iter_mut().filter(|block| block.kind == "lifecycle") {
        for (name, value) in original.block("lifecycle").iter().flat_map(|old| &old.attributes) {
            lifecycle.body.attributes.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
    let is_replaced = |name: &str| {
        new.attributes.contains_key(name) || new.blocks.iter().any(|block| block.argument() == name)
    };
    original.attributes.retain(|name, _| !is_replaced(name));
    original.blocks.retain(|block| !is_replaced(block.argument()));
    original.attributes.extend(new.attributes);
    original.blocks.extend(new.blocks);
}
