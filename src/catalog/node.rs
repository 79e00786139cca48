//! Paths into JSON that hold across CloudTrail's encodings, and in a state too.
//!
//! Keys are `lowerCamel`, `UpperCamel` or `snake_case`. A list is `{"items": [...]}`, a plain
//! array, a bare object when it has one element, or `{}` when it has none. A path is dotted, and
//! `a|b.c` is whichever of the two is there.

use serde_json::Value;

use crate::model::scalar;

/// What CloudTrail writes in place of a value that it withholds.
const MASKS: [&str; 4] =
    ["<sensitiveDataRemoved>", "HIDDEN_DUE_TO_SECURITY_REASONS", "****", "***"];

#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Value);

impl<'a> Node<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self(value)
    }

    pub fn json(self) -> &'a Value {
        self.0
    }

    pub fn field(self, key: &str) -> Option<Self> {
        self.fields().find(|(name, _)| same_key(name, key)).map(|(_, node)| node)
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
            (Value::Null, _) => Vec::new(),
            _ => vec![self],
        }
    }

    /// Everything at a path, through any lists on the way. An empty list is there, and has nothing.
    pub fn find(self, path: &str) -> Option<Vec<Self>> {
        let mut found = path.split('|').filter_map(|path| self.walk(path));
        let is_filled = |nodes: &Vec<Self>| !nodes.iter().all(|node| node.is_blank());
        let first = found.next()?;
        Some(if is_filled(&first) { first } else { found.find(is_filled).unwrap_or(first) })
    }

    fn walk(self, path: &str) -> Option<Vec<Self>> {
        path.split_terminator('.').try_fold(self.elements(), |nodes, step| {
            let mut inner = nodes.into_iter().filter_map(|node| node.field(step)).peekable();
            inner.peek()?;
            Some(inner.flat_map(Self::elements).collect())
        })
    }

    pub fn all(self, path: &str) -> Vec<Self> {
        self.find(path).unwrap_or_default()
    }

    pub fn text(self, path: &str) -> Option<String> {
        self.all(path).into_iter().find_map(Self::scalar)
    }

    /// The text at a path, unless it is empty.
    pub fn given(self, path: &str) -> Option<String> {
        self.text(path).filter(|text| !text.is_empty())
    }

    /// Every text at a path that is not empty.
    pub fn texts(self, path: &str) -> Vec<String> {
        self.all(path).into_iter().filter_map(Self::scalar).filter(|it| !it.is_empty()).collect()
    }

    pub fn number(self, path: &str) -> Option<i32> {
        self.text(path)?.parse().ok()
    }

    pub fn is_true(self, path: &str) -> bool {
        self.text(path).as_deref() == Some("true")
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

    pub fn is_blank(self) -> bool {
        match self.0 {
            Value::String(text) => text.is_empty(),
            Value::Array(elements) => elements.iter().all(|element| Self(element).is_blank()),
            Value::Object(_) => self.fields().all(|(_, inner)| inner.is_blank()),
            other => other.is_null(),
        }
    }

    pub fn is_masked(self) -> bool {
        self.scalar().is_some_and(|text| is_masked(&text))
    }
}

pub fn is_masked(text: &str) -> bool {
    MASKS.contains(&text)
}

pub fn same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}
