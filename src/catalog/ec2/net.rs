//! EC2 writes that have no row. "Cannot tell" must not become "no drift", so such a call touches
//! the resources that it is about, and leaves alone those that it merely refers to.

use super::looks_like_id;
use crate::catalog::request::Node;
use crate::catalog::row::Exchange;
use crate::drift::change::{Change, Op};
use crate::drift::object::Name;

/// Running a resource is not configuring it. The last four are what container networking and
/// storage drivers do to their nodes all day.
const OPERATIONAL: [&str; 14] = [
    "StartInstances",
    "StopInstances",
    "RebootInstances",
    "ReportInstanceStatus",
    "SendDiagnosticInterrupt",
    "EnableVolumeIO",
    "StartNetworkInsightsAnalysis",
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
const INSIDE: [(&str, &str); 9] = [
    ("CreateRoute", "routeTableId"),
    ("DeleteRoute", "routeTableId"),
    ("ReplaceRoute", "routeTableId"),
    ("CreateNetworkAclEntry", "networkAclId"),
    ("CreateLaunchTemplateVersion", "launchTemplateId"),
    ("CreateTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("DeleteTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("ReplaceTransitGatewayRoute", "transitGatewayRouteTableId"),
    ("CreateVpnConnectionRoute", "vpnConnectionId"),
];

pub fn net(exchange: &Exchange) -> Option<Vec<Change>> {
    let event = exchange.event;
    let inside = INSIDE.iter().find(|(name, _)| *name == event).map(|(_, key)| *key);
    if OPERATIONAL.contains(&event)
        || inside.is_none() && MAKERS.iter().any(|it| event.starts_with(it))
    {
        return Some(Vec::new());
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
        let deletes =
            event.strip_prefix("delete").map(|it| it.trim_end_matches('s')) == Some(&noun(key));
        Change::new(
            &Name::ec2(id),
            if deletes { Op::Delete } else { Op::Touch { attribute: None } },
        )
    };
    Some(named.into_iter().filter(|(key, _)| fit(key) == best).map(change).collect())
}

/// `volumeId` and `VolumeIds` both give `volume`.
fn noun(key: &str) -> String {
    key.to_ascii_lowercase().trim_end_matches('s').trim_end_matches("id").into()
}

fn collect_ids<'a>(node: Node<'a>, key: &'a str, found: &mut Vec<(&'a str, String)>) {
    for element in node.elements() {
        match element.scalar() {
            Some(id) if (key.ends_with("Id") || key.ends_with("Ids")) && looks_like_id(&id) => {
                found.push((key, id));
            }
            _ => element.fields().for_each(|(key, inner)| collect_ids(inner, key, found)),
        }
    }
}
