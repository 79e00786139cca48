//! Security groups, VPCs, gateways, endpoints, Elastic IPs and flow logs.

use super::{groups, rule_calls};
use crate::catalog::fallback;
use crate::catalog::services::prelude::*;
use crate::model::ResourceId;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "ec2:securitygroup",
        key: &["groupId"],
        types: &[
            primary("aws_security_group").refined(groups::group, &groups::SETS),
            primary("aws_default_security_group").refined(groups::group, &groups::SETS),
            primary("aws_vpc_security_group_ingress_rule").refined(groups::bound_rule, &groups::BOUND_RULE),
            primary("aws_vpc_security_group_egress_rule").refined(groups::bound_rule, &groups::BOUND_RULE),
            separate("aws_security_group_rule", GROUP, &[]).refined(groups::legacy_rule, &groups::LEGACY_RULE),
            separate("aws_vpc_security_group_rules_exclusive", GROUP, &[]).refined(groups::exclusive, &[]),
        ],
        rows: &[
            row("CreateSecurityGroup", Create, &[]).on(&["response.groupId"]),
            row("DeleteSecurityGroup", Delete, &[]).amended(rule_calls::delete_by_name),
            row("AuthorizeSecurityGroupIngress", Decode(rule_calls::authorize), &[]),
            row("AuthorizeSecurityGroupEgress", Decode(rule_calls::authorize), &[]),
            row("RevokeSecurityGroupIngress", Decode(rule_calls::revoke), &[]),
            row("RevokeSecurityGroupEgress", Decode(rule_calls::revoke), &[]),
            row("ModifySecurityGroupRules", Decode(rule_calls::modify), &[]),
            row("UpdateSecurityGroupRuleDescriptionsIngress", Decode(rule_calls::describe), &[]),
            row("UpdateSecurityGroupRuleDescriptionsEgress", Decode(rule_calls::describe), &[]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:vpc",
        key: &["vpcId"],
        types: &[
            primary("aws_vpc"), primary("aws_default_vpc"),
            separate("aws_vpc_dhcp_options_association", &["vpc_id"], &[As("dhcp_options_id", "dhcp_options_id")]),
        ],
        rows: &[
            row("CreateVpc", Create, &[]).on(&["response.vpc.vpcId"]),
            row("DeleteVpc", Delete, &[]),
            row("ModifyVpcAttribute", Edit, &[
                flag("enableDnsSupport", "enable_dns_support"),
                flag("enableDnsHostnames", "enable_dns_hostnames"),
                flag("enableNetworkAddressUsageMetrics", "enable_network_address_usage_metrics"),
            ]),
            row("AssociateDhcpOptions", Edit, &[text("dhcpOptionsId", "dhcp_options_id").or("default")]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:internetgateway",
        key: &["internetGatewayId"],
        types: &[
            primary("aws_internet_gateway"),
            separate("aws_internet_gateway_attachment", &["internet_gateway_id"], &[As("vpc_id", "vpc_id")]),
        ],
        rows: &[
            row("CreateInternetGateway", Create, &[]).on(&["response.internetGateway.internetGatewayId"]),
            row("DeleteInternetGateway", Delete, &[]),
            row("AttachInternetGateway", Edit, &[text("vpcId", "vpc_id")]).amended(fall_back_to_vpc),
            row("DetachInternetGateway", Clear, &[text("vpcId", "vpc_id")]).amended(fall_back_to_vpc),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:natgateway",
        key: &["natGatewayId|response.natGateway.natGatewayId"],
        types: &[primary("aws_nat_gateway")],
        rows: &[row("CreateNatGateway", Create, &[]), row("DeleteNatGateway", Delete, &[])],
        tags: &[],
    },
    Table {
        kind: "ec2:vpcendpoint",
        key: &["vpcEndpointId|vpcEndpointIds|response.vpcEndpoint.vpcEndpointId"],
        types: &[
            primary("aws_vpc_endpoint"),
            separate("aws_vpc_endpoint_policy", ENDPOINT, &[As("policy", "policy")]),
            separate("aws_vpc_endpoint_private_dns", ENDPOINT, &[As("private_dns_enabled", "private_dns_enabled")]),
            separate("aws_vpc_endpoint_route_table_association", ENDPOINT, &[Members("route_table_ids", "route_table_id")]),
            separate("aws_vpc_endpoint_subnet_association", ENDPOINT, &[Members("subnet_ids", "subnet_id")]),
            separate("aws_vpc_endpoint_security_group_association", ENDPOINT, &[Members("security_group_ids", "security_group_id")]),
        ],
        rows: &[
            row("CreateVpcEndpoint", Create, &[]),
            row("DeleteVpcEndpoints", Delete, &[]).amended(drop_unsuccessful),
            row("ModifyVpcEndpoint", Edit, &[
                policy("policyDocument", "policy"),
                hidden("resetPolicy", "policy"),
                flag("privateDnsEnabled", "private_dns_enabled"),
                text("ipAddressType", "ip_address_type"),
                text("dnsOptions.dnsRecordIpType", "dns_options.dns_record_ip_type"),
                adds("addRouteTableId|addRouteTableIds", "route_table_ids"),
                removes("removeRouteTableId|removeRouteTableIds", "route_table_ids"),
                adds("addSubnetId|addSubnetIds", "subnet_ids"),
                removes("removeSubnetId|removeSubnetIds", "subnet_ids"),
                adds("addSecurityGroupId|addSecurityGroupIds", "security_group_ids"),
                removes("removeSecurityGroupId|removeSecurityGroupIds", "security_group_ids"),
            ]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:elasticip",
        key: &["allocationId|response.allocationId|publicIp"],
        types: &[
            primary("aws_eip").refined(address, &[]),
            separate("aws_eip_association", &["allocation_id"], &[As("instance", "instance_id")]).refined(address, &[]),
        ],
        rows: &[
            row("AllocateAddress", Create, &[]),
            row("ReleaseAddress", Delete, &[]),
            row("AssociateAddress", Edit, ASSOCIATION).amended(fall_back_to_target),
            row("DisassociateAddress", Clear, ASSOCIATION).on(&["associationId|publicIp"]).amended(fall_back_to_target),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:vpcflowlog",
        key: &["flowLogId|flowLogIds|response.flowLogIdSet"],
        types: &[primary("aws_flow_log")],
        rows: &[row("CreateFlowLogs", Create, &[]), row("DeleteFlowLogs", Delete, &[]).amended(drop_unsuccessful)],
        tags: &[],
    },
];

const GROUP: &[&str] = &["security_group_id"];
const ENDPOINT: &[&str] = &["vpc_endpoint_id"];
const ASSOCIATION: &[Field] = &[
    text("instanceId|networkInterfaceId", "instance"),
    handle("response.associationId"),
    quiet("allowReassociation|privateIpAddress"),
];

/// If no state has the address, reports its association on the instance or network interface that
/// it makes public. A disassociation names neither, and finds it through the association's id.
fn fall_back_to_target(exchange: &Exchange, changes: &mut Vec<Change>) {
    let id = exchange.response.given("associationId").or(exchange.request.given("associationId"));
    let target = exchange.request.given("instanceId|networkInterfaceId").map(ResourceId::ec2);
    let write = fallback::link(exchange, "aws_eip_association", id.unwrap_or_default());
    for change in changes {
        let other = match (&change.op, &target) {
            (Op::Alias { .. }, Some(target)) => {
                Change::new(&change.subject, Op::Alias { of: target.clone() })
            }
            _ => Change::new(target.as_ref().unwrap_or(&change.subject), write.clone()),
        };
        change.or.push(other);
    }
}

/// If no state has the gateway, reports its attachment on the VPC that it opens to the internet.
fn fall_back_to_vpc(exchange: &Exchange, changes: &mut Vec<Change>) {
    let Some(vpc) = exchange.request.given("vpcId").map(ResourceId::ec2) else { return };
    for change in changes {
        let write =
            fallback::link(exchange, "aws_internet_gateway_attachment", change.subject.id.clone());
        change.or.push(Change::new(&vpc, write));
    }
}

/// Drops the objects that a batch call failed to delete. The call still succeeds, and lists them.
fn drop_unsuccessful(exchange: &Exchange, changes: &mut Vec<Change>) {
    let failed = exchange.response.texts("unsuccessful.resourceId");
    changes.retain(|change| !failed.contains(&change.subject.id));
}

/// Declares the other names that calls use. They may refer to an Elastic IP by its association id
/// or its address, and to what it is attached to by instance or by interface.
fn address(declarer: &Declarer, mut address: Declaration) -> Vec<Declaration> {
    let text = |paths: &[&str]| paths.iter().find_map(|path| declarer.resource.text(path));
    let aliases = [text(&["association_id", "id"]), text(&["public_ip"])].into_iter().flatten();
    address.aliases = aliases.map(ResourceId::ec2).filter(|alias| *alias != address.name).collect();
    let (argument, interface) = match text(&["network_interface"]) {
        None => ("network_interface_id", text(&["network_interface_id"])),
        interface => ("network_interface", interface),
    };
    for setting in &mut address.settings {
        setting.synonym = interface.clone().map(Into::into);
        if setting.value.as_ref().is_some_and(|value| value.is_empty()) && interface.is_some() {
            setting.value = setting.synonym.take();
        }
        if declarer.argument(argument).is_some() {
            setting.argument = argument;
            setting.plan = declarer.argument_plan(argument);
        }
    }
    vec![address]
}
