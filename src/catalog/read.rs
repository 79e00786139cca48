//! The readers that many tables share. Each gives one spelling for all that mean the same.

use serde_json::Value as Json;

use super::node::Node;
use crate::model::{Member, Policy, document};

pub fn text(nodes: &[Node]) -> Option<String> {
    nodes.first()?.scalar()
}

pub fn flag(nodes: &[Node]) -> Option<String> {
    match text(nodes)?.to_ascii_lowercase().as_str() {
        "true" | "enabled" | "enabling" | "creating" => Some("true".into()),
        "false" | "disabled" | "disabling" => Some("false".into()),
        _ => None,
    }
}

pub fn lowercase(nodes: &[Node]) -> Option<String> {
    Some(text(nodes)?.to_lowercase())
}

/// A name, whether it is given bare or at the end of an ARN.
pub fn tail(nodes: &[Node]) -> Option<String> {
    text(nodes)?.rsplit('/').next().map(Into::into)
}

/// A list whose order matters.
pub fn list(nodes: &[Node]) -> Option<String> {
    Some(nodes.iter().map(|node| node.scalar()).collect::<Option<Vec<_>>>()?.join(", "))
}

/// A map, or a list of names with values.
pub fn pairs(nodes: &[Node]) -> Option<String> {
    let entries = |node: &Node| match (node.json().get("name"), node.json().get("value")) {
        (Some(_), Some(_)) => vec![node.text("name").zip(node.text("value"))],
        _ => node.fields().map(|(key, value)| Some((key.into(), value.scalar()?))).collect(),
    };
    let pairs = nodes.iter().flat_map(entries).map(|it| it.map(|(key, value)| key + "=" + &value));
    Some(sorted(pairs.collect::<Option<_>>()?, ", "))
}

pub fn policy(nodes: &[Node]) -> Option<String> {
    Some(Policy::parse(nodes.first()?.json())?.to_string())
}

/// Any other JSON document.
pub fn json(nodes: &[Node]) -> Option<String> {
    Some(document(nodes.first()?.json())?.to_string()).filter(|it| it != "{}").or(Some("".into()))
}

pub fn id(node: Node) -> Option<Vec<Member>> {
    member(node.scalar()?, "")
}

pub fn member(key: String, value: impl Into<String>) -> Option<Vec<Member>> {
    Some(vec![Member::keyed(key, value.into())])
}

/// A label, the paths of its value, and the value that goes without saying.
pub struct Part(pub &'static str, pub &'static str, pub &'static str);

/// A block in a line: `label=value` for each part that it has.
pub fn summary(node: Node, parts: &[Part]) -> String {
    let part = |Part(label, paths, usual): &Part| {
        let value = sorted(paths.split('|').flat_map(|path| node.texts(path)).collect(), ",");
        (!value.is_empty() && value != *usual).then(|| format!("{label}={value}"))
    };
    parts.iter().filter_map(part).collect::<Vec<_>>().join(" ")
}

/// Blocks whose order does not matter.
pub fn summaries(nodes: &[Node], parts: &[Part]) -> String {
    sorted(nodes.iter().map(|node| summary(*node, parts)).collect(), "; ")
}

pub fn sorted(mut texts: Vec<String>, separator: &str) -> String {
    texts.retain(|text| !text.is_empty());
    texts.sort();
    texts.dedup();
    texts.join(separator)
}

/// Turns a list of names with values into the object that they describe, split at each dot.
pub fn pivot(request: &mut Json, list: &str, name: &str, value: &str) {
    let mut object = Json::Object(Default::default());
    for entry in Node::new(request).all(list) {
        let Some(name) = entry.text(name) else { return };
        let place = name.splitn(8, '.').fold(&mut object, |place, step| {
            if !place.is_object() {
                *place = Json::Null;
            }
            &mut place[step]
        });
        *place = entry.text(value).unwrap_or_default().into();
    }
    if let Some(request) = request.as_object_mut() {
        request.insert(if list.is_empty() { "attributes" } else { list }.into(), object);
    }
}
