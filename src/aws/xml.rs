//! The XML of a query API's answer, as the JSON that CloudTrail would log for it.

use roxmltree::{Document, Node};
use serde_json::Value as Json;

/// What is inside the root, or inside the `...Result` that IAM and STS wrap around it.
pub fn to_json(xml: &str) -> Option<Json> {
    let document = Document::parse(xml).ok()?;
    let root = document.root_element();
    let result = root.children().find(|child| child.tag_name().name().ends_with("Result"));
    Some(convert(result.unwrap_or(root)))
}

/// The text of the first element of this name, wherever it is.
pub fn text_of(xml: &str, name: &str) -> Option<String> {
    let document = Document::parse(xml).ok()?;
    document.descendants().find(|node| node.tag_name().name() == name)?.text().map(Into::into)
}

fn convert(node: Node) -> Json {
    let children = || node.children().filter(Node::is_element);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().into(),
        Some("item" | "member") => children().map(convert).collect(),
        Some(_) => children().map(|child| (child.tag_name().name(), convert(child))).collect(),
    }
}
