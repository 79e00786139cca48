//! Where a resource is written, and how.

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

pub struct Located {
    pub file: PathBuf,
    pub line: usize,
    /// By dotted path.
    pub arguments: BTreeMap<String, Written>,
}

pub struct Written {
    pub line: usize,
    /// A block has none.
    pub expression: Option<String>,
    /// The entries of an object or the elements of a list, where those are written out.
    pub elements: Option<Vec<Argument>>,
}

/// Code in JSON is not searched: nothing printed as HCL could be pasted there.
pub fn locate(files: &dyn Files, root: &Path, address: &Address) -> Option<Located> {
    let (modules, kind, name) = address.names()?;
    let (installed, mut folder) = (installed_modules(files, root).ok()?, root.to_owned());
    for (depth, name) in modules.iter().enumerate() {
        let caller = Module::read(files, &folder).ok()?;
        let call = caller.blocks.iter().find(|it| it.kind == "module" && it.labels == [*name])?;
        folder = folder_of(&installed, &folder, &call.body, &modules[..=depth])?;
    }
    let names = files.list(&folder).ok()?;
    let code = names.iter().filter(|it| stem(it, &names).is_some_and(|stem| !is_override(stem)));
    code.map(|name| folder.join(name)).find_map(|file| {
        let bytes = text::to_utf8(files.read(&file).ok()?);
        let source = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let body = hcl_edit::parser::parse_body(&source).ok()?;
        let block = body.get_blocks("resource").find(|it| it.has_exact_labels(&[kind, name]))?;
        let (text, mut arguments) = (Text(&source), BTreeMap::new());
        text.note(&block.body, "", &mut arguments);
        Some(Located { file, line: text.line(block.ident.span()), arguments })
    })
}

struct Text<'a>(&'a str);

impl Text<'_> {
    fn note(&self, body: &Body, prefix: &str, arguments: &mut BTreeMap<String, Written>) {
        for structure in body {
            let (name, expression) = match structure {
                Structure::Attribute(attribute) => (&attribute.key, Some(&attribute.value)),
                Structure::Block(block) => {
                    self.note(
                        &block.body,
                        &format!("{prefix}{}.", block.ident.as_str()),
                        arguments,
                    );
                    (&block.ident, None)
                }
            };
            arguments.entry(format!("{prefix}{}", name.as_str())).or_insert(Written {
                line: self.line(name.span()),
                expression: expression.map(|it| self.at(it.span())),
                elements: expression.and_then(|it| self.elements(it)),
            });
        }
    }

    fn elements(&self, expression: &Expression) -> Option<Vec<Argument>> {
        let key = |key: &ObjectKey| self.at(key.span());
        match expression {
            Expression::Array(all) => {
                Some(all.iter().map(|it| (String::new(), self.at(it.span()))).collect())
            }
            Expression::Object(all) => {
                Some(all.iter().map(|(name, it)| (key(name), self.at(it.expr().span()))).collect())
            }
            _ => None,
        }
    }

    fn before(&self, span: &Option<Range<usize>>) -> &str {
        span.as_ref().and_then(|span| self.0.get(..span.start)).unwrap_or_default()
    }

    fn line(&self, span: Option<Range<usize>>) -> usize {
        self.before(&span).matches('\n').count() + 1
    }

    /// Without the indentation of the line that it starts on.
    fn at(&self, span: Option<Range<usize>>) -> String {
        let line = self.before(&span).rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        let text = span.and_then(|span| self.0.get(span)).unwrap_or_default();
        text.trim().replace(&format!("\n{indent}"), "\n")
    }
}
