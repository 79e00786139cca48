//! One folder of code: which files count, and how override files amend the others.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;

use super::syntax::{Block, Body};
use super::{Files, SourceError, json};

pub struct Module {
    pub folder: PathBuf,
    pub blocks: Vec<Block>,
    pub locals: BTreeMap<String, Expression>,
}

impl Module {
    pub fn read(files: &dyn Files, folder: &Path) -> Result<Self, SourceError> {
        let names = files.list(folder).map_err(|error| SourceError::new(folder, error))?;
        let mut code: Vec<_> = names
            .iter()
            .filter_map(|name| Some((is_override(stem(name, &names)?), name)))
            .collect();
        if code.is_empty() {
            return Err(SourceError::new(folder, "no .tf files here; give a module's own folder"));
        }
        code.sort();

        let mut module =
            Self { folder: folder.into(), blocks: Vec::new(), locals: BTreeMap::new() };
        for (overrides, name) in code {
            for block in Body::read(files, &folder.join(name), json::configuration)?.blocks {
                module.add(block, overrides);
            }
        }
        Ok(module)
    }

    fn add(&mut self, block: Block, overrides: bool) {
        if block.kind == "locals" {
            return self.locals.extend(block.body.attributes);
        }
        let same = |other: &&mut Block| {
            (&other.kind, &other.labels) == (&block.kind, &block.labels)
                && other.body.string("alias") == block.body.string("alias")
        };
        match overrides.then(|| self.blocks.iter_mut().find(same)).flatten() {
            Some(original) => amend(&mut original.body, block.body),
            None => self.blocks.push(block),
        }
    }

    /// Each variable's name and declaration.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &Body)> {
        let blocks = self.blocks.iter().filter(|block| block.kind == "variable");
        blocks.filter_map(|block| Some((block.labels.first()?, &block.body)))
    }
}

/// The name of a file of code, without its extensions. OpenTofu prefers `x.tofu` to `x.tf`.
pub fn stem<'a>(name: &'a str, siblings: &[String]) -> Option<&'a str> {
    let (base, json) = name.strip_suffix(".json").map_or((name, ""), |base| (base, ".json"));
    let shadowed = |stem: &&str| siblings.contains(&format!("{stem}.tofu{json}"));
    let stem = base.strip_suffix(".tofu").or(base.strip_suffix(".tf").filter(|it| !shadowed(it)));
    stem.filter(|_| !name.starts_with('.'))
}

pub fn is_override(stem: &str) -> bool {
    stem == "override" || stem.ends_with("_override")
}

/// An override replaces whole arguments and kinds of block, but `lifecycle` argument by argument.
fn amend(original: &mut Body, mut new: Body) {
    for lifecycle in new.blocks.iter_mut().filter(|block| block.kind == "lifecycle") {
        for (name, value) in original.block("lifecycle").iter().flat_map(|old| &old.attributes) {
            lifecycle.body.attributes.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
    let replaced = |name: &str| {
        new.attributes.contains_key(name) || new.blocks.iter().any(|block| block.argument() == name)
    };
    original.attributes.retain(|name, _| !replaced(name));
    original.blocks.retain(|block| !replaced(block.argument()));
    original.attributes.extend(new.attributes);
    original.blocks.extend(new.blocks);
}
