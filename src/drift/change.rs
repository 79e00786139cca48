//! What a call did, in the small vocabulary that every event is translated into.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::object::Name;
use crate::event::Actor;
use crate::shape::{Item, Member, Value};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// CloudTrail's `eventID`.
    pub id: String,
    pub time: Timestamp,
    pub event: String,
    pub actor: Actor,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub subject: Name,
    #[serde(flatten)]
    pub op: Op,
}

impl Change {
    pub fn new(subject: &Name, op: Op) -> Self {
        Self { subject: subject.clone(), op }
    }
}

/// Within one second, calls are replayed in the order of these variants, so that a member is
/// there before it is edited or removed by id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Create,
    Set {
        attribute: String,
        value: Value,
    },
    Replace {
        set: String,
        members: Vec<Member>,
    },
    Add {
        set: String,
        member: Member,
    },
    /// Rewrites the member with this id. The call names neither its set nor what it was.
    Edit {
        id: String,
        member: Member,
    },
    /// Changes a member's value and nothing else.
    Describe {
        set: String,
        which: Selector,
        value: Value,
    },
    Remove {
        set: String,
        which: Selector,
        /// The member stays if it has another value.
        only_if: Option<Value>,
    },
    /// A write whose value is hidden or not understood.
    Touch {
        attribute: Option<String>,
    },
    Delete,
}

/// A member by its content, its id, or both.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Selector {
    pub item: Option<Item>,
    pub id: Option<String>,
}

impl Op {
    /// The attribute or set that the call names.
    pub fn attribute(&self) -> Option<&str> {
        match self {
            Self::Set { attribute, .. } => Some(attribute),
            Self::Replace { set, .. }
            | Self::Add { set, .. }
            | Self::Describe { set, .. }
            | Self::Remove { set, .. } => Some(set),
            Self::Touch { attribute } => attribute.as_deref(),
            Self::Create | Self::Edit { .. } | Self::Delete => None,
        }
    }

    /// The id by which the call names a member that was there before.
    pub fn member_id(&self) -> Option<&str> {
        match self {
            Self::Edit { id, .. } => Some(id),
            Self::Describe { which, .. } | Self::Remove { which, .. } => which.id.as_deref(),
            _ => None,
        }
    }

    /// The item and the value that the call carries, for rewriting.
    pub fn content_mut(&mut self) -> (Option<&mut Item>, Option<&mut Value>) {
        match self {
            Self::Set { value, .. } => (None, Some(value)),
            Self::Add { member, .. } | Self::Edit { member, .. } => {
                (Some(&mut member.item), Some(&mut member.value))
            }
            Self::Describe { which, value, .. } => (which.item.as_mut(), Some(value)),
            Self::Remove { which, only_if, .. } => (which.item.as_mut(), only_if.as_mut()),
            Self::Create | Self::Replace { .. } | Self::Touch { .. } | Self::Delete => (None, None),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub call: Arc<Call>,
    pub change: Change,
}
