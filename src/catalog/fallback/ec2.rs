//! Decodes the EC2 calls that have no row. An EC2 id shows its own type, so no kind has to be
//! guessed.

use crate::catalog::Exchange;
use crate::catalog::names::looks_like_ec2_id;
use crate::catalog::node::Node;
use crate::model::{Change, Op, ResourceId};

/// Calls that operate a resource without configuring it. Container networking and storage drivers
/// make the last four on their nodes all day.
const OPERATIONAL: [&str; 12] = [
    "StopInstances",
    "RebootInstances",
    "ReportInstanceStatus",
    "SendDiagnosticInterrupt",
    "EnableVolumeIO",
    "TerminateClientVpnConnections",
    "CreateNetworkInterfacePermission",
    "DeleteNetworkInterfacePermission",
    "AssignPrivateIpAddresses",
    "UnassignPrivateIpAddresses",
    "AssignIpv6Addresses",
    "UnassignIpv6Addresses",
];

/// The verbs of calls that create something. Any ids in their requests are only references.
const CREATING_VERBS: [&str; 10] = [
    "Create", "Run", "Copy", "Import", "Export", "Allocate", "Request", "Register", "Purchase",
    "Bundle",
];

/// Calls that create or delete something inside another resource, each with the key that names that
/// resource.
const INSIDE: [(&str, &str); 7] = [
    ("CreateClientVpnRoute", "clientVpnEndpointId"),
    ("CreateLocalGatewayRoute", "localGatewayRouteTableId"),
    ("CreateSubnetCidrReservation", "subnetId"),
    ("CreateTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("DeleteTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("ReplaceTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("CreateVpnConnectionRoute", "vpnConnectionId"),
];

/// Returns `None` if the request was too large to log.
pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let event = exchange.event;
    let inside = INSIDE.iter().find(|(name, _)| *name == event).map(|(_, key)| *key);
    if OPERATIONAL.contains(&event) || event.starts_with("Start") || event.ends_with("Task") {
        return Some(Vec::new());
    } else if inside.is_none() && CREATING_VERBS.iter().any(|verb| event.starts_with(verb)) {
        return Some(created(exchange));
    }
    let mut named = Vec::new();
    collect_ids(exchange.request, "", &mut named);
    if named.is_empty() {
        return exchange.request.field("omitted").is_none().then(Vec::new);
    }

    // The call is about the key that best matches its name: `vpcEndpointId` for
    // `ModifyVpcEndpoint`.
    let event = event.to_ascii_lowercase();
    let fit = |key: &str| match inside {
        Some(wanted) => usize::from(wanted.eq_ignore_ascii_case(key)),
        None => Some(noun(key)).filter(|noun| event.contains(noun)).map_or(0, |noun| noun.len()),
    };
    let best = named.iter().map(|(key, _)| fit(key)).max().unwrap_or_default();
    let change = |(key, id): (&str, String)| {
        let deleted = event.strip_prefix("delete").or(event.strip_prefix("deregister"));
        let deletes = deleted.is_some_and(|subject| is_named_by(subject, key));
        Change::new(
            &ResourceId::ec2(id),
            if deletes { Op::Delete } else { Op::Touch { attribute: None } },
        )
    };
    Some(named.into_iter().filter(|(key, _)| fit(key) == best).map(change).collect())
}

/// The creation of the object that a `Create` call is named after. Snapshots, images and tasks are
/// not worth recording.
fn created(exchange: &Exchange) -> Vec<Change> {
    let event = exchange.event.to_ascii_lowercase();
    let is_copy =
        |noun: &&str| ["snapshot", "image", "task"].iter().any(|word| noun.contains(word));
    let Some(subject) = event.strip_prefix("create").filter(|subject| !is_copy(subject)) else {
        return Vec::new();
    };
    let mut named = Vec::new();
    collect_ids(exchange.response, "", &mut named);
    let own = named.into_iter().filter(|(key, _)| is_named_by(subject, key));
    own.map(|(_, id)| Change::new(&ResourceId::ec2(id), Op::Create)).collect()
}

/// Whether `key` holds the id of `subject`, which is the noun in a call's name. Every kind of
/// transit gateway attachment uses `transitGatewayAttachmentId`.
fn is_named_by(subject: &str, key: &str) -> bool {
    let subject =
        subject.replace("vpcattachment", "attachment").replace("peeringattachment", "attachment");
    subject.trim_end_matches('s') == noun(key).trim_end_matches('s')
}

/// `volumeId` and `VolumeIds` both give `volume`.
fn noun(key: &str) -> String {
    key.to_ascii_lowercase().trim_end_matches('s').trim_end_matches("id").into()
}

/// Collects the EC2 ids at any depth, each with the key that it is under.
fn collect_ids<'a>(node: Node<'a>, key: &'a str, found: &mut Vec<(&'a str, String)>) {
    for element in node.elements() {
        match element.scalar() {
            Some(id) if (key.ends_with("Id") || key.ends_with("Ids")) && looks_like_ec2_id(&id) => {
                found.push((key, id));
            }
            _ => element.fields().for_each(|(key, inner)| collect_ids(inner, key, found)),
        }
    }
}
