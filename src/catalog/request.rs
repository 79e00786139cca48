//! Paths into a call's parameters that hold across CloudTrail's encodings.
//!
//! Keys are `lowerCamel` or `UpperCamel`. A list is `{"items": [...]}`, a plain array, a bare
//! object when it has one element, or `{}` when it has none.

use serde_json::Value;

use crate::shape::scalar;

/// What CloudTrail writes in place of a value that it withholds.
const MASKS: [&str; 3] = ["<sensitiveDataRemoved>", "HIDDEN_DUE_TO_SECURITY_REASONS", "****"];

#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Value);

impl<'a> Node<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self(value)
    }

    /// What is inside the wrapper of this name, if there is one.
    pub fn unwrap_in(self, wrapper: &str) -> Self {
        self.field(wrapper).unwrap_or(self)
    }

    pub fn field(self, key: &str) -> Option<Self> {
        self.fields().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, node)| node)
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.0.as_object().into_iter().flatten();
        entries
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.as_str(), Self(value)))
    }

    /// The elements of a list, or the node itself.
    pub fn elements(self) -> Vec<Self> {
        match (self.0, self.field("items").or_else(|| self.field("item"))) {
            (_, Some(items)) => items.elements(),
            (Value::Array(elements), _) => elements.iter().map(Self).collect(),
            (Value::Object(entries), _) if entries.is_empty() => Vec::new(),
            _ => vec![self],
        }
    }

    /// Everything at a dotted path, through any lists on the way.
    pub fn all(self, path: &str) -> Vec<Self> {
        path.split('.').fold(vec![self], |nodes, step| {
            nodes.into_iter().filter_map(|node| node.field(step)).flat_map(Self::elements).collect()
        })
    }

    pub fn text(self, path: &str) -> Option<String> {
        self.all(path).into_iter().find_map(Self::scalar)
    }

    pub fn number(self, path: &str) -> Option<i32> {
        self.text(path)?.parse().ok()
    }

    /// The ids in the list at `path`, whose elements are bare or have them under `key`.
    pub fn ids(self, path: &str, key: &str) -> Vec<String> {
        let id = |element: Self| element.scalar().or_else(|| element.text(key));
        self.all(path).into_iter().filter_map(id).collect()
    }

    /// The node as text. EC2 wraps some scalars as `{"value": ...}` or `{"content": ...}`.
    pub fn scalar(self) -> Option<String> {
        scalar(self.0).or_else(|| scalar(self.field("value").or(self.field("content"))?.0))
    }
}

pub fn is_masked(text: &str) -> bool {
    MASKS.contains(&text)
}
