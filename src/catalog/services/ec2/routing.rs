//! Subnets, and the route tables and network ACLs that they are associated with.
//!
//! An association is treated as a setting of its subnet. A call that gives only the association's
//! id finds the subnet through an alias, which comes from the state or from the call that created
//! it.

use crate::catalog::access::NetworkAclEntry;
use crate::catalog::services::prelude::*;
use crate::model::{EGRESS, INGRESS, Peer, Reason, ResourceId, Rule};

/// The set of a route table's routes.
pub const ROUTE: &str = "route";

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "ec2:subnet",
        key: &["subnetId"],
        types: &[
            primary("aws_subnet"), primary("aws_default_subnet"),
            separate("aws_route_table_association", &["subnet_id|gateway_id"], TABLE).refined(association, &[]),
            separate("aws_main_route_table_association", &["vpc_id"], TABLE).refined(association, &[]),
            separate("aws_network_acl_association", &["subnet_id"], &[As("network_acl_id", "network_acl_id")]).refined(association, &[]),
        ],
        rows: &[
            row("CreateSubnet", Create, &[]).on(&["response.subnet.subnetId"]),
            row("DeleteSubnet", Delete, &[]),
            row("ModifySubnetAttribute", Edit, &[
                flag("mapPublicIpOnLaunch", "map_public_ip_on_launch"),
                flag("assignIpv6AddressOnCreation", "assign_ipv6_address_on_creation"),
                flag("mapCustomerOwnedIpOnLaunch", "map_customer_owned_ip_on_launch"),
                text("customerOwnedIpv4Pool", "customer_owned_ipv4_pool"),
                flag("enableDns64", "enable_dns64"),
                text("privateDnsHostnameTypeOnLaunch", "private_dns_hostname_type_on_launch"),
                flag("enableResourceNameDnsARecordOnLaunch", "enable_resource_name_dns_a_record_on_launch"),
                flag("enableResourceNameDnsAAAARecordOnLaunch", "enable_resource_name_dns_aaaa_record_on_launch"),
            ]),
            row("AssociateRouteTable", Edit, ASSOCIATED).on(&["subnetId|gatewayId"]),
            row("ReplaceRouteTableAssociation", Edit, ASSOCIATED).on(&["associationId"]).amended(fall_back_to_new_id_or_target),
            row("DisassociateRouteTable", Clear, ASSOCIATED).on(&["associationId"]),
            row("ReplaceNetworkAclAssociation", Edit, &[text("networkAclId", "network_acl_id"), handle("response.newAssociationId")])
                .on(&["associationId"]).amended(fall_back_to_new_id_or_target),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:routetable",
        key: &["routeTableId"],
        types: &[
            primary("aws_route_table"), primary("aws_default_route_table"),
            separate("aws_route", &["route_table_id"], &[Declares::Member(ROUTE, &[
                "gateway_id", "nat_gateway_id", "network_interface_id", "transit_gateway_id", "vpc_endpoint_id",
                "vpc_peering_connection_id", "egress_only_gateway_id", "carrier_gateway_id", "local_gateway_id", "core_network_arn",
            ])]),
        ],
        rows: &[
            row("CreateRouteTable", Create, &[]).on(&["response.routeTable.routeTableId"]),
            row("DeleteRouteTable", Delete, &[]),
            row("CreateRoute", Edit, &[adds("", ROUTE).of(route)]),
            row("ReplaceRoute", Edit, &[adds("", ROUTE).of(route)]),
            row("DeleteRoute", Edit, &[removes("", ROUTE).of(route)]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:networkacl",
        key: &["networkAclId"],
        types: &[
            primary("aws_network_acl"),
            primary("aws_default_network_acl").refined(default_acl, &[]),
            separate("aws_network_acl_rule", &["network_acl_id"], &[Declares::Member(INGRESS, ENTRY), Declares::Member(EGRESS, ENTRY)]),
        ],
        rows: &[
            row("CreateNetworkAcl", Create, &[]).on(&["response.networkAcl.networkAclId"]),
            row("DeleteNetworkAcl", Delete, &[]),
            row("CreateNetworkAclEntry", Edit, ENTRIES),
            row("ReplaceNetworkAclEntry", Edit, ENTRIES),
            row("DeleteNetworkAclEntry", Edit, &[removes("", INGRESS).of(inbound), removes("", EGRESS).of(outbound)]),
        ],
        tags: &[],
    },
];

const TABLE: &[Declares] = &[As("route_table_id", "route_table_id")];
const ASSOCIATED: &[Field] = &[
    text("routeTableId", "route_table_id"),
    handle("response.associationId|response.newAssociationId"),
];
const ENTRIES: &[Field] = &[adds("", INGRESS).of(inbound), adds("", EGRESS).of(outbound)];
#[rustfmt::skip]
const ENTRY: &[&str] =
    &["cidr_block", "ipv6_cidr_block", "rule_action", "protocol", "from_port", "to_port", "icmp_type", "icmp_code"];

/// Makes the association's id an alias of its subnet.
fn association(declarer: &Declarer, mut subnet: Declaration) -> Vec<Declaration> {
    subnet.aliases.extend(declarer.resource.text("id").map(ResourceId::ec2));
    // Replacing an association changes its id, so Terraform recreates it despite `ignore_changes`.
    for setting in &mut subnet.settings {
        setting.plan = declarer.plan(Reason::Recreates);
    }
    vec![subnet]
}

/// Adds two alternatives for when no state has the association's old id. A state that was written
/// after the call has its new id. Failing that, the route table or ACL that gained a subnet is
/// touched.
#[expect(clippy::ptr_arg, reason = "a row takes this signature")]
fn fall_back_to_new_id_or_target(exchange: &Exchange, changes: &mut Vec<Change>) {
    let Some(change) = changes.first_mut() else { return };
    let renamed = exchange.response.text("newAssociationId").map(|id| (id, change.op.clone()));
    let target = exchange
        .request
        .text("routeTableId|networkAclId")
        .map(|id| (id, Op::Touch { attribute: None }));
    change.or.extend(
        renamed.into_iter().chain(target).map(|(id, op)| Change::new(&ResourceId::ec2(id), op)),
    );
}

/// `aws_default_network_acl` owns all of its entries: it empties a direction that the code omits.
fn default_acl(declarer: &Declarer, mut acl: Declaration) -> Vec<Declaration> {
    for set in acl.sets.iter_mut().filter(|set| [INGRESS, EGRESS].contains(&set.name)) {
        set.declared_as = crate::model::DeclaredAs::Inline;
        set.plan = declarer.plan_at(set.argument, Reason::Inline);
        set.set_member_plans(set.plan);
    }
    vec![acl]
}

/// Reads a route as its destination, with its target as the value.
fn route(node: Node) -> Option<Vec<Member>> {
    let destination = node.given(
        "destinationCidrBlock|cidrBlock|destinationIpv6CidrBlock|ipv6CidrBlock|destinationPrefixListId",
    )?;
    let target = node.given(
        "gatewayId|natGatewayId|networkInterfaceId|instanceId|transitGatewayId|vpcEndpointId|\
         vpcPeeringConnectionId|egressOnlyInternetGatewayId|egressOnlyGatewayId|carrierGatewayId|\
         localGatewayId|coreNetworkArn",
    );
    let target = target.or(node.is_true("localTarget").then(|| "local".into()));
    read::member(Peer::parse(&destination).to_string(), target.unwrap_or_default())
}

/// Reads a network ACL entry, unless it is an egress entry.
fn inbound(node: Node) -> Option<Vec<Member>> {
    if node.is_true("egress") { Some(Vec::new()) } else { entry(node, INGRESS) }
}

/// Reads a network ACL entry, unless it is an ingress entry. An inline block, which has `rule_no`,
/// has no `egress` flag, because the attribute that it is in gives its direction.
fn outbound(node: Node) -> Option<Vec<Member>> {
    if node.is_true("egress") || node.field("ruleNo").is_some() {
        entry(node, EGRESS)
    } else {
        Some(Vec::new())
    }
}

/// Reads an entry as its rule number, with a value such as `allow tcp 22 from 0.0.0.0/0`. The value
/// is empty for a deletion, which gives only the number.
fn entry(node: Node, set: &str) -> Option<Vec<Member>> {
    let description = || {
        let peer = Peer::parse(&node.given("cidrBlock|ipv6CidrBlock")?);
        let protocol = node.given("aclProtocol|protocol")?;
        let between =
            |from, to| Rule::new(&protocol, node.number(from), node.number(to), peer.clone());
        let mut rule = between("portRange.from|fromPort", "portRange.to|toPort");
        if rule.is_icmp() {
            rule = between("icmpTypeCode.type|icmpType", "icmpTypeCode.code|icmpCode");
        }
        Some(NetworkAclEntry::new(&node.given("ruleAction|action")?, rule)?.describe(set))
    };
    read::member(
        NetworkAclEntry::key(&node.given("ruleNumber|ruleNo")?),
        description().unwrap_or_default(),
    )
}
