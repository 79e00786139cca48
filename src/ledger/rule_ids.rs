//! Which security group rule each `sgr-` id stands for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::PropertyPath;

/// What was declared when a call first named an id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleIdentity {
    /// A state held this member under the id.
    #[serde(rename = "held")]
    Known(PropertyPath),
    /// No state held the id. It is a stray's, or that of one of these, declared without theirs.
    OneOf(Vec<PropertyPath>),
}

pub type RuleIdentities = BTreeMap<String, RuleIdentity>;
