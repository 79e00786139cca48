//! Reads `.tf.json` and `.tfvars.json` files into the same tree as the native syntax.
//!
//! In JSON, a resource's nested block looks the same as an argument whose value is an object. Both
//! become attributes, which evaluate to the same values. Only Terraform's own blocks, such as
//! `resource` and `lifecycle`, become blocks.

use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::template::StringTemplate;
use serde_json::{Map, Value};

use super::syntax::{Block, Body, parse_expression};

/// Converts a file's JSON to a body: either [`configuration`] or [`variables`].
pub type Reader = fn(&Value) -> Body;

/// Reads a `.tf.json` file.
pub fn configuration(json: &Value) -> Body {
    body("", objects(json).into_iter().flatten())
}

/// Reads a `.tfvars.json` file, in which strings are not templates.
pub fn variables(json: &Value) -> Body {
    let entries = objects(json).into_iter().flatten();
    let attributes = entries.map(|(name, value)| (name.clone(), expression(value, false)));
    Body { attributes: attributes.collect(), blocks: Vec::new() }
}

/// How many labels `name` takes inside a block of kind `parent`, if it is a block there.
fn labels_of(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("", "resource") => Some(2),
        ("", "provider" | "module" | "variable")
        | ("resource" | "provider" | "content", "dynamic") => Some(1),
        ("", "locals" | "moved") | ("resource", "lifecycle") | ("dynamic", "content") => Some(0),
        _ => None,
    }
}

fn body<'a>(kind: &str, entries: impl Iterator<Item = (&'a String, &'a Value)>) -> Body {
    let mut body = Body::default();
    for (name, value) in entries.filter(|(name, _)| *name != "//") {
        if let Some(label_count) = labels_of(kind, name) {
            blocks(name, label_count, &[], value, &mut body.blocks);
            continue;
        }
        // These arguments are expressions in a string, with no `${}` around them.
        let is_code = matches!(
            (kind, name.as_str()),
            ("variable", "type") | ("dynamic", "iterator") | ("moved", "from")
        );
        let code = value.as_str().filter(|_| is_code).and_then(parse_expression);
        let templates = !matches!(kind, "variable" | "lifecycle");
        body.attributes.insert(name.clone(), code.unwrap_or_else(|| expression(value, templates)));
    }
    body
}

/// Collects the blocks of one kind. Each of their `label_count` labels is a level of JSON objects,
/// as in `{"aws_vpc": {"main": {}}}`.
fn blocks(kind: &str, label_count: usize, labels: &[String], json: &Value, into: &mut Vec<Block>) {
    for object in objects(json) {
        if labels.len() == label_count {
            let body = body(kind, object.iter());
            into.push(Block { kind: kind.into(), labels: labels.into(), body });
            continue;
        }
        for (label, inner) in object.iter().filter(|(label, _)| *label != "//") {
            blocks(kind, label_count, &[labels, std::slice::from_ref(label)].concat(), inner, into);
        }
    }
}

/// The objects in a value. Wherever the syntax takes an object, it also takes an array of them.
fn objects(json: &Value) -> Vec<&Map<String, Value>> {
    match json {
        Value::Array(elements) => elements.iter().filter_map(Value::as_object).collect(),
        other => other.as_object().into_iter().collect(),
    }
}

fn expression(json: &Value, templates: bool) -> Expression {
    match json {
        Value::Null => Expression::null(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_f64().unwrap_or_default().into(),
        Value::String(text) => string(text, templates),
        Value::Array(elements) => {
            elements.iter().map(|element| expression(element, templates)).collect()
        }
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                (ObjectKey::Expression(string(key, templates)), expression(value, templates))
            };
            entries.iter().map(entry).collect::<Object>().into()
        }
    }
}

fn string(text: &str, template: bool) -> Expression {
    let parse = template && (text.contains("${") || text.contains("%{"));
    match parse.then(|| hcl_edit::parser::parse_template(text)) {
        Some(Ok(template)) => StringTemplate::from(template).into(),
        _ => text.into(),
    }
}
