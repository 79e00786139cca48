//! Names the object of a call for as long as no state has it.
//!
//! The name is the key of the ledger entry in which the call waits. It is also what an `unmanaged`
//! finding is about, so the calls that create and delete one object must give the same name.

use super::{stem, words};
use crate::catalog::Exchange;
use crate::catalog::names::{self, ACCOUNT_WIDE};
use crate::model::{Identifier, Lifecycle, ResourceId};

/// The object that the call is named after, and whether the call creates or deletes it.
pub fn subject(exchange: &Exchange, identifiers: &[Identifier]) -> (ResourceId, Option<Lifecycle>) {
    let mut words = words(exchange.event.trim_end_matches("WithTags"));
    // The subject of `RestoreDBInstanceFromDBSnapshot` is the instance.
    if exchange.event.starts_with("Restore") {
        let end = words.iter().position(|word| word == "from" || word == "to");
        words.truncate(end.unwrap_or(words.len()));
    }
    let verb = words.first().map_or("", String::as_str);
    let subject = words.get(1..).unwrap_or_default().concat();
    let noun = stem(&subject);
    // Every kind of transit gateway attachment uses `transitGatewayAttachmentId`.
    let general =
        noun.replace("vpcattachment", "attachment").replace("peeringattachment", "attachment");

    let is_ec2 = exchange.service == "ec2";
    let usable = identifiers.iter().filter(|found| !is_ec2 || found.kind.is_some());
    let is_own = |found: &&Identifier| general.trim_end_matches('s').ends_with(stem(&found.noun));
    // A later call will most likely use the id that AWS assigned, and not the ARN.
    let own = usable.clone().filter(is_own).min_by_key(|found| {
        (found.kind.is_some() && !is_ec2, found.is_parameter == (verb == "create"))
    });
    let is_of_version = identifiers.iter().any(|found| found.noun.ends_with("version"))
        || exchange.request.fields().any(|(key, _)| key.ends_with("Version") || key == "qualifier");
    let lifecycle = match verb {
        "create" | "restore" | "request" | "purchase" => Some(Lifecycle::Creates),
        "delete" | "deregister" if !is_of_version => Some(Lifecycle::Deletes),
        _ => None,
    };
    let link = || usable.clone().find(|found| found.noun == "association");
    let name = match own.or_else(link).or(usable.clone().next()) {
        Some(found) if is_ec2 => ResourceId::ec2(&found.value),
        found => {
            let id = found.map_or(ACCOUNT_WIDE, |found| &found.value);
            names::name(&format!("{}:{noun}", exchange.service), id)
        }
    };
    (name, lifecycle.filter(|_| own.is_some()))
}
