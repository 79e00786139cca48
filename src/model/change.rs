//! What a call did, in the small vocabulary that every event is translated into.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Actor, Item, MANAGED_POLICIES, Member, Peer, ResourceId, Rule, Value};

const LIVE_READ: &str = "seen-";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// CloudTrail's `eventID`.
    pub id: String,
    pub time: Timestamp,
    pub event: String,
    pub actor: Actor,
}

impl Call {
    /// A look at the cloud by `witness`, such as `driftwire scan`, which tells nothing of who made
    /// it so.
    pub fn live_read(source: &str, time: Timestamp) -> Self {
        let id = format!("{LIVE_READ}{}", time.as_millisecond());
        Self { id, time, event: source.into(), actor: Actor::unknown(source) }
    }

    pub fn is_live_read(&self) -> bool {
        self.id.starts_with(LIVE_READ)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub subject: ResourceId,
    #[serde(flatten)]
    pub op: Op,
    /// What the call did instead, if no state knows the subject.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub or: Vec<Change>,
}

impl Change {
    pub fn new(subject: &ResourceId, op: Op) -> Self {
        Self { subject: subject.clone(), op, or: Vec::new() }
    }

    /// Every object whose declarations bear on where the change belongs and what it means.
    pub fn names(&self) -> Vec<ResourceId> {
        let mut names = vec![self.subject.clone()];
        let item = if let Op::Edit { member, .. } = &self.op {
            Some(&member.item)
        } else {
            self.op.item()
        };
        names.extend(match (&self.op, item) {
            (Op::Alias { of }, _) => Some(of.clone()),
            (_, Some(Item::Rule(Rule { peer: Peer::GroupName(name), .. }))) => {
                Some(ResourceId::group_named(name))
            }
            _ => self.member_name(),
        });
        names.into_iter().chain(self.or.iter().flat_map(Self::names)).collect()
    }

    /// What it adds, where a resource may own that member wherever it is.
    pub fn member_name(&self) -> Option<ResourceId> {
        match (&self.op, self.op.item()?) {
            (Op::Add { set, .. }, Item::Key(key)) if set == MANAGED_POLICIES => {
                Some(ResourceId::member(set, key))
            }
            _ => None,
        }
    }

    /// Guesses at what a call did, of which the first whose subject a state knows counts.
    pub fn first_known(guesses: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut guesses = guesses.into_iter();
        let mut first = guesses.next()?;
        for guess in guesses {
            if guess.subject != first.subject
                && first.or.iter().all(|it| it.subject != guess.subject)
            {
                first.or.push(guess);
            }
        }
        Some(first)
    }
}

/// Within one second, calls are replayed in the order of these variants, so that a member is
/// there before it is edited or removed by id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Create,
    /// Creates the object unless it is there.
    Ensure,
    /// Takes a deletion back.
    Restore,
    /// The subject is another name for this object, as an association's id is for its subnet.
    Alias {
        of: ResourceId,
    },
    /// Takes a setting away, which leaves it with this value.
    Unset {
        attribute: String,
        value: Value,
    },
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

impl Selector {
    pub fn of(item: Item) -> Self {
        Self { item: Some(item), id: None }
    }

    pub fn removal(self, set: &str) -> Op {
        Op::Remove { set: set.into(), which: self, only_if: None }
    }
}

impl Op {
    /// The attribute or set that the call names.
    pub fn attribute(&self) -> Option<&str> {
        match self {
            Self::Set { attribute, .. } | Self::Unset { attribute, .. } => Some(attribute),
            Self::Replace { set, .. }
            | Self::Add { set, .. }
            | Self::Describe { set, .. }
            | Self::Remove { set, .. } => Some(set),
            Self::Touch { attribute } => attribute.as_deref(),
            _ => None,
        }
    }

    /// The one member that the call adds, describes or removes.
    pub fn item(&self) -> Option<&Item> {
        match self {
            Self::Add { member, .. } => Some(&member.item),
            Self::Describe { which, .. } | Self::Remove { which, .. } => which.item.as_ref(),
            _ => None,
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

    /// The items and values that the call carries, for rewriting.
    pub fn contents_mut(&mut self) -> Vec<(Option<&mut Item>, Option<&mut Value>)> {
        fn of(member: &mut Member) -> (Option<&mut Item>, Option<&mut Value>) {
            (Some(&mut member.item), Some(&mut member.value))
        }
        match self {
            Self::Set { value, .. } => vec![(None, Some(value))],
            Self::Add { member, .. } | Self::Edit { member, .. } => vec![of(member)],
            Self::Replace { members, .. } => members.iter_mut().map(of).collect(),
            Self::Describe { which, value, .. } => vec![(which.item.as_mut(), Some(value))],
            Self::Remove { which, only_if, .. } => vec![(which.item.as_mut(), only_if.as_mut())],
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub call: Arc<Call>,
    pub change: Change,
}
