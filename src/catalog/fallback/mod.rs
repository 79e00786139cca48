//! Handles every call that has no row, and every resource type that has no table.
//!
//! A call that is not understood must not pass as "no drift". So it marks the resource that it is
//! about as touched, and leaves alone those that it merely refers to.

mod calls;
mod cloud_control;
mod ec2;
mod operational;
mod subjects;
mod types;

pub use self::cloud_control::declaration as cloud_control;
pub use self::subjects::{Key, keys};
pub use self::types::{declaration, guards_access, own_arn, primary};
use super::{Exchange, tags};
use crate::model::Change;

/// Decodes a call that has no row. Returns `None` if the record does not say what was changed.
pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    match exchange.service {
        "ec2" => ec2::decode(exchange),
        _ if tags::is_tagging(exchange.event) => tags::decode(exchange),
        _ if operational::is_operational(exchange) => Some(Vec::new()),
        _ => calls::decode(exchange),
    }
}

/// Splits a camel-case name into lower-case words: `ModifyDBCluster` gives `modify`, `db`,
/// `cluster`.
fn words(name: &str) -> Vec<String> {
    let bytes = name.as_bytes();
    let byte_is = |index: usize, test: fn(&u8) -> bool| bytes.get(index).is_some_and(test);
    let begins_word = |index: &usize| {
        byte_is(*index, u8::is_ascii_uppercase)
            && (!byte_is(index - 1, u8::is_ascii_uppercase)
                || byte_is(index + 1, u8::is_ascii_lowercase))
    };
    let starts: Vec<_> =
        [0].into_iter().chain((1..name.len()).filter(begins_word)).chain([name.len()]).collect();
    starts.windows(2).map(|pair| super::names::squash(&name[pair[0]..pair[1]])).collect()
}

/// Reduces a noun to the form that calls and Terraform types share: singular, and without a final
/// `configuration` or `config`.
fn stem(noun: &str) -> &str {
    let noun = noun.strip_suffix('s').unwrap_or(noun);
    let bare = noun.strip_suffix("configuration").or(noun.strip_suffix("config"));
    bare.filter(|bare| !bare.is_empty()).unwrap_or(noun)
}
