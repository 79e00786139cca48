//! The messages of version 5 of Terraform's plugin protocol, with only the fields that are used.

use std::collections::HashMap;

use prost::Message;
use prost::bytes::Bytes;

/// A state or a configuration.
#[derive(Clone, Message)]
pub struct DynamicValue {
    #[prost(bytes, tag = 1)]
    pub msgpack: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct Diagnostic {
    /// 1 is an error, and 2 a warning.
    #[prost(int32, tag = 1)]
    pub severity: i32,
    #[prost(string, tag = 2)]
    pub summary: String,
    #[prost(string, tag = 3)]
    pub detail: String,
}

#[derive(Clone, Message)]
pub struct Empty {}

/// The answer to `GetSchema`. Each type's schema stays encoded until it is needed.
#[derive(Clone, Message)]
pub struct Schemas {
    #[prost(bytes = "bytes", tag = 1)]
    pub provider: Bytes,
    #[prost(map = "string, bytes", tag = 2)]
    pub resources: HashMap<String, Vec<u8>>,
}

#[derive(Clone, Message)]
pub struct Schema {
    #[prost(uint64, tag = 1)]
    pub version: u64,
    #[prost(message, required, tag = 2)]
    pub block: Block,
}

#[derive(Clone, Message)]
pub struct Block {
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = 3)]
    pub blocks: Vec<NestedBlock>,
    #[prost(bool, tag = 6)]
    pub deprecated: bool,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    /// The type, as JSON.
    #[prost(bytes, tag = 2)]
    pub kind: Vec<u8>,
    #[prost(bool, tag = 4)]
    pub required: bool,
    #[prost(bool, tag = 5)]
    pub optional: bool,
    #[prost(bool, tag = 6)]
    pub computed: bool,
    #[prost(bool, tag = 7)]
    pub sensitive: bool,
    #[prost(bool, tag = 9)]
    pub deprecated: bool,
    #[prost(bool, tag = 10)]
    pub write_only: bool,
}

#[derive(Clone, Message)]
pub struct NestedBlock {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    pub block: Block,
    /// 1 is single, 2 a list, 3 a set, 4 a map and 5 a group.
    #[prost(int32, tag = 3)]
    pub nesting: i32,
    #[prost(int64, tag = 4)]
    pub min_items: i64,
}

#[derive(Clone, Message)]
pub struct Configure {
    #[prost(string, tag = 1)]
    pub terraform_version: String,
    #[prost(message, required, tag = 2)]
    pub configuration: DynamicValue,
}

#[derive(Clone, Message)]
pub struct Configured {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub struct Upgrade {
    #[prost(string, tag = 1)]
    pub kind: String,
    #[prost(uint64, tag = 2)]
    pub version: u64,
    #[prost(message, required, tag = 3)]
    pub state: RawState,
}

#[derive(Clone, Message)]
pub struct RawState {
    #[prost(bytes, tag = 1)]
    pub json: Vec<u8>,
}

/// The request of `ReadResource` and of `GenerateResourceConfig`.
#[derive(Clone, Message)]
pub struct OfResource {
    #[prost(string, tag = 1)]
    pub kind: String,
    #[prost(message, required, tag = 2)]
    pub state: DynamicValue,
}

/// The answer to those two, and to `UpgradeResourceState`.
#[derive(Clone, Message)]
pub struct Answer {
    #[prost(message, required, tag = 1)]
    pub value: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub struct Plan {
    #[prost(string, tag = 1)]
    pub kind: String,
    #[prost(message, required, tag = 2)]
    pub prior: DynamicValue,
    #[prost(message, required, tag = 3)]
    pub proposal: DynamicValue,
    #[prost(message, required, tag = 4)]
    pub configuration: DynamicValue,
}

#[derive(Clone, Message)]
pub struct Planned {
    #[prost(message, required, tag = 1)]
    pub value: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub replace_paths: Vec<Path>,
    #[prost(message, repeated, tag = 4)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub struct Path {
    #[prost(message, repeated, tag = 1)]
    pub steps: Vec<Step>,
}

/// A step that is an index into a list has neither field.
#[derive(Clone, Message)]
pub struct Step {
    #[prost(string, optional, tag = 1)]
    pub attribute: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub key: Option<String>,
}

#[derive(Clone, Message)]
pub struct Import {
    #[prost(string, tag = 1)]
    pub kind: String,
    #[prost(string, tag = 2)]
    pub id: String,
}

#[derive(Clone, Message)]
pub struct Imported {
    #[prost(message, repeated, tag = 1)]
    pub resources: Vec<OfResource>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}
