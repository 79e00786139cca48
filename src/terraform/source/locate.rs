//! Finds a resource's block in the code, with the line and text of each of its arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::{Files, read_text};
use super::tree::ModuleTree;
use crate::terraform::address::Address;
use crate::terraform::hcl::{Body, Expression, Syntax, parse_body};
use crate::terraform::write::Argument;

/// Where a resource's block is, and what is written in it.
pub struct ResourceBlock {
    pub file: PathBuf,
    pub line: usize,
    /// The arguments and nested blocks, by dotted path.
    pub arguments: BTreeMap<String, Written>,
}

/// An argument or nested block, as it is written in the code.
pub struct Written {
    pub line: usize,
    /// The source text of the argument's value. A block has none.
    pub expression: Option<String>,
    /// The entries or elements, if the value is an object or list literal.
    pub elements: Option<Vec<Argument>>,
}

/// Finds the block of the resource at `address`. `.tf.json` files are not searched, because the HCL
/// that driftwire suggests could not be pasted into them.
pub fn locate(files: &dyn Files, root: &Path, address: &Address) -> Option<ResourceBlock> {
    let (modules, kind, name) = address.names()?;
    let tree = ModuleTree::load(files, root).ok()?;
    let tree =
        modules.iter().try_fold(&tree, |caller, name| caller.calls.get(*name)?.as_ref().ok())?;
    tree.module.file_names.iter().map(|name| tree.module.folder.join(name)).find_map(|file| {
        let source = read_text(files, &file).ok()?.replace("\r\n", "\n");
        let body = parse_body(&source).ok()?;
        let block = body.blocks_of("resource").find(|block| block.labels == [kind, name])?;
        let text = SourceText(&source);
        let mut arguments = BTreeMap::new();
        text.record(&block.body, "", &mut arguments);
        Some(ResourceBlock { file, line: text.line(block.start), arguments })
    })
}

/// The text of a file, in which the parser's positions are looked up.
struct SourceText<'a>(&'a str);

impl SourceText<'_> {
    /// Records each argument in `body` and its nested blocks. Where a path repeats, the first wins.
    fn record(&self, body: &Body, prefix: &str, arguments: &mut BTreeMap<String, Written>) {
        for (name, value) in &body.attributes {
            arguments.entry(format!("{prefix}{name}")).or_insert(Written {
                line: self.line(value.span.start),
                expression: Some(self.snippet(value)),
                elements: self.elements(value),
            });
        }
        for block in &body.blocks {
            let path = format!("{prefix}{}", block.kind);
            self.record(&block.body, &format!("{path}."), arguments);
            let line = self.line(block.start);
            arguments.entry(path).or_insert(Written { line, expression: None, elements: None });
        }
    }

    fn elements(&self, expression: &Expression) -> Option<Vec<Argument>> {
        match &expression.syntax {
            Syntax::Tuple(items) => {
                Some(items.iter().map(|item| (String::new(), self.snippet(item))).collect())
            }
            Syntax::Object(entries) => Some(
                entries
                    .iter()
                    .map(|(key, value)| (self.snippet(key), self.snippet(value)))
                    .collect(),
            ),
            _ => None,
        }
    }

    fn line(&self, position: usize) -> usize {
        self.0[..position].matches('\n').count() + 1
    }

    /// The text of an expression, with the indentation of its first line removed from every line.
    fn snippet(&self, Expression { span, .. }: &Expression) -> String {
        let line = self.0[..span.start].rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        self.0[span.clone()].trim().replace(&format!("\n{indent}"), "\n")
    }
}
