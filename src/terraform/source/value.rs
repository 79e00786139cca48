//! What can be known of an expression's value without running Terraform.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// The limit on how deeply a stored value nests. `serde_json` reads only 128 levels, and the
/// document around the value uses some of them.
const MAX_DEPTH: u8 = 64;

/// A Terraform value, which may be partly or wholly unknown.
#[derive(Debug, Clone, PartialEq)]
pub enum Val {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Val>),
    /// Like a list, but each element is its own key.
    Set(Vec<Val>),
    Map(BTreeMap<String, Val>),
    /// A list or map with these elements, and perhaps more.
    Partial(Box<Val>),
    /// The value is unknown, but it is not null. An example is `aws_vpc.main.id`.
    Present,
    /// The value is unknown, and may be null.
    Unknown,
    /// Evaluation fails here, which matters to `try` and `can`.
    Error,
}

impl Val {
    pub fn partial_if(self, partial: bool) -> Self {
        if partial { Self::Partial(Box::new(self)) } else { self }
    }

    /// Builds a set, dropping duplicates. Unknown elements all stay, because they may differ.
    pub fn set(elements: Vec<Self>) -> Self {
        let mut unique = Vec::new();
        for element in elements {
            if !element.is_known() || !unique.contains(&element) {
                unique.push(element);
            }
        }
        Self::Set(unique)
    }

    /// Whether the value and everything in it are known.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_) => true,
            Self::List(elements) | Self::Set(elements) => elements.iter().all(Self::is_known),
            Self::Map(entries) => entries.values().all(Self::is_known),
            Self::Partial(_) | Self::Present | Self::Unknown | Self::Error => false,
        }
    }

    pub fn may_be_null(&self) -> bool {
        matches!(self, Self::Null | Self::Unknown | Self::Error)
    }

    /// A collection's keys and elements, and whether there may be more.
    pub fn entries(&self) -> (Vec<(Self, Self)>, bool) {
        let entries = match self {
            Self::List(elements) => {
                (0..).map(f64::from).map(Self::Number).zip(elements.clone()).collect()
            }
            Self::Set(elements) => {
                elements.iter().map(|element| (element.clone(), element.clone())).collect()
            }
            Self::Map(map) => {
                map.iter().map(|(key, value)| (Self::Text(key.clone()), value.clone())).collect()
            }
            // The indexes are unknown, because the missing elements could be anywhere in the list.
            Self::Partial(known) if matches!(**known, Self::List(_)) => {
                let (elements, _) = known.elements();
                let entries = elements.into_iter().map(|element| (Self::Present, element));
                return (entries.collect(), true);
            }
            Self::Partial(known) => return (known.entries().0, true),
            _ => return (Vec::new(), true),
        };
        (entries, false)
    }

    /// A collection's elements, and whether there may be more.
    pub fn elements(&self) -> (Vec<Self>, bool) {
        let (entries, more) = self.entries();
        (entries.into_iter().map(|(_, element)| element).collect(), more)
    }

    /// What is known about a value that is either `self` or `other`. For example, `var.x ? 1 : 2`
    /// is not null, and `var.x ? [1] : [2, 3]` is not empty.
    pub fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Error, only) | (only, Self::Error) => only,
            (left, right) if left == right => left,
            (left, right) if left.may_be_null() || right.may_be_null() => Self::Unknown,
            (Self::List(left), Self::List(right)) | (Self::Set(left), Self::Set(right))
                if !left.is_empty() && !right.is_empty() =>
            {
                Self::List(vec![Self::Unknown]).partial_if(true)
            }
            _ => Self::Present,
        }
    }

    /// Evaluates `self[key]`.
    pub fn index(&self, key: &Self) -> Self {
        match (self, key.text()) {
            (Self::Map(entries), Some(key)) => entries.get(&key).cloned().unwrap_or(Self::Error),
            (Self::List(elements), Some(key)) => {
                let element = key.parse().ok().and_then(|index: usize| elements.get(index));
                element.cloned().unwrap_or(Self::Error)
            }
            (Self::Partial(known), Some(key)) => match &**known {
                Self::Map(entries) => entries.get(&key).cloned().unwrap_or(Self::Unknown),
                _ => Self::Unknown,
            },
            (Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_) | Self::Error, _) => {
                Self::Error
            }
            _ => Self::Unknown,
        }
    }

    /// A known scalar, converted to a string.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(flag) => Some(flag.to_string()),
            _ => None,
        }
    }

    pub fn bool(&self) -> Option<bool> {
        self.text()?.parse().ok()
    }

    pub fn number(&self) -> Option<f64> {
        self.text()?.parse().ok()
    }

    /// The value as JSON, with every scalar as text, if it is wholly known and can be stored.
    pub fn json(&self) -> Option<Json> {
        self.json_within(MAX_DEPTH)
    }

    fn json_within(&self, depth: u8) -> Option<Json> {
        let inner = |value: &Self| value.json_within(depth.checked_sub(1)?);
        match self {
            Self::Null => Some(Json::Null),
            Self::List(elements) | Self::Set(elements) => elements.iter().map(inner).collect(),
            Self::Map(map) => {
                map.iter().map(|(key, value)| Some((key.clone(), inner(value)?))).collect()
            }
            scalar => scalar.text().map(Json::String),
        }
    }
}
