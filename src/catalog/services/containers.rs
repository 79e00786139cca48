//! ECS, EKS and ECR.

use serde_json::Value as Json;

use super::prelude::*;

const TAGS: &[&str] = &["TagResource", "UntagResource"];

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "ecs:service",
        key: &["cluster", "service|serviceName"],
        types: &[primary("aws_ecs_service").named(&["cluster", "name"])],
        rows: &[
            row("CreateService", Create, &[]),
            row("DeleteService", Delete, &[]),
            row("UpdateService", Edit, &[
                number("desiredCount", "desired_count"),
                value("taskDefinition", "task_definition", read::tail),
                text("platformVersion", "platform_version"),
                flag("enableExecuteCommand", "enable_execute_command"),
                flag("enableECSManagedTags", "enable_ecs_managed_tags"),
                text("propagateTags", "propagate_tags").or("NONE"),
                text("availabilityZoneRebalancing", "availability_zone_rebalancing"),
                number("healthCheckGracePeriodSeconds", "health_check_grace_period_seconds"),
                text("deploymentController.type", "deployment_controller.type").or("ECS"),
                text("deploymentConfiguration.maximumPercent", "deployment_maximum_percent"),
                text("deploymentConfiguration.minimumHealthyPercent", "deployment_minimum_healthy_percent"),
                text("deploymentConfiguration.strategy", "deployment_configuration.strategy").or("ROLLING"),
                number("deploymentConfiguration.bakeTimeInMinutes", "deployment_configuration.bake_time_in_minutes"),
                flag("deploymentConfiguration.deploymentCircuitBreaker.enable", "deployment_circuit_breaker.enable"),
                flag("deploymentConfiguration.deploymentCircuitBreaker.rollback", "deployment_circuit_breaker.rollback"),
                flag("deploymentConfiguration.alarms.enable", "alarms.enable"),
                flag("deploymentConfiguration.alarms.rollback", "alarms.rollback"),
                ids("deploymentConfiguration.alarms.alarmNames", "alarms.alarm_names"),
                ids("networkConfiguration.awsvpcConfiguration.subnets", "network_configuration.subnets").owned(),
                ids("networkConfiguration.awsvpcConfiguration.securityGroups", "network_configuration.security_groups").owned(),
                flag("networkConfiguration.awsvpcConfiguration.assignPublicIp", "network_configuration.assign_public_ip").owned(),
                value("loadBalancers", "load_balancer", load_balancers).owned(),
                value("capacityProviderStrategy", "capacity_provider_strategy", capacity).owned(),
                quiet("forceNewDeployment"),
            ]).amended(with_revision),
        ],
        tags: TAGS,
    },
    Table {
        kind: "ecs:cluster",
        key: &["cluster|clusterName|response.cluster.clusterName"],
        types: &[primary("aws_ecs_cluster")],
        rows: &[
            row("CreateCluster", Ensure, &[]),
            row("DeleteCluster", Delete, &[]),
            row("UpdateCluster", Edit, CLUSTER),
            row("UpdateClusterSettings", Edit, CLUSTER),
        ],
        tags: TAGS,
    },
    Table {
        kind: "eks:cluster",
        key: &["name"],
        types: &[primary("aws_eks_cluster")],
        rows: &[
            row("CreateCluster", Create, &[]),
            row("DeleteCluster", Delete, &[]),
            row("UpdateClusterVersion", Edit, &[text("version", "version"), quiet("force")]),
            row("UpdateClusterConfig", Edit, &[
                flag("resourcesVpcConfig.endpointPublicAccess", "vpc_config.endpoint_public_access"),
                flag("resourcesVpcConfig.endpointPrivateAccess", "vpc_config.endpoint_private_access"),
                ids("resourcesVpcConfig.publicAccessCidrs", "vpc_config.public_access_cidrs"),
                ids("resourcesVpcConfig.subnetIds", "vpc_config.subnet_ids"),
                ids("resourcesVpcConfig.securityGroupIds", "vpc_config.security_group_ids"),
                adds("logging.on", "enabled_cluster_log_types"),
                removes("logging.off", "enabled_cluster_log_types"),
                text("accessConfig.authenticationMode", "access_config.authentication_mode"),
                text("upgradePolicy.supportType", "upgrade_policy.support_type"),
                flag("deletionProtection", "deletion_protection"),
            ]).reshaped(log_types),
        ],
        tags: TAGS,
    },
    Table {
        kind: "eks:nodegroup",
        key: &["clusterName|name", "nodegroupName"],
        types: &[primary("aws_eks_node_group").named(&["cluster_name", "node_group_name"])],
        rows: &[
            row("CreateNodegroup", Create, &[]),
            row("DeleteNodegroup", Delete, &[]),
            row("UpdateNodegroupConfig", Edit, &[
                text("scalingConfig.minSize", "scaling_config.min_size"),
                text("scalingConfig.maxSize", "scaling_config.max_size"),
                text("scalingConfig.desiredSize", "scaling_config.desired_size"),
                number("updateConfig.maxUnavailable", "update_config.max_unavailable"),
                number("updateConfig.maxUnavailablePercentage", "update_config.max_unavailable_percentage"),
                adds("labels.addOrUpdateLabels", "labels").of(labels),
                removes("labels.removeLabels", "labels").of(labels),
                adds("taints.addOrUpdateTaints", "taint").of(taint).owned(),
                removes("taints.removeTaints", "taint").of(taint).owned(),
            ]),
        ],
        tags: TAGS,
    },
    Table {
        kind: "ecr:repository",
        key: &["repositoryName"],
        types: &[
            primary("aws_ecr_repository"),
            separate("aws_ecr_repository_policy", &["repository"], &[As("policy", "policy")]),
            separate("aws_ecr_lifecycle_policy", &["repository"], &[As("lifecycle_policy", "policy")]),
        ],
        rows: &[
            row("CreateRepository", Create, &[]),
            row("DeleteRepository", Delete, &[]),
            row("SetRepositoryPolicy", Edit, POLICY),
            row("DeleteRepositoryPolicy", Clear, POLICY),
            row("PutLifecyclePolicy", Edit, LIFECYCLE),
            row("DeleteLifecyclePolicy", Clear, LIFECYCLE),
            row("PutImageTagMutability", Edit, &[text("imageTagMutability", "image_tag_mutability"), REGISTRY]),
            row("PutImageScanningConfiguration", Edit, &[
                flag("imageScanningConfiguration.scanOnPush", "image_scanning_configuration.scan_on_push").owned(),
                REGISTRY,
            ]),
        ],
        tags: TAGS,
    },
];

const CLUSTER: &[Field] = &[value("settings", "setting", read::pairs)];
const REGISTRY: Field = quiet("registryId|force");
const POLICY: &[Field] = &[policy("policyText", "policy"), REGISTRY];
const LIFECYCLE: &[Field] =
    &[document("lifecyclePolicyText", "lifecycle_policy", lifecycle), REGISTRY];

/// A family without a revision stands for its latest one, and only the response says which that is.
fn with_revision(exchange: &Exchange, changes: &mut Vec<Change>) {
    for Change { op, .. } in changes {
        if let Op::Set { attribute, value } = op
            && attribute == "task_definition"
            && value.text().is_some_and(|text| !text.contains(':'))
        {
            match read::tail(&exchange.response.all("service.taskDefinition")) {
                Some(resolved) => *value = resolved.into(),
                None => *op = Op::Touch { attribute: Some(attribute.clone()) },
            }
        }
    }
}

/// Rewrites EKS's groups of log types, each enabled or not, as `logging.on` and `logging.off`.
fn log_types(request: &mut Json) {
    let groups = Node::new(request).all("logging.clusterLogging");
    let types = |on| {
        let groups = groups.iter().filter(|group| group.is_true("enabled") == on);
        groups.flat_map(|group| group.texts("types")).collect::<Vec<_>>()
    };
    if !groups.is_empty() {
        request["logging"] = serde_json::json!({"on": types(true), "off": types(false)});
    }
}

/// Summarizes an ECR lifecycle policy. It cannot be compared as JSON, because its rules come in any
/// order and its numbers may be strings.
fn lifecycle(nodes: &[Node]) -> Option<String> {
    const RULE: &[Part] = &[
        Part("priority", "rulePriority", ""),
        Part("action", "action.type|action.targetStorageClass", ""),
        Part("images", "selection.tagStatus", ""),
        Part("class", "selection.storageClass", "standard"),
        Part("prefixes", "selection.tagPrefixList", ""),
        Part("patterns", "selection.tagPatternList", ""),
        Part("by", "selection.countType", ""),
        Part("count", "selection.countNumber", ""),
        Part("unit", "selection.countUnit", ""),
        Part("description", "description", ""),
    ];
    let policy = crate::model::document(nodes.first()?.json())?;
    Some(read::summaries(&Node::new(&policy).all("rules"), RULE))
}

fn load_balancers(nodes: &[Node]) -> Option<String> {
    Some(read::summaries(
        nodes,
        &[
            Part("target", "targetGroupArn|loadBalancerName|elbName", ""),
            Part("container", "containerName", ""),
            Part("port", "containerPort", ""),
        ],
    ))
}

fn capacity(nodes: &[Node]) -> Option<String> {
    let parts = [
        Part("provider", "capacityProvider", ""),
        Part("weight", "weight", "0"),
        Part("base", "base", "0"),
    ];
    Some(read::summaries(nodes, &parts))
}

/// Reads a map of labels, or the bare key of a label that is being removed.
fn labels(node: Node) -> Option<Vec<Member>> {
    match node.json().as_str() {
        Some(key) => read::member(key.into(), ""),
        None => {
            node.fields().map(|(key, value)| Some(Member::keyed(key, value.scalar()?))).collect()
        }
    }
}

fn taint(node: Node) -> Option<Vec<Member>> {
    let key = format!("{}:{}", node.given("key")?, node.given("effect")?);
    read::member(key, node.text("value").unwrap_or_default())
}
