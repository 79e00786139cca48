//! Instances, network interfaces, volumes, snapshots, images and launch templates.

use serde_json::Value as Json;

use super::instances::{self, ATTACHMENT};
use super::tag_calls;
use crate::catalog::services::prelude::*;
use crate::model::SECURITY_GROUPS;

/// The set of accounts, groups and organizations that may use a snapshot or an image.
const SHARED_WITH: &str = "shared_with";

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "ec2:resource",
        key: &["resourcesSet.resourceId"],
        types: &[],
        rows: &[row("CreateTags", Decode(tag_calls::create), &[]), row("DeleteTags", Decode(tag_calls::delete), &[])],
        tags: &[],
    },
    Table {
        kind: "ec2:instance",
        key: &["instanceId"],
        types: &[
            primary("aws_instance").with(INSTANCE_GROUPS).refined(instances::instance, instances::ARGUMENTS),
            primary("aws_spot_instance_request").named(&["spot_instance_id|id"]).with(INSTANCE_GROUPS)
                .refined(instances::spot_request, instances::ARGUMENTS),
        ],
        rows: &[
            row("RunInstances", Create, &[]).on(&["response.instancesSet.instanceId"]),
            row("TerminateInstances", Delete, &[]).on(INSTANCES),
            row("ModifyInstanceAttribute", Edit, &[
                text("instanceType", "instance_type"),
                flag("disableApiTermination", "disable_api_termination"),
                flag("disableApiStop", "disable_api_stop"),
                flag("ebsOptimized", "ebs_optimized"),
                text("instanceInitiatedShutdownBehavior", "instance_initiated_shutdown_behavior"),
                flag("sourceDestCheck", "source_dest_check"),
                ids("groupSet", SECURITY_GROUPS).of(group),
                hidden("userData", "user_data"),
            ]).reshaped(flatten_attribute),
            row("ModifyInstanceMetadataOptions", Edit, &[
                text("httpTokens", "metadata_options.http_tokens"),
                text("httpEndpoint", "metadata_options.http_endpoint"),
                text("httpProtocolIpv6", "metadata_options.http_protocol_ipv6"),
                text("httpPutResponseHopLimit", "metadata_options.http_put_response_hop_limit"),
                text("instanceMetadataTags", "metadata_options.instance_metadata_tags"),
            ]),
            row("MonitorInstances", Edit, &[constant("monitoring", "true").or("false")]).on(INSTANCES),
            row("UnmonitorInstances", Edit, &[constant("monitoring", "false").or("false")]).on(INSTANCES),
            row("AssociateIamInstanceProfile", Edit, PROFILE),
            row("ReplaceIamInstanceProfileAssociation", Edit, PROFILE).on(PROFILE_INSTANCE),
            row("DisassociateIamInstanceProfile", Clear, PROFILE).on(PROFILE_INSTANCE),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:networkinterface",
        key: &["networkInterfaceId"],
        types: &[
            primary("aws_network_interface"),
            separate("aws_network_interface_sg_attachment", &["network_interface_id"], &[]).refined(instances::attachment, &[]),
        ],
        rows: &[
            row("ModifyNetworkInterfaceAttribute", Edit, &[
                text("description", "description"),
                flag("sourceDestCheck", "source_dest_check"),
                ids("groupSet", SECURITY_GROUPS).of(group),
            ]).reshaped(flatten_attribute),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:volume",
        key: &["volumeId"],
        types: &[
            primary("aws_ebs_volume"),
            separate("aws_volume_attachment", &["volume_id"], &[Declares::Member(ATTACHMENT, &[])]),
        ],
        rows: &[
            row("CreateVolume", Create, &[]).on(&["response.volumeId"]),
            row("DeleteVolume", Delete, &[]),
            row("ModifyVolume", Edit, &[
                text("size", "size"),
                text("volumeType", "type"),
                number("iops", "iops"),
                number("throughput", "throughput"),
                flag("multiAttachEnabled", "multi_attach_enabled"),
            ]),
            row("AttachVolume", Edit, &[adds("", ATTACHMENT).of(attachment)]).amended(fall_back_to_instance),
            row("DetachVolume", Edit, &[removes("", ATTACHMENT).of(attachment)]).amended(fall_back_to_instance),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:snapshot",
        key: &["snapshotId"],
        types: &[
            primary("aws_ebs_snapshot"),
            separate("aws_snapshot_create_volume_permission", &["snapshot_id"], &[Declares::Member(SHARED_WITH, &[])]),
        ],
        rows: &[
            row("ModifySnapshotAttribute", Edit, &[
                adds("createVolumePermission.add", SHARED_WITH).of(grantee),
                removes("createVolumePermission.remove", SHARED_WITH).of(grantee),
                quiet("attributeType|attribute"),
            ]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:image",
        key: &["imageId"],
        types: &[
            primary("aws_ami"), primary("aws_ami_copy"), primary("aws_ami_from_instance"),
            separate("aws_ami_launch_permission", &["image_id"], &[Declares::Member(SHARED_WITH, &[])]),
        ],
        rows: &[
            row("ModifyImageAttribute", Edit, &[
                adds("launchPermission.add", SHARED_WITH).of(grantee),
                removes("launchPermission.remove", SHARED_WITH).of(grantee),
                text("description", "description"),
                quiet("attributeType|attribute"),
            ]),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:launchtemplate",
        key: &["launchTemplateId|response.launchTemplate.launchTemplateId|response.launchTemplateVersion.launchTemplateId"],
        types: &[primary("aws_launch_template")],
        rows: &[
            row("CreateLaunchTemplate", Create, &[]),
            row("DeleteLaunchTemplate", Delete, &[]),
            row("ModifyLaunchTemplate", Edit, &[
                text("response.launchTemplate.defaultVersionNumber|setDefaultVersion|defaultVersion", "default_version"),
                quiet("launchTemplateName"),
            ]),
            // Terraform compares its code with the latest version.
            row("CreateLaunchTemplateVersion", Edit, &[
                text("launchTemplateData.imageId", "image_id"),
                text("launchTemplateData.instanceType", "instance_type"),
                text("launchTemplateData.keyName", "key_name"),
                flag("launchTemplateData.disableApiTermination", "disable_api_termination"),
                text("launchTemplateData.metadataOptions.httpTokens", "metadata_options.http_tokens"),
                text("launchTemplateData.metadataOptions.httpEndpoint", "metadata_options.http_endpoint"),
                ids("launchTemplateData.securityGroupId|launchTemplateData.securityGroupIds", "vpc_security_group_ids"),
                hidden("launchTemplateData.userData", "user_data"),
                text("versionDescription", "description"),
                quiet("launchTemplateName|sourceVersion|resolveAlias"),
            ]).amended(touch_if_no_source_version),
        ],
        tags: &[],
    },
    Table {
        kind: "ec2:ebs-encryption-by-default",
        key: &[],
        types: &[primary("aws_ebs_encryption_by_default")],
        rows: &[
            row("EnableEbsEncryptionByDefault", Edit, &[constant("enabled", "true")]),
            row("DisableEbsEncryptionByDefault", Edit, &[constant("enabled", "false")]),
        ],
        tags: &[],
    },
];

const INSTANCES: &[&str] = &["instancesSet.instanceId|response.instancesSet.instanceId"];
const INSTANCE_GROUPS: &[Declares] = &[As(SECURITY_GROUPS, "vpc_security_group_ids")];
const PROFILE_INSTANCE: &[&str] = &["response.iamInstanceProfileAssociation.instanceId"];
const PROFILE: &[Field] = &[
    value("iamInstanceProfile.name|iamInstanceProfile.arn", "iam_instance_profile", read::tail),
    quiet("associationId"),
];

/// Rewrites the older form of the call, `{"attribute": NAME, "value": VALUE}`, as `{NAME: VALUE}`.
/// A missing value is treated as masked.
fn flatten_attribute(request: &mut Json) {
    let Some(fields) = request.as_object_mut() else { return };
    let value = fields.remove("value");
    if let Some(Json::String(name)) = fields.remove("attribute") {
        fields.entry(name).or_insert(value.unwrap_or("****".into()));
    }
    // EC2 logs the lists that the caller left out as empty ones.
    fields.retain(|_, value| !Node::new(value).elements().is_empty());
}

/// Touches the template if the new version has no `sourceVersion`, because it then loses every
/// setting that the call leaves out.
fn touch_if_no_source_version(exchange: &Exchange, changes: &mut Vec<Change>) {
    if let Some(first) =
        changes.first().filter(|_| exchange.request.field("sourceVersion").is_none())
    {
        changes.push(Change::new(&first.subject, Op::Touch { attribute: None }));
    }
}

/// Reports an attachment on the instance, if no state has the volume.
fn fall_back_to_instance(_: &Exchange, changes: &mut Vec<Change>) {
    fall_back_to_member(changes, "ec2:instance", ATTACHMENT);
}

fn group(node: Node) -> Option<Vec<Member>> {
    read::member(node.scalar().or_else(|| node.text("groupId"))?, "")
}

/// Reads an attachment as its instance's id, with the device name as its value.
fn attachment(node: Node) -> Option<Vec<Member>> {
    let device = node.text("device|deviceName").unwrap_or_default();
    read::member(node.given("instanceId|response.instanceId")?, device)
}

fn grantee(node: Node) -> Option<Vec<Member>> {
    read::member(node.given("userId|accountId|group|organizationArn|organizationalUnitArn")?, "")
}
