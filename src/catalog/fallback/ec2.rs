//! EC2 writes that have no row. An EC2 id tells its own type, so nothing needs guessing.

use crate::catalog::Exchange;
use crate::catalog::names::looks_like_ec2_id;
use crate::catalog::node::Node;
use crate::model::{Change, Op, ResourceId};

/// Running a resource is not configuring it. The last four are what container networking and
/// storage drivers do to their nodes all day.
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

/// Calls that make something new only refer to what exists.
const MAKERS: [&str; 10] = [
    "Create", "Run", "Copy", "Import", "Export", "Allocate", "Request", "Register", "Purchase",
    "Bundle",
];

/// Calls that make or delete something inside another resource, with the key that names it.
const INSIDE: [(&str, &str); 7] = [
    ("CreateClientVpnRoute", "clientVpnEndpointId"),
    ("CreateLocalGatewayRoute", "localGatewayRouteTableId"),
    ("CreateSubnetCidrReservation", "subnetId"),
    ("CreateTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("DeleteTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("ReplaceTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("CreateVpnConnectionRoute", "vpnConnectionId"),
];

pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let event = exchange.event;
    let inside = INSIDE.iter().find(|(name, _)| *name == event).map(|(_, key)| *key);
    if OPERATIONAL.contains(&event) || event.starts_with("Start") || event.ends_with("Task") {
        return Some(Vec::new());
    } else if inside.is_none() && MAKERS.iter().any(|it| event.starts_with(it)) {
        return Some(created(exchange));
    }
    let mut named = Vec::new();
    collect_ids(exchange.request, "", &mut named);
    if named.is_empty() {
        return exchange.request.field("omitted").is_none().then(Vec::new);
    }

    // The call is about what its name speaks of: `ModifyVpcEndpoint` about `vpcEndpointId`.
    let event = event.to_ascii_lowercase();
    let fit = |key: &str| match inside {
        Some(wanted) => usize::from(wanted.eq_ignore_ascii_case(key)),
        None => Some(noun(key)).filter(|noun| event.contains(noun)).map_or(0, |noun| noun.len()),
    };
    let best = named.iter().map(|(key, _)| fit(key)).max().unwrap_or_default();
    let change = |(key, id): (&str, String)| {
        let deleted = event.strip_prefix("delete").or(event.strip_prefix("deregister"));
        let deletes = deleted.is_some_and(|it| is_named_by(it, key));
        Change::new(
            &ResourceId::ec2(id),
            if deletes { Op::Delete } else { Op::Touch { attribute: None } },
        )
    };
    Some(named.into_iter().filter(|(key, _)| fit(key) == best).map(change).collect())
}

/// The object that a `Create` call is named after. Copies and runs are not worth recording.
fn created(exchange: &Exchange) -> Vec<Change> {
    let event = exchange.event.to_ascii_lowercase();
    let is_copy = |noun: &&str| ["snapshot", "image", "task"].iter().any(|it| noun.contains(it));
    let Some(made) = event.strip_prefix("create").filter(|it| !is_copy(it)) else {
        return Vec::new();
    };
    let mut named = Vec::new();
    collect_ids(exchange.response, "", &mut named);
    let own = named.into_iter().filter(|(key, _)| is_named_by(made, key));
    own.map(|(_, id)| Change::new(&ResourceId::ec2(id), Op::Create)).collect()
}

/// A transit gateway's attachments of all kinds go by `transitGatewayAttachmentId`.
fn is_named_by(thing: &str, key: &str) -> bool {
    let thing =
        thing.replace("vpcattachment", "attachment").replace("peeringattachment", "attachment");
    thing.trim_end_matches('s') == noun(key).trim_end_matches('s')
}

/// `volumeId` and `VolumeIds` both give `volume`.
fn noun(key: &str) -> String {
    key.to_ascii_lowercase().trim_end_matches('s').trim_end_matches("id").into()
}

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
