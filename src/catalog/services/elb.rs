//! Application, network and gateway load balancers. Calls on classic load balancers have the same
//! names but different keys, so they go to the fallback.

use serde_json::Value as Json;

use super::prelude::*;
use crate::catalog::names;

const TAGS: &[&str] = &["AddTags", "RemoveTags"];

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "elasticloadbalancing:loadbalancer",
        key: &["loadBalancerArn|response.loadBalancers.loadBalancerArn"],
        types: &[primary("aws_lb")],
        rows: &[
            row("CreateLoadBalancer", Ensure, &[]),
            row("DeleteLoadBalancer", Delete, &[]),
            row("SetSecurityGroups", Edit, &[
                ids("securityGroups", "security_groups"),
                text("enforceSecurityGroupInboundRulesOnPrivateLinkTraffic", "enforce_security_group_inbound_rules_on_private_link_traffic"),
            ]),
            row("SetSubnets", Edit, &[ids("subnets|subnetMappings.subnetId", "subnets"), ADDRESS_TYPE]),
            row("SetIpAddressType", Edit, &[ADDRESS_TYPE]),
            row("ModifyLoadBalancerAttributes", Edit, &[
                flag("attributes.deletion_protection.enabled", "enable_deletion_protection"),
                flag("attributes.access_logs.s3.enabled", "access_logs.enabled").owned(),
                text("attributes.access_logs.s3.bucket", "access_logs.bucket"),
                text("attributes.access_logs.s3.prefix", "access_logs.prefix"),
                flag("attributes.connection_logs.s3.enabled", "connection_logs.enabled").owned(),
                text("attributes.connection_logs.s3.bucket", "connection_logs.bucket"),
                text("attributes.connection_logs.s3.prefix", "connection_logs.prefix"),
                flag("attributes.health_check_logs.s3.enabled", "health_check_logs.enabled").owned(),
                text("attributes.health_check_logs.s3.bucket", "health_check_logs.bucket"),
                text("attributes.health_check_logs.s3.prefix", "health_check_logs.prefix"),
                text("attributes.idle_timeout.timeout_seconds", "idle_timeout").or("60"),
                text("attributes.client_keep_alive.seconds", "client_keep_alive").or("3600"),
                flag("attributes.load_balancing.cross_zone.enabled", "enable_cross_zone_load_balancing"),
                flag("attributes.routing.http2.enabled", "enable_http2"),
                flag("attributes.routing.http.drop_invalid_header_fields.enabled", "drop_invalid_header_fields"),
                flag("attributes.routing.http.preserve_host_header.enabled", "preserve_host_header"),
                flag("attributes.routing.http.xff_client_port.enabled", "enable_xff_client_port"),
                text("attributes.routing.http.xff_header_processing.mode", "xff_header_processing_mode").or("append"),
                text("attributes.routing.http.desync_mitigation_mode", "desync_mitigation_mode").or("defensive"),
                flag("attributes.routing.http.x_amzn_tls_version_and_cipher_suite.enabled", "enable_tls_version_and_cipher_suite_headers"),
                flag("attributes.waf.fail_open.enabled", "enable_waf_fail_open"),
                flag("attributes.zonal_shift.config.enabled", "enable_zonal_shift"),
                text("attributes.dns_record.client_routing_policy", "dns_record_client_routing_policy").or("any_availability_zone"),
                number("attributes.secondary_ips.auto_assigned.per_subnet", "secondary_ips_auto_assigned_per_subnet"),
            ]).reshaped(attributes),
        ],
        tags: TAGS,
    },
    Table {
        kind: "elasticloadbalancing:listener",
        key: &["listenerArn"],
        types: &[primary("aws_lb_listener")],
        rows: &[
            row("DeleteListener", Delete, &[]),
            row("ModifyListener", Edit, &[
                text("port", "port"),
                text("protocol", "protocol"),
                text("sslPolicy", "ssl_policy"),
                text("certificates.certificateArn", "certificate_arn"),
                text("alpnPolicy", "alpn_policy"),
                text("mutualAuthentication.mode", "mutual_authentication.mode").or("off"),
                text("mutualAuthentication.trustStoreArn", "mutual_authentication.trust_store_arn"),
                value("defaultActions", "default_action", actions),
            ]),
        ],
        tags: TAGS,
    },
    Table {
        kind: "elasticloadbalancing:listenerrule",
        key: &["ruleArn"],
        types: &[primary("aws_lb_listener_rule")],
        rows: &[
            row("DeleteRule", Delete, &[]),
            row("ModifyRule", Edit, &[value("actions", "action", actions), value("conditions", "condition", conditions)]),
            row("SetRulePriorities", Decode(priorities), &[text("rulePriorities.priority", "priority")]),
        ],
        tags: TAGS,
    },
    Table {
        kind: "elasticloadbalancing:targetgroup",
        key: &["targetGroupArn|response.targetGroups.targetGroupArn"],
        types: &[
            primary("aws_lb_target_group"),
            separate("aws_lb_target_group_attachment", &["target_group_arn"], &[Declares::Member("target", &[])]),
        ],
        rows: &[
            row("CreateTargetGroup", Ensure, &[]),
            row("DeleteTargetGroup", Delete, &[]),
            row("RegisterTargets", Edit, &[adds("targets", "target").of(target)]),
            row("DeregisterTargets", Edit, &[removes("targets", "target").of(target)]),
            row("ModifyTargetGroup", Edit, &[
                flag("healthCheckEnabled", "health_check.enabled"),
                text("healthCheckProtocol", "health_check.protocol"),
                text("healthCheckPort", "health_check.port"),
                text("healthCheckPath", "health_check.path"),
                text("healthCheckIntervalSeconds", "health_check.interval"),
                text("healthCheckTimeoutSeconds", "health_check.timeout"),
                text("healthyThresholdCount", "health_check.healthy_threshold"),
                text("unhealthyThresholdCount", "health_check.unhealthy_threshold"),
                text("matcher.httpCode|matcher.grpcCode", "health_check.matcher"),
            ]),
            row("ModifyTargetGroupAttributes", Edit, &[
                text("attributes.deregistration_delay.timeout_seconds", "deregistration_delay"),
                flag("attributes.deregistration_delay.connection_termination.enabled", "connection_termination"),
                number("attributes.slow_start.duration_seconds", "slow_start"),
                text("attributes.load_balancing.algorithm.type", "load_balancing_algorithm_type"),
                text("attributes.load_balancing.algorithm.anomaly_mitigation", "load_balancing_anomaly_mitigation").or("off"),
                text("attributes.load_balancing.cross_zone.enabled", "load_balancing_cross_zone_enabled"),
                flag("attributes.preserve_client_ip.enabled", "preserve_client_ip"),
                flag("attributes.proxy_protocol_v2.enabled", "proxy_protocol_v2"),
                flag("attributes.lambda.multi_value_headers.enabled", "lambda_multi_value_headers_enabled"),
                flag("attributes.stickiness.enabled", "stickiness.enabled"),
                text("attributes.stickiness.type", "stickiness.type"),
                text("attributes.stickiness.app_cookie.cookie_name", "stickiness.cookie_name"),
                text("attributes.stickiness.lb_cookie.duration_seconds|attributes.stickiness.app_cookie.duration_seconds", "stickiness.cookie_duration"),
            ]).reshaped(attributes),
        ],
        tags: TAGS,
    },
];

const ADDRESS_TYPE: Field = text("ipAddressType", "ip_address_type");

/// Rewrites the list of keys and values as nested objects, so that fields can have paths into it.
fn attributes(request: &mut Json) {
    read::pivot(request, "attributes", "key", "value");
}

/// Decodes `SetRulePriorities`, which gives each of several rules a different value.
fn priorities(exchange: &Exchange) -> Option<Vec<Change>> {
    let change = |rule: Node| {
        let op = Op::Set { attribute: "priority".into(), value: rule.text("priority")?.into() };
        Some(Change::new(
            &names::name("elasticloadbalancing:listenerrule", &rule.text("ruleArn")?),
            op,
        ))
    };
    exchange.request.find("rulePriorities")?.into_iter().map(change).collect()
}

/// Reads a target by its id alone, because the call or the code may leave the port to the target
/// group.
fn target(node: Node) -> Option<Vec<Member>> {
    read::member(node.given("targetId|id")?, "")
}

/// Summarizes the actions of a listener or a rule, in the order in which they run.
fn actions(nodes: &[Node]) -> Option<String> {
    #[rustfmt::skip]
    const PARTS: &[Part] = &[
        Part("status", "fixedResponseConfig.statusCode|fixedResponse.statusCode|redirectConfig.statusCode|redirect.statusCode", ""),
        Part("content_type", "fixedResponseConfig.contentType|fixedResponse.contentType", ""),
        Part("body", "fixedResponseConfig.messageBody|fixedResponse.messageBody", ""),
        Part("protocol", "redirectConfig.protocol|redirect.protocol", "#{protocol}"),
        Part("host", "redirectConfig.host|redirect.host", "#{host}"),
        Part("port", "redirectConfig.port|redirect.port", "#{port}"),
        Part("path", "redirectConfig.path|redirect.path", "/#{path}"),
        Part("query", "redirectConfig.query|redirect.query", "#{query}"),
        Part("issuer", "authenticateOidcConfig.issuer|authenticateOidc.issuer|jwtValidationConfig.issuer|jwtValidation.issuer", ""),
        Part("client", "authenticateOidcConfig.clientId|authenticateOidc.clientId|authenticateCognitoConfig.userPoolClientId|authenticateCognito.userPoolClientId", ""),
        Part("tokens", "authenticateOidcConfig.tokenEndpoint|authenticateOidc.tokenEndpoint|jwtValidationConfig.jwksEndpoint|jwtValidation.jwksEndpoint", ""),
        Part("login", "authenticateOidcConfig.authorizationEndpoint|authenticateOidc.authorizationEndpoint|authenticateCognitoConfig.userPoolDomain|authenticateCognito.userPoolDomain", ""),
        Part("users", "authenticateOidcConfig.userInfoEndpoint|authenticateOidc.userInfoEndpoint|authenticateCognitoConfig.userPoolArn|authenticateCognito.userPoolArn", ""),
        Part("unauthenticated", "authenticateOidcConfig.onUnauthenticatedRequest|authenticateOidc.onUnauthenticatedRequest|authenticateCognitoConfig.onUnauthenticatedRequest|authenticateCognito.onUnauthenticatedRequest", "authenticate"),
        Part("sticky", "forwardConfig.targetGroupStickinessConfig.enabled|forward.stickiness.enabled", "false"),
    ];
    let action = |action: &Node| {
        let groups = action.all("forwardConfig.targetGroups|forward.targetGroup");
        let arn = |group: &Node| group.text("targetGroupArn|arn").unwrap_or_default();
        let weighted =
            |group: &Node| format!("{}*{}", arn(group), group.text("weight").unwrap_or("1".into()));
        let targets = match &groups[..] {
            [] => arn(action),
            [only] => arn(only),
            several => read::sorted(several.iter().map(weighted).collect(), " "),
        };
        let words = [action.text("type")?, targets, read::summary(*action, PARTS)];
        Some(words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    };
    let mut ordered = nodes.to_vec();
    ordered.sort_by_key(|action| action.number("order"));
    Some(ordered.iter().map(action).collect::<Option<Vec<_>>>()?.join("; "))
}

/// Summarizes the conditions of a listener rule.
fn conditions(nodes: &[Node]) -> Option<String> {
    #[rustfmt::skip]
    const PARTS: &[Part] = &[
        Part("host-header", "hostHeaderConfig.values|hostHeader.values|hostHeaderConfig.regexValues|hostHeader.regexValues", ""),
        Part("path-pattern", "pathPatternConfig.values|pathPattern.values|pathPatternConfig.regexValues|pathPattern.regexValues", ""),
        Part("header", "httpHeaderConfig.httpHeaderName|httpHeader.httpHeaderName", ""),
        Part("method", "httpRequestMethodConfig.values|httpRequestMethod.values", ""),
        Part("query_key", "queryStringConfig.values.key|queryString.key", ""),
        Part("query_value", "queryStringConfig.values.value|queryString.value", ""),
        Part("source", "sourceIpConfig.values|sourceIp.values", ""),
    ];
    let condition = |node: &Node| {
        // The API's older form has `field` and `values` instead of a block for each kind.
        let older =
            || Some(format!("{}={}", node.text("field")?, read::sorted(node.texts("values"), ",")));
        let words = Some(read::summary(*node, PARTS))
            .filter(|summary| !summary.is_empty())
            .or_else(older)?;
        // A header's value is often a shared secret, so only a short hash is compared and shown.
        let header = read::sorted(node.texts("httpHeaderConfig.values|httpHeader.values"), ",");
        Some(if header.is_empty() {
            words
        } else {
            format!("{words} #{}", &crate::util::text::digest([header])[..4])
        })
    };
    Some(read::sorted(nodes.iter().map(condition).collect::<Option<_>>()?, "; "))
}
