//! Writes the blocks that bring an unmanaged object under Terraform.

use serde_json::Value as Json;

use super::masking::{Masker, PathTraits};
use super::values::{elements, is_zero};
use super::{Shape, Usage};
use crate::terraform::address::quote;
use crate::terraform::write::{self, Argument, argument};

/// An `import` block and its `resource` block. `configuration` has the arguments that the provider
/// generated, and `name` is what to call the resource. `region` is given if the provider takes one for
/// each resource, so that the blocks work in a root module of any region.
pub fn import_blocks(
    kind: &str,
    id: &str,
    name: &str,
    region: Option<&str>,
    shape: &Shape,
    configuration: &Json,
) -> String {
    let label = match write::label(name) {
        label if label.starts_with(|letter: char| letter.is_ascii_alphabetic()) => label,
        label => format!("imported_{label}"),
    };
    let id = match region {
        Some(region) if !id.starts_with("arn:") => format!("{id}@{region}"),
        _ => id.into(),
    };
    let import = write::block(
        "import",
        &[argument("to", format!("{kind}.{label}")), argument("id", quote(&id))],
    );
    let mut arguments = Vec::from_iter(region.map(|region| argument("region", quote(region))));
    arguments.extend(Writer { masker: Masker::of_type(kind) }.arguments(shape, configuration, &[]));
    format!("{import}\n\n{}", write::block(&format!("resource \"{kind}\" \"{label}\""), &arguments))
}

struct Writer {
    masker: Masker,
}

impl Writer {
    /// The arguments that are set, and then the blocks.
    fn arguments(&self, shape: &Shape, values: &Json, outer: &[String]) -> Vec<Argument> {
        let mut attributes = Vec::new();
        let mut blocks = Vec::new();
        for (name, field) in shape.arguments() {
            let value = &values[name];
            let path = [outer, std::slice::from_ref(name)].concat();
            let traits = PathTraits { is_flagged: field.is_sensitive, ends_in_map_key: false };
            let is_left_out = outer.is_empty()
                && ["id", "region", "tags_all", "timeouts"].contains(&name.as_str());
            // `false` may differ from the default, but an empty text or a zero means "not set".
            if is_left_out
                || value.is_null()
                || is_zero(value) && !value.is_boolean() && field.usage != Usage::Required
            {
                continue;
            } else if field.is_block() {
                let all =
                    if value.is_array() { elements(value) } else { std::slice::from_ref(value) };
                let block = |values| {
                    argument("", write::block(name, &self.arguments(&field.shape, values, &path)))
                };
                blocks.extend(all.iter().map(block));
            } else if self.has_secret(&path, traits, value) {
                blocks.insert(
                    0,
                    argument("", format!("# {name} is sensitive. Set it before you apply.")),
                );
            } else {
                attributes.push(argument(name, write::literal(value)));
            }
        }
        [attributes, blocks].concat()
    }

    fn has_secret(&self, path: &[String], traits: PathTraits, value: &Json) -> bool {
        match value {
            Json::Array(all) => all.iter().any(|element| self.has_secret(path, traits, element)),
            Json::Object(entries) => entries.iter().any(|(key, inner)| {
                let traits = PathTraits { ends_in_map_key: true, ..traits };
                self.has_secret(&[path, std::slice::from_ref(key)].concat(), traits, inner)
            }),
            _ => self.masker.is_secret(path, traits, value),
        }
    }
}
