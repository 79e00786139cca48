//! The identity of a cloud object.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a call or a state refers to an object, within one account and region.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceId {
    /// `ec2`, or the service and the type in an ARN: `iam:role`.
    pub kind: String,
    pub id: String,
}

impl ResourceId {
    /// Anything with an EC2 id, whose prefix tells its type.
    pub fn ec2(id: impl Into<String>) -> Self {
        Self { kind: "ec2".into(), id: id.into() }
    }

    /// A security group by name, which EC2 accepts only in the default VPC.
    pub fn group_named(name: impl Into<String>) -> Self {
        Self { kind: "ec2:group-name".into(), id: name.into() }
    }

    /// A member wherever it is, for a resource that owns its place in every such set.
    pub fn member(set: &str, key: &str) -> Self {
        Self { kind: format!("member:{set}"), id: key.into() }
    }

    pub fn service(&self) -> &str {
        self.kind.split_once(':').map_or(&self.kind, |(service, _)| service)
    }

    pub fn noun(&self) -> &str {
        self.kind.split_once(':').map_or("", |(_, noun)| noun)
    }

    /// EC2's objects share one kind, and are told apart by how their ids begin: `sg`, `subnet`.
    pub fn kind_or_prefix(&self) -> Option<&str> {
        Some(if self.kind == "ec2" { self.id.rsplit_once('-')?.0 } else { &self.kind })
    }

    /// Whether another object can have this name once this one is gone.
    pub fn is_reusable(&self) -> bool {
        self.kind != "ec2"
    }
}

/// The account or region is empty where nothing tells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResourceKey {
    pub account: String,
    pub region: String,
    #[serde(flatten)]
    pub name: ResourceId,
}

impl ResourceKey {
    pub fn sibling(&self, name: ResourceId) -> Self {
        Self { account: self.account.clone(), region: self.region.clone(), name }
    }
}

/// The object's key in a ledger.
impl fmt::Display for ResourceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.account, self.region, self.name.kind, self.name.id)
    }
}
