//! The syntax tree that both `.tf` and `.tf.json` files are read into, and the parser for `.tf`.

use std::collections::BTreeMap;
use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{self, Structure};

use super::{Files, SourceError, json};
use crate::util::text;

/// The contents of a file or a block.
#[derive(Clone, Default)]
pub struct Body {
    pub attributes: BTreeMap<String, Expression>,
    pub blocks: Vec<Block>,
}

/// A block. In `resource "aws_vpc" "main" {}`, the kind is `resource` and the rest are labels.
#[derive(Clone)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub body: Body,
}

impl Body {
    /// Reads and parses a file. If its name ends in `.json`, `read_json` converts it to a body.
    pub fn read(
        files: &dyn Files,
        path: &Path,
        read_json: json::Reader,
    ) -> Result<Self, SourceError> {
        let error_at = |line, cause| SourceError { path: path.into(), line: Some(line), cause };
        let bytes = text::to_utf8(files.read(path).map_err(|error| SourceError::new(path, error))?);
        if path.extension().is_some_and(|extension| extension == "json") {
            let json = serde_json::from_slice(&bytes);
            return Ok(read_json(
                &json.map_err(|error| error_at(error.line(), text::describe_json_error(&error)))?,
            ));
        }
        let source = String::from_utf8_lossy(&bytes);
        // Use only the error's message. Its `Display` quotes the line, which may contain a secret.
        let body = hcl_edit::parser::parse_body(&source);
        Ok(body.map_err(|error| error_at(error.location().line(), error.message().into()))?.into())
    }

    /// An attribute's value, if it is a string literal.
    pub fn string(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)?.as_str()
    }

    /// The body of the first nested block of this kind.
    pub fn block(&self, kind: &str) -> Option<&Self> {
        self.blocks.iter().find(|block| block.kind == kind).map(|block| &block.body)
    }
}

impl Block {
    /// The name of the argument that the block sets: `ingress` for both `ingress {}` and
    /// `dynamic "ingress" {}`.
    pub fn argument(&self) -> &str {
        self.labels.first().filter(|_| self.kind == "dynamic").unwrap_or(&self.kind)
    }
}

impl From<structure::Body> for Body {
    fn from(parsed: structure::Body) -> Self {
        let mut body = Self::default();
        for structure in parsed {
            match structure {
                Structure::Attribute(attribute) => {
                    body.attributes.insert(attribute.key.as_str().into(), attribute.value);
                }
                Structure::Block(block) => body.blocks.push(Block {
                    kind: block.ident.as_str().into(),
                    labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
                    body: block.body.into(),
                }),
            }
        }
        body
    }
}

pub fn parse_expression(text: &str) -> Option<Expression> {
    hcl_edit::parser::parse_expr(text).ok()
}
