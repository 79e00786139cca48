//! Converts between the protocol's messages and driftwire's own types.

use std::sync::LazyLock;

use prost::Message;
use regex_lite::Regex;
use rmpv::Value as Packed;
use serde_json::Value as Json;

use super::protocol::{self, Diagnostic, DynamicValue};
use crate::ports::{Error, ErrorKind, Result};
use crate::refresh::{Field, Schema, Shape, UNKNOWN, Usage};

const GARBLED: &str = "the provider's answer could not be understood";

pub fn schema(encoded: &[u8]) -> Result<Schema> {
    let schema = protocol::Schema::decode(encoded).map_err(|_| Error::new(GARBLED))?;
    Ok(Schema { version: schema.version, shape: shape(schema.block) })
}

fn shape(block: protocol::Block) -> Shape {
    let attributes = block.attributes.into_iter().map(|attribute| {
        let usage = match attribute {
            protocol::Attribute { write_only: true, .. } => Usage::Computed,
            protocol::Attribute { required: true, .. } => Usage::Required,
            protocol::Attribute { optional: true, computed: true, .. } => Usage::OptionalComputed,
            protocol::Attribute { optional: true, .. } => Usage::Optional,
            _ => Usage::Computed,
        };
        let shape = Shape::of_type(&serde_json::from_slice(&attribute.kind).unwrap_or_default());
        (
            attribute.name,
            Field {
                shape,
                usage,
                is_sensitive: attribute.sensitive,
                is_deprecated: attribute.deprecated,
            },
        )
    });
    let blocks = block.blocks.into_iter().map(|nested| {
        let is_deprecated = nested.block.deprecated;
        let object = shape(nested.block);
        let shape = match nested.nesting {
            2 => Shape::List(object.into()),
            3 => Shape::Set(object.into()),
            4 => Shape::Map(object.into()),
            _ => object,
        };
        let usage = if nested.min_items > 0 { Usage::RequiredBlock } else { Usage::Block };
        (nested.name, Field { is_deprecated, ..Field::new(shape, usage) })
    });
    Shape::Object(attributes.chain(blocks).collect())
}

pub fn pack(json: &Json) -> DynamicValue {
    fn packed(json: &Json) -> Packed {
        match json {
            Json::Null => Packed::Nil,
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => number
                .as_i64()
                .map(Into::into)
                .or(number.as_f64().map(Into::into))
                .unwrap_or(Packed::Nil),
            Json::String(text) => text.as_str().into(),
            Json::Array(all) => all.iter().map(packed).collect(),
            Json::Object(entries) => Packed::Map(
                entries.iter().map(|(key, value)| (key.as_str().into(), packed(value))).collect(),
            ),
        }
    }
    let mut msgpack = Vec::new();
    // Writing to a `Vec` cannot fail.
    let _ = rmpv::encode::write_value(&mut msgpack, &packed(json));
    DynamicValue { msgpack }
}

pub fn unpack(value: &DynamicValue) -> Result<Json> {
    fn json(packed: Packed) -> Json {
        match packed {
            Packed::Nil | Packed::Binary(_) => Json::Null,
            Packed::Boolean(flag) => flag.into(),
            Packed::Integer(number) => {
                number.as_i64().map_or_else(|| number.to_string().into(), Into::into)
            }
            Packed::F32(number) => number.into(),
            Packed::F64(number) => number.into(),
            Packed::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
            Packed::Array(all) => all.into_iter().map(json).collect(),
            Packed::Map(entries) => entries
                .into_iter()
                .map(|(key, value)| (key.as_str().unwrap_or_default().to_owned(), json(value)))
                .collect(),
            Packed::Ext(..) => UNKNOWN.into(),
        }
    }
    rmpv::decode::read_value(&mut &value.msgpack[..]).map(json).map_err(|_| Error::new(GARBLED))
}

/// Fails if the provider reported an error while it tried to do `what`. Only the name of the AWS
/// call and its error code are taken from the provider's words, since the rest may quote a value.
pub fn check(what: &str, diagnostics: &[Diagnostic]) -> Result<()> {
    static PATTERNS: LazyLock<[Option<Regex>; 3]> = LazyLock::new(|| {
        [
            r"operation error ([\w ]{1,60}: \w{1,80}),",
            r"StatusCode: \d+, RequestID: [^,]*, (?:HostID: [^,]*, )?(?:api error )?([\w.]{1,80}):",
            r"StatusCode: (\d{3})",
        ]
        .map(|pattern| Regex::new(pattern).ok())
    });
    let Some(error) = diagnostics.iter().find(|diagnostic| diagnostic.severity == 1) else {
        return Ok(());
    };
    let text = format!("{} {}", error.summary, error.detail);
    let [call, code, status] = PATTERNS
        .each_ref()
        .map(|pattern| Some(pattern.as_ref()?.captures(&text)?.get(1)?.as_str()));
    let kind = match (code.map(ErrorKind::of_aws_code), status) {
        (Some(kind @ (ErrorKind::Denied | ErrorKind::Transient)), _) => kind,
        (_, Some("401" | "403")) => ErrorKind::Denied,
        (_, Some(status)) if status.starts_with('5') || status == "429" => ErrorKind::Transient,
        (None, None) if call.is_some() => ErrorKind::Transient,
        _ => ErrorKind::Other,
    };
    let message = match (call, kind, code.or(status)) {
        (Some(call), ErrorKind::Denied, _) => format!("AWS denied the call {call}"),
        (Some(call), _, Some(code)) => format!("the call {call} failed with {code}"),
        (Some(call), ..) => format!("the call {call} got no answer from AWS"),
        (None, ..) => format!("the provider could not {what}"),
    };
    Err(Error::new(message).with_kind(kind))
}
