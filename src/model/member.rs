//! The forms that events and state are both reduced to, so that they compare by meaning.

use serde::{Deserialize, Serialize};

use super::{Rule, Value};

pub const INGRESS: &str = "ingress";
pub const EGRESS: &str = "egress";
pub const TAGS: &str = "tags";
/// The one set whose members a resource can own across all objects.
pub const MANAGED_POLICIES: &str = "managed_policy_arns";
/// The groups of a network interface.
pub const SECURITY_GROUPS: &str = "security_groups";

/// What tells one member of a set from the others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Item {
    /// A tag's key, or the id of something attached.
    Key(String),
    Rule(Rule),
}

impl Item {
    pub fn rule(&self) -> Option<&Rule> {
        match self {
            Self::Rule(rule) => Some(rule),
            Self::Key(_) => None,
        }
    }

    /// The item in words. A rule reads differently in each of a group's two sets.
    pub fn describe(&self, set: &str) -> String {
        match self {
            Self::Key(key) => key.clone(),
            Self::Rule(rule) => rule.describe(set),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member {
    pub item: Item,
    /// A tag's value or a rule's description.
    #[serde(default, skip_serializing_if = "Value::is_empty")]
    pub value: Value,
    /// The id that AWS gave the member, where it has one and it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Member {
    pub fn keyed(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { item: Item::Key(key.into()), value: value.into(), id: None }
    }

    pub fn rule(rule: Rule, description: Option<String>) -> Self {
        Self { item: Item::Rule(rule), value: description.unwrap_or_default().into(), id: None }
    }

    pub fn with_id(self, id: Option<String>) -> Self {
        Self { id, ..self }
    }
}

/// Keys under `aws:` are written by AWS alone, and the provider never sees them.
pub fn is_aws_tag(key: &str) -> bool {
    key.starts_with("aws:")
}

/// Stands for the id of a member that was made anew by a call whose response gives none.
pub const ANOTHER_ID: &str = "another id";
