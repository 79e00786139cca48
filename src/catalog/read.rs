//! The readers that many tables share, and helpers for writing others.
//!
//! A reader turns JSON from a call, a state or the code into text. Values that mean the same must
//! give the same text, because that text is what is compared and shown.

use serde_json::Value as Json;

use super::node::Node;
use crate::model::{Member, Policy, document};

/// The first node, as it is written.
pub fn text(nodes: &[Node]) -> Option<String> {
    nodes.first()?.scalar()
}

/// `true` or `false`, from a boolean or from a status such as `ENABLED`.
pub fn flag(nodes: &[Node]) -> Option<String> {
    match text(nodes)?.to_ascii_lowercase().as_str() {
        "true" | "enabled" | "enabling" | "creating" => Some("true".into()),
        "false" | "disabled" | "disabling" => Some("false".into()),
        _ => None,
    }
}

/// Text that AWS converts to lower case, such as an RDS identifier.
pub fn lowercase(nodes: &[Node]) -> Option<String> {
    Some(text(nodes)?.to_lowercase())
}

/// The part after the last slash, so that a name matches an ARN that ends with it.
pub fn tail(nodes: &[Node]) -> Option<String> {
    text(nodes)?.rsplit('/').next().map(Into::into)
}

/// A list whose order matters, joined with commas.
pub fn list(nodes: &[Node]) -> Option<String> {
    Some(nodes.iter().map(|node| node.scalar()).collect::<Option<Vec<_>>>()?.join(", "))
}

/// A map, or a list of objects with `name` and `value`, as sorted `name=value` pairs.
pub fn pairs(nodes: &[Node]) -> Option<String> {
    let entries = |node: &Node| match (node.json().get("name"), node.json().get("value")) {
        (Some(_), Some(_)) => vec![node.text("name").zip(node.text("value"))],
        _ => node.fields().map(|(key, value)| Some((key.into(), value.scalar()?))).collect(),
    };
    let pairs =
        nodes.iter().flat_map(entries).map(|pair| pair.map(|(key, value)| key + "=" + &value));
    Some(sorted(pairs.collect::<Option<_>>()?, ", "))
}

/// An IAM policy, in its normalized form.
pub fn policy(nodes: &[Node]) -> Option<String> {
    Some(Policy::parse(nodes.first()?.json())?.to_string())
}

/// A JSON document other than an IAM policy. `{}` counts as empty.
pub fn json(nodes: &[Node]) -> Option<String> {
    Some(document(nodes.first()?.json())?.to_string())
        .filter(|text| text != "{}")
        .or(Some("".into()))
}

/// Reads a member that is just an id. This is the default reader for a set.
pub fn id(node: Node) -> Option<Vec<Member>> {
    member(node.scalar()?, "")
}

/// What a set's reader returns for one member. The key identifies the member within its set.
pub fn member(key: String, value: impl Into<String>) -> Option<Vec<Member>> {
    Some(vec![Member::keyed(key, value.into())])
}

/// One part of a [`summary`]: its label, the paths of its value, and a default that is left out.
///
/// Where the API and Terraform name a value differently, give both paths, joined with `|`.
pub struct Part(pub &'static str, pub &'static str, pub &'static str);

/// Summarizes a block in one line of `label=value` parts, such as `container=web port=80`.
pub fn summary(node: Node, parts: &[Part]) -> String {
    let part = |Part(label, paths, default): &Part| {
        let value = sorted(paths.split('|').flat_map(|path| node.texts(path)).collect(), ",");
        (!value.is_empty() && value != *default).then(|| format!("{label}={value}"))
    };
    parts.iter().filter_map(part).collect::<Vec<_>>().join(" ")
}

/// Summarizes a list of blocks whose order does not matter.
pub fn summaries(nodes: &[Node], parts: &[Part]) -> String {
    sorted(nodes.iter().map(|node| summary(*node, parts)).collect(), "; ")
}

/// Sorts and joins the texts, dropping empty and repeated ones.
pub fn sorted(mut texts: Vec<String>, separator: &str) -> String {
    texts.retain(|text| !text.is_empty());
    texts.sort();
    texts.dedup();
    texts.join(separator)
}

/// Replaces a list of names and values with nested objects, so that paths can reach the values. An
/// entry with the name `stickiness.enabled` becomes `enabled` inside `stickiness`.
pub fn pivot(request: &mut Json, list: &str, name: &str, value: &str) {
    let mut object = Json::Object(Default::default());
    for entry in Node::new(request).all(list) {
        let Some(name) = entry.text(name) else { return };
        let slot = name.splitn(8, '.').fold(&mut object, |slot, step| {
            if !slot.is_object() {
                *slot = Json::Null;
            }
            &mut slot[step]
        });
        *slot = entry.text(value).unwrap_or_default().into();
    }
    if let Some(request) = request.as_object_mut() {
        request.insert(if list.is_empty() { "attributes" } else { list }.into(), object);
    }
}
