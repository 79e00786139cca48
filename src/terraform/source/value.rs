//! What can be known of an expression's value without running Terraform.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// JSON is read back only to 128 levels, and what stores a value adds its own.
const MAX_DEPTH: u8 = 64;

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
    /// Not known, but not null.
    Present,
    Unknown,
    /// Evaluation fails here, which matters to `try` and `can`.
    Error,
}

impl Val {
    pub fn partial_if(self, partial: bool) -> Self {
        if partial { Self::Partial(Box::new(self)) } else { self }
    }

    pub fn set(elements: Vec<Self>) -> Self {
        let mut unique = Vec::new();
        for element in elements {
            if !element.is_known() || !unique.contains(&element) {
                unique.push(element);
            }
        }
        Self::Set(unique)
    }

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
            Self::Set(elements) => elements.iter().map(|it| (it.clone(), it.clone())).collect(),
            Self::Map(map) => map.iter().map(|(k, v)| (Self::Text(k.clone()), v.clone())).collect(),
            // Positions are lost among elements that are not known.
            Self::Partial(known) if matches!(**known, Self::List(_)) => {
                return (
                    known.elements().0.into_iter().map(|it| (Self::Present, it)).collect(),
                    true,
                );
            }
            Self::Partial(known) => return (known.entries().0, true),
            _ => return (Vec::new(), true),
        };
        (entries, false)
    }

    pub fn elements(&self) -> (Vec<Self>, bool) {
        let (entries, more) = self.entries();
        (entries.into_iter().map(|(_, element)| element).collect(), more)
    }

    /// What holds of a value that is either this or `other`.
    pub fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Error, only) | (only, Self::Error) => only,
            (a, b) if a == b => a,
            (a, b) if a.may_be_null() || b.may_be_null() => Self::Unknown,
            (Self::List(a), Self::List(b)) | (Self::Set(a), Self::Set(b))
                if !a.is_empty() && !b.is_empty() =>
            {
                Self::List(vec![Self::Unknown]).partial_if(true)
            }
            _ => Self::Present,
        }
    }

    /// `self[key]`.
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
