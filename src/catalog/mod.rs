//! What driftwire knows of AWS: which calls change what, and which resources declare it.
//!
//! The [`services`] have a [`table`] for each kind of object whose values are compared. The [`fallback`]
//! takes every other call and type.

pub mod access;
mod by_design;
pub mod coverage;
mod declare;
mod fallback;
mod field;
mod links;
pub mod live;
mod names;
mod node;
mod read;
mod risk;
mod row;
pub mod schema;
pub mod services;
pub mod table;
mod tags;

use serde_json::Value as Json;

pub use self::by_design::{by_design, is_routine};
pub use self::declare::{
    DeclaredState, Origin, ParsedState, StateChunk, declare, declare_around, is_catalogued,
};
pub use self::links::{event_url, resource_url};
use self::node::Node;
pub use self::risk::{guards, risk};
use crate::event::Record;
use crate::model::Change;

/// A call and its response, out of their wrappers.
pub struct Exchange<'a> {
    /// As ARNs spell it.
    service: &'a str,
    /// The API's name, without a version.
    event: &'a str,
    request: Node<'a>,
    response: Node<'a>,
    account: &'a str,
    /// Few calls ask, so the actor is not worked out before one does.
    by_terraform: &'a dyn Fn() -> bool,
}

/// What a successful write changed: nothing, if it changes nothing that Terraform declares. Returns
/// `None` if the record does not say, as when its parameters were too large to log.
pub fn decode(record: &Record<'_>, by_terraform: &dyn Fn() -> bool) -> Option<Vec<Change>> {
    let event = unversioned(record.name);
    let request = unwrap(record.request()?, &format!("{event}Request"));
    let response = unwrap(record.response().unwrap_or_default(), &format!("{event}Response"));
    let exchange = Exchange {
        service: names::service_of(record.service),
        event,
        request: Node::new(&request),
        response: Node::new(&response),
        account: &record.account(),
        by_terraform,
    };
    // EC2 can answer a call that did nothing with `return: false` and no error.
    if exchange.response.text("return").as_deref() == Some("false") {
        return Some(Vec::new());
    }
    match services::row(exchange.service, event) {
        // Some services share an event's name, as classic load balancers do.
        Some((table, row)) => row::decode(table, row, &exchange)
            .or_else(|| fallback::decode(&exchange).filter(|changes| !changes.is_empty())),
        None => fallback::decode(&exchange),
    }
}

/// Lambda logs `AddPermission20150331v2`, and CloudFront once logged `UpdateDistribution2020_05_31`.
fn unversioned(event: &str) -> &str {
    let is_date = |at: &usize| {
        let digits = event[*at..].bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'_');
        digits.count() >= 8
    };
    event.match_indices("20").map(|(at, _)| at).find(is_date).map_or(event, |at| &event[..at])
}

/// Lifts what is inside the wrapper of this name, if there is one.
fn unwrap(mut json: Json, wrapper: &str) -> Json {
    if let Some(outer) = json.as_object_mut()
        && let Some(key) = outer.keys().find(|key| key.eq_ignore_ascii_case(wrapper)).cloned()
        && let Some(Json::Object(inner)) = outer.remove(&key)
    {
        outer.extend(inner);
    }
    json
}

#[cfg(test)]
mod tests;
