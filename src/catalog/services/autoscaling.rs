//! Auto Scaling groups, whose tags are blocks and have calls of their own.

use serde_json::Value as Json;

use super::prelude::*;
use crate::model::{TAGS, is_aws_tag};

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "autoscaling:autoscalinggroup",
    key: &["autoScalingGroupName"],
    types: &[
        primary("aws_autoscaling_group").named(&["name"]).with(&[As(TAGS, "tag")]).refined(tag_blocks, &[]),
        separate("aws_autoscaling_attachment", GROUP, &[Members(TARGET_GROUPS, "lb_target_group_arn")]),
        separate("aws_autoscaling_group_tag", GROUP, &[Members(TAGS, "tag")]),
    ],
    rows: &[
        row("CreateAutoScalingGroup", Create, &[]),
        row("DeleteAutoScalingGroup", Delete, &[]),
        row("UpdateAutoScalingGroup", Edit, &[
            text("minSize", "min_size"),
            text("maxSize", "max_size"),
            text("desiredCapacity", "desired_capacity"),
            text("desiredCapacityType", "desired_capacity_type").or("units"),
            text("launchTemplate.launchTemplateId", "launch_template.id"),
            text("launchTemplate.launchTemplateName", "launch_template.name"),
            text("launchTemplate.version", "launch_template.version").or("$Default"),
            text("launchConfigurationName", "launch_configuration"),
            hidden("mixedInstancesPolicy", "mixed_instances_policy"),
            ids("vPCZoneIdentifier", "vpc_zone_identifier").of(subnets),
            ids("availabilityZones", "availability_zones"),
            text("availabilityZoneDistribution.capacityDistributionStrategy", "availability_zone_distribution.capacity_distribution_strategy").or("balanced-best-effort"),
            text("defaultCooldown", "default_cooldown"),
            number("defaultInstanceWarmup", "default_instance_warmup"),
            text("healthCheckType", "health_check_type"),
            number("healthCheckGracePeriod", "health_check_grace_period"),
            value("terminationPolicies", "termination_policies", read::list).or("Default"),
            flag("newInstancesProtectedFromScaleIn", "protect_from_scale_in"),
            flag("capacityRebalance", "capacity_rebalance"),
            number("maxInstanceLifetime", "max_instance_lifetime"),
            text("placementGroup", "placement_group"),
            text("serviceLinkedRoleARN", "service_linked_role_arn"),
        ]),
        row("SetDesiredCapacity", Edit, &[text("desiredCapacity", "desired_capacity"), quiet("honorCooldown")]),
        row("SuspendProcesses", Edit, &[adds("scalingProcesses", "suspended_processes")]).reshaped(all_processes),
        row("ResumeProcesses", Edit, &[removes("scalingProcesses", "suspended_processes")]).reshaped(all_processes),
        row("AttachLoadBalancerTargetGroups", Edit, &[adds("targetGroupARNs", TARGET_GROUPS)]),
        row("DetachLoadBalancerTargetGroups", Edit, &[removes("targetGroupARNs", TARGET_GROUPS)]),
        row("CreateOrUpdateTags", Edit, &[adds("tags", TAGS).of(tag).owned()]).on(TAGGED).amended(match_tags_to_groups),
        row("DeleteTags", Edit, &[removes("tags", TAGS).of(tag).owned()]).on(TAGGED).amended(match_tags_to_groups),
    ],
    tags: &[],
}];

const GROUP: &[&str] = &["autoscaling_group_name"];
const TARGET_GROUPS: &str = "target_group_arns";
const TAGGED: &[&str] = &["tags.resourceId"];

/// Takes a group's tags from its `tag` blocks, which is also the argument that `ignore_changes`
/// names.
fn tag_blocks(declarer: &Declarer, mut group: Declaration) -> Vec<Declaration> {
    // States from older providers also have a `tags` list.
    group.sets.retain(|set| set.argument != TAGS);
    for set in group.sets.iter_mut().filter(|set| set.name == TAGS) {
        set.set_member_plans(declarer.plan_at("tag", crate::model::Reason::Argument));
    }
    vec![group]
}

/// Keeps only each group's own tags. One call can tag several groups differently, and the row alone
/// would apply every tag to every group.
fn match_tags_to_groups(exchange: &Exchange, changes: &mut Vec<Change>) {
    let tags = exchange.request.all("tags");
    changes.retain_mut(|change| {
        let group = change.subject.id.clone();
        let group_tags = tags.iter().filter(|tag| tag.text("resourceId").as_ref() == Some(&group));
        let group_tags: Vec<_> = group_tags.filter_map(|node| tag(*node)).flatten().collect();
        match &change.op {
            Op::Add { member, .. } => group_tags.contains(member),
            Op::Remove { which, .. } => {
                group_tags.iter().any(|member| which.item.as_ref() == Some(&member.item))
            }
            _ => true,
        }
    });
    changes.sort();
    changes.dedup();
}

/// Fills in the list of processes, because a call that lists none means all of them.
fn all_processes(request: &mut Json) {
    #[rustfmt::skip]
    const ALL: [&str; 9] = [
        "Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck",
        "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions",
    ];
    if Node::new(request).all("scalingProcesses").is_empty() {
        request["scalingProcesses"] = ALL[..].into();
    }
}

/// Reads subnet ids, which a call joins with commas.
fn subnets(node: Node) -> Option<Vec<Member>> {
    Some(node.scalar()?.split(',').map(|id| Member::keyed(id.trim(), "")).collect())
}

fn tag(node: Node) -> Option<Vec<Member>> {
    let key = node.given("key")?;
    if is_aws_tag(&key) {
        Some(Vec::new())
    } else {
        read::member(key, node.text("value").unwrap_or_default())
    }
}
