//! Finds a resource's block in the code, with the line and text of each of its arguments.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};

use super::module::{Module, is_override, stem};
use super::{Files, folder_of, installed_modules};
use crate::terraform::address::Address;
use crate::terraform::write::Argument;
use crate::util::text;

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
    let installed = installed_modules(files, root).ok()?;
    let mut folder = root.to_owned();
    for (depth, name) in modules.iter().enumerate() {
        let caller = Module::read(files, &folder).ok()?;
        let call =
            caller.blocks.iter().find(|block| block.kind == "module" && block.labels == [*name])?;
        folder = folder_of(&installed, &folder, &call.body, &modules[..=depth])?;
    }
    let names = files.list(&folder).ok()?;
    let code_files =
        names.iter().filter(|name| stem(name, &names).is_some_and(|stem| !is_override(stem)));
    code_files.map(|name| folder.join(name)).find_map(|file| {
        let bytes = text::to_utf8(files.read(&file).ok()?);
        let source = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let body = hcl_edit::parser::parse_body(&source).ok()?;
        let block =
            body.get_blocks("resource").find(|block| block.has_exact_labels(&[kind, name]))?;
        let text = SourceText(&source);
        let mut arguments = BTreeMap::new();
        text.record(&block.body, "", &mut arguments);
        Some(ResourceBlock { file, line: text.line(block.ident.span()), arguments })
    })
}

/// The text of a file, in which the parser's spans are looked up.
struct SourceText<'a>(&'a str);

impl SourceText<'_> {
    /// Records each argument in `body` and its nested blocks. Where a path repeats, the first wins.
    fn record(&self, body: &Body, prefix: &str, arguments: &mut BTreeMap<String, Written>) {
        for structure in body {
            let (name, expression) = match structure {
                Structure::Attribute(attribute) => (&attribute.key, Some(&attribute.value)),
                Structure::Block(block) => {
                    self.record(
                        &block.body,
                        &format!("{prefix}{}.", block.ident.as_str()),
                        arguments,
                    );
                    (&block.ident, None)
                }
            };
            arguments.entry(format!("{prefix}{}", name.as_str())).or_insert(Written {
                line: self.line(name.span()),
                expression: expression.map(|value| self.snippet(value.span())),
                elements: expression.and_then(|value| self.elements(value)),
            });
        }
    }

    fn elements(&self, expression: &Expression) -> Option<Vec<Argument>> {
        let key = |key: &ObjectKey| self.snippet(key.span());
        match expression {
            Expression::Array(array) => Some(
                array.iter().map(|element| (String::new(), self.snippet(element.span()))).collect(),
            ),
            Expression::Object(object) => Some(
                object
                    .iter()
                    .map(|(name, value)| (key(name), self.snippet(value.expr().span())))
                    .collect(),
            ),
            _ => None,
        }
    }

    fn before(&self, span: &Option<Range<usize>>) -> &str {
        span.as_ref().and_then(|span| self.0.get(..span.start)).unwrap_or_default()
    }

    fn line(&self, span: Option<Range<usize>>) -> usize {
        self.before(&span).matches('\n').count() + 1
    }

    /// The text of a span, with the indentation of its first line removed from every line.
    fn snippet(&self, span: Option<Range<usize>>) -> String {
        let line = self.before(&span).rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        let text = span.and_then(|span| self.0.get(span)).unwrap_or_default();
        text.trim().replace(&format!("\n{indent}"), "\n")
    }
}
