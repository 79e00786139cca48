//! The net under every call and type that has no row. "Cannot tell" must not become "no drift", so
//! such a call touches the resource that it is about, and leaves alone those that it merely refers to.

mod calls;
mod ec2;
mod operational;
mod subjects;
mod types;

pub use self::subjects::{Key, keys};
pub use self::types::{declaration, guards_access, own_arn, primary};
use super::{Exchange, tags};
use crate::model::Change;

/// Returns `None` if the record does not say what was changed.
pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    match exchange.service {
        "ec2" => ec2::decode(exchange),
        _ if tags::is_tagging(exchange.event) => tags::decode(exchange),
        _ if operational::is_operational(exchange) => Some(Vec::new()),
        _ => calls::decode(exchange),
    }
}

/// The words of a name in camel case, in lower case: `ModifyDBCluster` is modify, db, cluster.
fn words(name: &str) -> Vec<String> {
    let bytes = name.as_bytes();
    let is = |at: usize, test: fn(&u8) -> bool| bytes.get(at).is_some_and(test);
    let begins = |at: &usize| {
        is(*at, u8::is_ascii_uppercase)
            && (!is(at - 1, u8::is_ascii_uppercase) || is(at + 1, u8::is_ascii_lowercase))
    };
    let starts: Vec<_> =
        [0].into_iter().chain((1..name.len()).filter(begins)).chain([name.len()]).collect();
    starts.windows(2).map(|pair| super::names::squash(&name[pair[0]..pair[1]])).collect()
}

/// A noun in the one form that calls and types share: singular, and without "configuration".
fn stem(noun: &str) -> &str {
    let noun = noun.strip_suffix('s').unwrap_or(noun);
    let bare = noun.strip_suffix("configuration").or(noun.strip_suffix("config"));
    bare.filter(|it| !it.is_empty()).unwrap_or(noun)
}
