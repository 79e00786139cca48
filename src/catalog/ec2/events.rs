//! The EC2 calls whose values are compared.

use super::{rule_calls, tags};
use crate::catalog::row::Does::{Create, Decode, Delete, Set};
use crate::catalog::row::Form::{Ids, Scalar, Secret};
use crate::catalog::row::{Field, Row};
use crate::shape::SECURITY_GROUPS;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { event: "CreateSecurityGroup", does: Create("groupId") },
    Row { event: "DeleteSecurityGroup", does: Decode(rule_calls::delete_group) },
    Row { event: "AuthorizeSecurityGroupIngress", does: Decode(rule_calls::authorize) },
    Row { event: "AuthorizeSecurityGroupEgress", does: Decode(rule_calls::authorize) },
    Row { event: "RevokeSecurityGroupIngress", does: Decode(rule_calls::revoke) },
    Row { event: "RevokeSecurityGroupEgress", does: Decode(rule_calls::revoke) },
    Row { event: "ModifySecurityGroupRules", does: Decode(rule_calls::modify) },
    Row { event: "UpdateSecurityGroupRuleDescriptionsIngress", does: Decode(rule_calls::describe) },
    Row { event: "UpdateSecurityGroupRuleDescriptionsEgress", does: Decode(rule_calls::describe) },

    Row { event: "RunInstances", does: Create("instancesSet.instanceId") },
    Row { event: "TerminateInstances", does: Delete("instancesSet.instanceId") },
    Row { event: "ModifyInstanceAttribute", does: Set("instanceId", &[
        Field("instanceType", "instance_type", Scalar),
        Field("disableApiTermination", "disable_api_termination", Scalar),
        Field("disableApiStop", "disable_api_stop", Scalar),
        Field("ebsOptimized", "ebs_optimized", Scalar),
        Field("instanceInitiatedShutdownBehavior", "instance_initiated_shutdown_behavior", Scalar),
        Field("sourceDestCheck", "source_dest_check", Scalar),
        Field("groupSet", SECURITY_GROUPS, Ids("groupId")),
        Field("userData", "user_data", Secret),
    ]) },
    Row { event: "ModifyInstanceMetadataOptions", does: Set("instanceId", &[
        Field("httpTokens", "metadata_options.http_tokens", Scalar),
        Field("httpEndpoint", "metadata_options.http_endpoint", Scalar),
        Field("httpProtocolIpv6", "metadata_options.http_protocol_ipv6", Scalar),
        Field("httpPutResponseHopLimit", "metadata_options.http_put_response_hop_limit", Scalar),
        Field("instanceMetadataTags", "metadata_options.instance_metadata_tags", Scalar),
    ]) },
    Row { event: "ModifyNetworkInterfaceAttribute", does: Set("networkInterfaceId", &[
        Field("description", "description", Scalar),
        Field("sourceDestCheck", "source_dest_check", Scalar),
        Field("groupSet", SECURITY_GROUPS, Ids("groupId")),
    ]) },

    Row { event: "CreateTags", does: Decode(tags::create) },
    Row { event: "DeleteTags", does: Decode(tags::delete) },
];
