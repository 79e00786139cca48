//! A fact is the unit of drift: one rule with one peer, one tag, one attribute.

use serde::{Deserialize, Serialize};

use super::{Call, Item, Member, Observation, Op, ResourceId, ResourceKey, Value};
use crate::util::text::digest;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Property {
    /// The dossier's object, or a part of it such as an instance's volume.
    pub subject: ResourceId,
    #[serde(rename = "aspect")]
    pub path: PropertyPath,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PropertyPath {
    Existence,
    Value(String),
    Member(String, Item),
    /// A member that a call named by an id which neither a state nor an earlier call explains.
    Unidentified(String),
    /// Whatever the event of this name changes.
    Call(String),
}

impl PropertyPath {
    pub fn member(set: &str, item: &Item) -> Self {
        Self::Member(set.into(), item.clone())
    }

    pub fn set(&self) -> Option<&str> {
        if let Self::Member(set, _) = self { Some(set) } else { None }
    }
}

impl Property {
    /// The id of the fact's finding. Users keep these, so the recipe never changes.
    pub fn id(&self, object: &ResourceKey) -> String {
        let (kind, name, item) = match &self.path {
            PropertyPath::Existence => ("existence", "", None),
            PropertyPath::Value(name) => ("value", name.as_str(), None),
            PropertyPath::Member(set, item) => ("member", set.as_str(), Some(item)),
            PropertyPath::Unidentified(id) => ("unidentified", id.as_str(), None),
            PropertyPath::Call(event) => ("call", event.as_str(), None),
        };
        let item = item.map(|item| serde_json::json!(item).to_string()).unwrap_or_default();
        digest([&object.sibling(self.subject.clone()).to_string(), kind, name, &item])
    }

    pub fn item(&self) -> Option<&Item> {
        match &self.path {
            PropertyPath::Member(_, item) => Some(item),
            _ => None,
        }
    }
}

/// How a fact stands, according to a call, a state or the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PropertyValue {
    Absent,
    Present {
        value: Value,
        id: Option<String>,
    },
    /// The member was edited in place, and is now this one.
    Became(Member),
    /// The member was given this description, and that is all that is known of it.
    Described(Value),
    /// Written, to a value that is not known.
    Hidden,
    /// What the fact is about no longer exists.
    Gone,
}

impl PropertyValue {
    pub fn value(value: Value) -> Self {
        Self::Present { value, id: None }
    }

    pub fn member(member: &Member) -> Self {
        Self::Present { value: member.value.clone(), id: member.id.clone() }
    }

    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Present { id, .. } | Self::Became(Member { id, .. }) => id.as_deref(),
            _ => None,
        }
    }

    /// Whether both have an id and the ids differ, as when a member is made anew.
    pub fn has_another_id_than(&self, other: &Self) -> bool {
        self.id().zip(other.id()).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Whether the two say the same. Ids count only where both have one.
    pub fn agrees(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Present { value: ours, .. }, Self::Present { value: theirs, .. }) => {
                ours == theirs && !self.has_another_id_than(other)
            }
            (Self::Became(ours), Self::Became(theirs)) => {
                (&ours.item, &ours.value) == (&theirs.item, &theirs.value)
            }
            (Self::Absent, Self::Absent) | (Self::Gone, _) | (_, Self::Gone) => true,
            _ => false,
        }
    }
}

/// What one observation says of one fact.
#[derive(Debug, Clone)]
pub struct ObservedValue<'a> {
    pub observation: &'a Observation,
    pub actual: PropertyValue,
    /// It repeats what a reading of another fact says, and that fact's finding tells of it.
    pub echo: bool,
}

impl<'a> ObservedValue<'a> {
    pub fn call(&self) -> &'a Call {
        &self.observation.call
    }

    /// Whether the call took the setting away, as against giving it a value.
    pub fn unsets(&self) -> bool {
        matches!(self.observation.change.op, Op::Unset { .. }) && self.actual != PropertyValue::Gone
    }

    pub fn by_terraform(&self) -> bool {
        self.call().actor.is_terraform()
    }
}
