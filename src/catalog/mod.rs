//! What driftwire knows of AWS: which calls change what, and which resources declare it.

mod declare;
mod ec2;
mod request;
mod row;
mod schema;

pub use self::declare::{Origin, declare};
pub use self::ec2::{adopt, is_catalogued, undo};
use self::request::Node;
use self::row::Exchange;
use crate::drift::change::Change;
use crate::drift::claim::Claim;
use crate::drift::fact::{Fact, Reading};
use crate::drift::object::Object;
use crate::drift::verdict::Plan;
use crate::event::Record;

/// The undo for what only Terraform can put back.
pub const APPLY: &str = "terraform apply";

pub enum Decoded {
    /// None, if the call changes nothing that Terraform declares.
    Changes(Vec<Change>),
    /// The record does not say what was changed, as when its parameters were too large to log.
    Nameless,
    /// The catalogue does not cover the service.
    Uncovered,
}

/// What a successful write changed.
pub fn decode(record: &Record<'_>) -> Decoded {
    if record.service != "ec2" {
        return Decoded::Uncovered;
    }
    let (request, response) = (record.request(), record.response());
    let exchange = Exchange {
        event: record.name,
        request: Node::new(&request).unwrap_in(&format!("{}Request", record.name)),
        response: Node::new(&response).unwrap_in(&format!("{}Response", record.name)),
    };
    // EC2 can answer a call that did nothing with `return: false` and no error.
    if ["_return", "return"]
        .iter()
        .any(|key| exchange.response.text(key).as_deref() == Some("false"))
    {
        return Decoded::Changes(Vec::new());
    }
    let changes = match ec2::ROWS.iter().find(|row| row.event == record.name) {
        Some(row) => row.decode(&exchange),
        None => ec2::net(&exchange),
    };
    changes.map_or(Decoded::Nameless, Decoded::Changes)
}

/// A drifted fact, with all that its remedies are worked out from.
pub struct Difference<'a> {
    pub object: &'a Object,
    pub fact: &'a Fact,
    /// The set, where the fact is a member of one.
    pub set: &'a str,
    pub claim: Option<&'a Claim>,
    pub cause: &'a Reading<'a>,
    pub plan: Plan,
}
