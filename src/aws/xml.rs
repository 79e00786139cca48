//! Converts the XML response of an AWS query API to the JSON that CloudTrail would log for it.

use roxmltree::{Document, Node};
use serde_json::Value as Json;

/// Converts the content of the root element, or of the `...Result` element in which IAM and STS
/// wrap it.
pub fn to_json(xml: &str) -> Option<Json> {
    let document = Document::parse(xml).ok()?;
    let root = document.root_element();
    let result = root.children().find(|child| child.tag_name().name().ends_with("Result"));
    Some(convert(result.unwrap_or(root)))
}

/// The text of the first element with this name, at any depth.
pub fn text_of(xml: &str, name: &str) -> Option<String> {
    let document = Document::parse(xml).ok()?;
    document.descendants().find(|node| node.tag_name().name() == name)?.text().map(Into::into)
}

/// An element becomes a string, an object, or an array if its children are EC2's `<item>` or IAM's
/// `<member>`.
fn convert(node: Node) -> Json {
    let children = || node.children().filter(Node::is_element);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().into(),
        Some("item" | "member") => children().map(convert).collect(),
        Some(_) => children().map(|child| (child.tag_name().name(), convert(child))).collect(),
    }
}
