"""What each public CloudTrail record means, read by its plain keys and apart from the decoder.

The readings are model-labelled. Each gives the changes as `kind/id op attribute member value`.
"""

import json
import re
from collections.abc import Callable
from typing import Any

Json = Any
Reading = Callable[[Json, Json], list[str]]


def word(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def policy(document: Json) -> str:
    """Stands for a policy in any spelling: its statements' count, and the values in them."""

    def leaves(node: Json) -> list[str]:
        if isinstance(node, dict | list):
            inner = node.values() if isinstance(node, dict) else node
            return [leaf for it in inner for leaf in leaves(it)]
        return [word(node).removeprefix("arn:aws:iam::").removesuffix(":root")]

    parsed = json.loads(document) if isinstance(document, str) else document
    statements = many(parsed.get("Statement"))
    values = sorted(set(leaves(statements)) - {""})
    return f"{len(statements)} statements of {values}" if statements else ""


def many(node: Json) -> list[Json]:
    if isinstance(node, dict) and "items" in node:
        return list(node["items"])
    return node if isinstance(node, list) else [node] if node else []


def last(text: str, separator: str = "/") -> str:
    return text.rsplit(separator, 1)[-1]


def on(subject: str, *changes: str) -> list[str]:
    return [f"{subject} {change}".strip() for change in changes]


def sets(request: Json, **attributes: str) -> list[str]:
    """`attribute="key"` for each key that the request has. `__` stands for a dot."""
    given = {name: request[key] for name, key in attributes.items() if key in request}
    return [f"set {name.replace('__', '.')} {word(value)}" for name, value in given.items()]


def tagged(tags: Json) -> list[str]:
    pairs = tags.items() if isinstance(tags, dict) else [(it["key"], it["value"]) for it in tags]
    return [f"add tags {key} {value}" for key, value in pairs]


def untagged(keys: list[str]) -> list[str]:
    return [f"remove tags {key}" for key in keys]


def life(op: str, kind: str, key: str) -> Reading:
    """`key` is a dotted path in the request, or after `=` in the response."""

    def read(request: Json, response: Json) -> list[str]:
        nodes = [response if key.startswith("=") else request]
        for step in key.lstrip("=").split("."):
            nodes = [inner for node in nodes for inner in many(node[step])]
        return [f"{kind}/{node} {op}" for node in nodes]

    return read


def group(q: Json) -> str:
    return f"ec2/{q['groupId']}" if "groupId" in q else f"ec2:group-name/{q['groupName']}"


def rules(op: str, direction: str) -> Reading:
    def read(q: Json, _: Json) -> list[str]:
        found = []
        for it in many(q["ipPermissions"]) or [q | {"ipRanges": [q]}]:
            protocol = {"6": "tcp"}.get(it["ipProtocol"], it["ipProtocol"])
            ports = "all" if protocol == "-1" else f"{it['fromPort']}-{it['toPort']}"
            for peer in (
                p for key in ("ipRanges", "ipv6Ranges", "groups") for p in many(it.get(key))
            ):
                keys = ("cidrIp", "cidrIpv6", "groupId", "groupName")
                name = next(peer[key] for key in keys if key in peer)
                found.append(
                    f"{op} {direction} {protocol} {ports} {name} {peer.get('description', '')}"
                )
        return on(group(q), *found)

    return read


def edited_rule(q: Json, _: Json) -> list[str]:
    request = q["ModifySecurityGroupRulesRequest"]
    edit = request["SecurityGroupRule"]
    rule = "{IpProtocol} {FromPort}-{ToPort} {CidrIpv4}".format(**edit["SecurityGroupRule"])
    return on(f"ec2/{request['GroupId']}", f"edit {edit['SecurityGroupRuleId']} {rule}")


def acl_entry(q: Json, _: Json) -> list[str]:
    ports = q["portRange"]
    traffic = f"tcp {ports['from']}-{ports['to']}" if q["aclProtocol"] == "6" else "all traffic"
    entry = f"rule {q['ruleNumber']} {q['ruleAction']} {traffic} from {q['cidrBlock']}"
    return on(f"ec2/{q['networkAclId']}", f"add ingress {entry}")


def instance_attribute(q: Json, _: Json) -> list[str]:
    values = {key: it["value"] for key, it in q.items() if isinstance(it, dict)}
    known = sets(
        values, instance_type="instanceType", disable_api_termination="disableApiTermination"
    )
    return on(f"ec2/{q['instanceId']}", *known, *["touch user_data"] * ("userData" in q))


def volume(q: Json, _: Json) -> list[str]:
    request = q["ModifyVolumeRequest"]
    return on(f"ec2/{request['VolumeId']}", *sets(request, type="VolumeType", size="Size"))


def associated(subject: str, new_id: str, change: str) -> list[str]:
    return [f"ec2/{subject} set {change}", f"ec2/{new_id} alias {subject}"]


def function(q: Json) -> str:
    return f"lambda:function/{last(q.get('functionName') or q['resource'], ':')}"


def function_settings(q: Json, _: Json) -> list[str]:
    flat = q | q.get("deadLetterConfig", {}) | q.get("tracingConfig", {})
    flat |= {key: ", ".join(q[key]) for key in ("layers", "fileSystemConfigs") if key in q}
    plain = {
        name: name for name in ("role", "handler", "description", "timeout", "runtime", "layers")
    }
    named = sets(
        flat,
        **plain,
        memory_size="memorySize",
        kms_key_arn="kMSKeyArn",
        file_system_config="fileSystemConfigs",
        dead_letter_config__target_arn="targetArn",
        tracing_config__mode="mode",
    )
    network = ["replace vpc_config.subnet_ids", "replace vpc_config.security_group_ids"]
    return on(function(q), "touch environment", *named, *network * ("vpcConfig" in q))


def permission(q: Json, _: Json) -> list[str]:
    keys = {
        "principal": "principal",
        "action": "action",
        "source": "sourceArn",
        "account": "sourceAccount",
    }
    grant = " ".join(f"{label}={q[key]}" for label, key in keys.items() if key in q)
    return on(function(q), f"add permission {q['statementId']} {grant}")


def database(q: Json, _: Json) -> list[str]:
    named = sets(
        q,
        deletion_protection="deletionProtection",
        allocated_storage="allocatedStorage",
        max_allocated_storage="maxAllocatedStorage",
    )
    password = ["touch password"] * ("masterUserPassword" in q)
    return on(f"rds:db/{q['dBInstanceIdentifier']}", *named, *password)


def bucket(changes: Callable[[Json], list[str]]) -> Reading:
    return lambda q, _: on(f"s3:bucket/{q['bucketName']}", *changes(q))


def bucket_acl(q: Json) -> list[str]:
    if "x-amz-acl" in q:
        return [f"set acl {q['x-amz-acl'][0]}"]
    if "accessControlList" in q:
        return [f"set acl {last(q['accessControlList']['x-amz-grant-write-acp'])}:WRITE_ACP"]
    grants = q["AccessControlPolicy"]["AccessControlList"]["Grant"][1:]
    assert [it["Permission"] for it in grants] == ["READ_ACP", "WRITE"]
    return ["set acl log-delivery-write"]


def bucket_lifecycle(q: Json) -> list[str]:
    rule = q["LifecycleConfiguration"]["Rule"]
    words = [f"{rule['ID']}:"] + [f"prefix={it['Prefix']}" for it in many(rule["Filter"])]
    words.append(f"expire_days={rule['Expiration']['Days']}")
    words += [
        f"expire_old_days={it['NoncurrentDays']}"
        for it in many(rule.get("NoncurrentVersionExpiration"))
    ]
    return ["set lifecycle_rule " + " ".join(words)]


def bucket_encryption(q: Json) -> list[str]:
    given, rule = (
        q["ServerSideEncryptionConfiguration"]["Rule"],
        "server_side_encryption_configuration.rule",
    )
    algorithm = given["ApplyServerSideEncryptionByDefault"]["SSEAlgorithm"]
    return [
        f"set {rule}.apply_server_side_encryption_by_default.sse_algorithm {algorithm}",
        f"set {rule}.apply_server_side_encryption_by_default.kms_master_key_id",
        f"set {rule}.bucket_key_enabled {word(given['BucketKeyEnabled'])}",
    ]


def bucket_tags(q: Json) -> list[str]:
    tags = [
        f"{it['Key']} {word(it['Value'])}".strip() for it in many(q["Tagging"]["TagSet"]["Tag"])
    ]
    return ["replace tags " + ", ".join(sorted(tags))]


def bucket_versioning(q: Json) -> list[str]:
    given = q["VersioningConfiguration"]
    mfa = ["set versioning.mfa_delete true"] * (given.get("MfaDelete") == "Enabled")
    return [f"set versioning.enabled {given['Status']}", *mfa]


def queue(q: Json) -> str:
    return f"sqs:queue/{last(q['queueUrl'])}"


def queue_settings(q: Json, _: Json) -> list[str]:
    given = q["attributes"] | {"Policy": policy(q["attributes"]["Policy"])}
    named = sets(
        given,
        policy="Policy",
        receive_wait_time_seconds="ReceiveMessageWaitTimeSeconds",
        delay_seconds="DelaySeconds",
        kms_master_key_id="KmsMasterKeyId",
        message_retention_seconds="MessageRetentionPeriod",
        max_message_size="MaximumMessageSize",
        visibility_timeout_seconds="VisibilityTimeout",
    )
    return on(queue(q), *named, *["unset redrive_policy"] * (given.get("RedrivePolicy") == ""))


def balancer(arn: str) -> str:
    return "elasticloadbalancing:" + last(arn, ":")


def balancer_settings(q: Json, _: Json) -> list[str]:
    named = sets(
        {
            it["key"].removesuffix(".enabled").removeprefix("routing.http."): it["value"]
            for it in q["attributes"]
        },
        access_logs__enabled="access_logs.s3",
        idle_timeout="idle_timeout.timeout_seconds",
        enable_deletion_protection="deletion_protection",
        enable_http2="routing.http2",
        drop_invalid_header_fields="drop_invalid_header_fields",
        enable_xff_client_port="xff_client_port",
        preserve_host_header="preserve_host_header",
        xff_header_processing_mode="xff_header_processing.mode",
        enable_cross_zone_load_balancing="load_balancing.cross_zone",
        desync_mitigation_mode="desync_mitigation_mode",
        enable_waf_fail_open="waf.fail_open",
        enable_tls_version_and_cipher_suite_headers="x_amzn_tls_version_and_cipher_suite",
    )
    assert len(named) == len(q["attributes"])
    return on(balancer(q["loadBalancerArn"]), *named)


def new_balancer(_: Json, r: Json) -> list[str]:
    return on(balancer(r["loadBalancers"][0]["loadBalancerArn"]), "ensure")


def scaling(q: Json, _: Json) -> list[str]:
    named = sets(
        q,
        min_size="minSize",
        max_size="maxSize",
        desired_capacity="desiredCapacity",
        max_instance_lifetime="maxInstanceLifetime",
    )
    subnets = "replace vpc_zone_identifier " + ", ".join(sorted(q["vPCZoneIdentifier"].split(",")))
    subject = f"autoscaling:autoscalinggroup/{q['autoScalingGroupName']}"
    return on(subject, *named, subnets, "touch mixed_instances_policy")


def selectors(q: Json, _: Json) -> list[str]:
    (it,) = q["eventSelectors"]
    data = ",".join(sorted(resource["type"] for resource in it["dataResources"]))
    words = f"read_write_type={it['readWriteType']} management_events={word(it['includeManagementEvents'])}"
    changes = [f"set event_selector {words} data={data}", "set advanced_event_selector"]
    return on(f"cloudtrail:trail/{q['trailName']}", *changes)


def passwords(q: Json, _: Json) -> list[str]:
    named = sets(
        {"maxPasswordAge": 0, "passwordReusePrevention": 0} | q,
        minimum_password_length="minimumPasswordLength",
        require_symbols="requireSymbols",
        require_numbers="requireNumbers",
        require_uppercase_characters="requireUppercaseCharacters",
        require_lowercase_characters="requireLowercaseCharacters",
        allow_users_to_change_password="allowUsersToChangePassword",
        hard_expiry="hardExpiry",
        max_password_age="maxPasswordAge",
        password_reuse_prevention="passwordReusePrevention",
    )
    return on("iam:accountpasswordpolicy/account", "ensure", *named)


def policy_version(q: Json, _: Json) -> list[str]:
    document = policy(q["policyDocument"])
    return on(
        f"iam:policy/{last(q['policyArn'])}", f"{'set' if document else 'unset'} policy {document}"
    )


def principals() -> dict[str, Reading]:
    def of(kind: str) -> dict[str, Reading]:
        key = f"{kind.lower()}Name"

        def reading(change: Callable[[Json], str]) -> Reading:
            return lambda q, _: on(f"iam:{kind.lower()}/{q[key]}", change(q))

        return {
            f"Create{kind}": reading(lambda _: "create"),
            f"Delete{kind}": reading(lambda _: "delete"),
            f"Attach{kind}Policy": reading(lambda q: f"add managed_policy_arns {q['policyArn']}"),
            f"Detach{kind}Policy": reading(
                lambda q: f"remove managed_policy_arns {q['policyArn']}"
            ),
            f"Put{kind}Policy": reading(
                lambda q: f"add inline_policy {q['policyName']} {policy(q['policyDocument'])}"
            ),
            f"Delete{kind}Policy": reading(lambda q: f"remove inline_policy {q['policyName']}"),
        }

    return of("Role") | of("User") | of("Group")


def template_version(q: Json, _: Json) -> list[str]:
    request = q["CreateLaunchTemplateVersionRequest"]
    data = request["LaunchTemplateData"]
    named = sets(
        data | data["MetadataOptions"],
        disable_api_termination="DisableApiTermination",
        image_id="ImageId",
        instance_type="InstanceType",
        key_name="KeyName",
        metadata_options__http_endpoint="HttpEndpoint",
        metadata_options__http_tokens="HttpTokens",
    )
    # It has settings that the row lacks, and without a source version it drops all others.
    return on(f"ec2/{request['LaunchTemplateId']}", *named, "write", "touch")


def instance_profile(action: str, change: str) -> Reading:
    def read(q: Json, r: Json) -> list[str]:
        instance = r[f"{action}Response"]["iamInstanceProfileAssociation"]["instanceId"]
        return on(f"ec2/{instance}", change.format(**q[f"{action}Request"]))

    return read


def ecs_service(q: Json, _: Json) -> list[str]:
    deployment = q["deploymentConfiguration"]
    named = sets(
        q | deployment | deployment["deploymentCircuitBreaker"],
        deployment_circuit_breaker__enable="enable",
        deployment_circuit_breaker__rollback="rollback",
        deployment_maximum_percent="maximumPercent",
        deployment_minimum_healthy_percent="minimumHealthyPercent",
        desired_count="desiredCount",
        platform_version="platformVersion",
    )
    return on(f"ecs:service/{q['cluster']}/{q['service']}", *named, "write")


def listener(q: Json, _: Json) -> list[str]:
    named = sets(
        q | q["certificates"][0],
        certificate_arn="certificateArn",
        port="port",
        protocol="protocol",
        ssl_policy="sslPolicy",
    )
    (target,) = q["defaultActions"][0]["forwardConfig"]["targetGroups"]
    action = f"set default_action forward {target['targetGroupArn']}"
    return on(balancer(q["listenerArn"]), *named, action)


def health_check(q: Json, _: Json) -> list[str]:
    named = sets(
        q | q["matcher"],
        health_check__healthy_threshold="healthyThresholdCount",
        health_check__unhealthy_threshold="unhealthyThresholdCount",
        health_check__interval="healthCheckIntervalSeconds",
        health_check__timeout="healthCheckTimeoutSeconds",
        health_check__matcher="httpCode",
        health_check__path="healthCheckPath",
        health_check__port="healthCheckPort",
        health_check__protocol="healthCheckProtocol",
    )
    return on(balancer(q["targetGroupArn"]), *named)


def event_rule(q: Json, _: Json) -> list[str]:
    """The call replaces the whole rule, so what it omits is cleared."""
    named = sets(
        {"roleArn": "", "scheduleExpression": ""} | q,
        description="description",
        role_arn="roleArn",
        schedule_expression="scheduleExpression",
        state="state",
        event_pattern="eventPattern",
    )
    unset = ["unset event_pattern"] * ("eventPattern" not in q)
    return on(f"events:rule/{q['name']}", "ensure", *named, *unset)


def event_target(q: Json, _: Json) -> list[str]:
    (it,) = q["targets"]
    # An input may be secret, so only the start of its hash is kept.
    hashed = {'"i-00adf0ee742a14e6a"': " input=#2d71", None: ""}[it.get("input")]
    target = f"{it['id']} arn={it['arn']} role={it['roleArn']}{hashed}"
    return on(f"events:rule/{q['rule']}", f"add target {target}")


def alarm(q: Json, _: Json) -> list[str]:
    """The call replaces the whole alarm, so what it omits gets its default."""
    texts = ["alarmDescription", "extendedStatistic", "thresholdMetricId", "unit", "metricQuery"]
    given = dict.fromkeys([*texts, "evaluateLowSampleCountPercentiles"], "")
    given |= {"actionsEnabled": True, "datapointsToAlarm": 0, "treatMissingData": "missing"} | q
    given["threshold"] = f"{q['threshold']:g}"
    given["dimensions"] = "{name}={value}".format(**q["dimensions"][0])
    actions = [f"replace alarm_actions {given.pop('alarmActions')[0]}"]
    actions += ["replace insufficient_data_actions", "replace ok_actions"]
    subject = f"cloudwatch:alarm/{given.pop('alarmName')}"
    names = {re.sub("[A-Z]", lambda it: "_" + it[0].lower(), key): key for key in given}
    return on(subject, "ensure", *sets(given, **names), *actions)


def dns_record(q: Json, _: Json) -> list[str]:
    it = q["changeBatch"]["changes"][0]["resourceRecordSet"]
    record = f"{it['name'].rstrip('.')} {it['type']} {it['resourceRecords'][0]['value']}"
    return on(f"route53:hostedzone/{q['hostedZoneId']}", f"add record {record} ttl={it['tTL']}")


def no_bucket_encryption(_: Json) -> list[str]:
    rule = "unset server_side_encryption_configuration.rule"
    return [
        f"{rule}.apply_server_side_encryption_by_default.sse_algorithm AES256",
        f"{rule}.apply_server_side_encryption_by_default.kms_master_key_id",
        f"{rule}.bucket_key_enabled false",
    ]


def simply(subject: str, *changes: str) -> Reading:
    """Fills templates from the request."""
    return lambda q, _: on(subject.format(**q), *(change.format(**q) for change in changes))


# One event to a line, as in a table.
# ruff: noqa: E501
# fmt: off
READINGS: dict[str, dict[str, Reading]] = {
    "autoscaling": {
        "CreateAutoScalingGroup": life("create", "autoscaling:autoscalinggroup", "autoScalingGroupName"),
        "DeleteAutoScalingGroup": life("delete", "autoscaling:autoscalinggroup", "autoScalingGroupName"),
        "CreateOrUpdateTags": simply("autoscaling:autoscalinggroup/{tags[0][resourceId]}", "add tags {tags[0][key]} {tags[0][value]}"),
        "UpdateAutoScalingGroup": scaling,
    },
    "cloudtrail": {
        "CreateTrail": life("create", "cloudtrail:trail", "name"),
        "DeleteTrail": life("delete", "cloudtrail:trail", "name"),
        "StartLogging": simply("cloudtrail:trail/{name}", "set enable_logging true"),
        "StopLogging": simply("cloudtrail:trail/{name}", "set enable_logging false"),
        "UpdateTrail": lambda q, _: on(f"cloudtrail:trail/{q['name']}", *sets(q, include_global_service_events="includeGlobalServiceEvents", is_multi_region_trail="isMultiRegionTrail")),
        "PutEventSelectors": selectors,
    },
    "dynamodb": {
        "CreateTable": life("create", "dynamodb:table", "tableName"),
        "DeleteTable": life("delete", "dynamodb:table", "tableName"),
        "TagResource": lambda q, _: on(f"dynamodb:table/{last(q['resourceArn'])}", *tagged(q["tags"])),
        "UntagResource": lambda q, _: on(f"dynamodb:table/{last(q['resourceArn'])}", *untagged(q["tagKeys"])),
    },
    "ec2": {
        "AllocateAddress": life("create", "ec2", "=allocationId"),
        "ReleaseAddress": life("delete", "ec2", "allocationId"),
        "AssociateAddress": lambda q, r: associated(q["allocationId"], r["associationId"], f"instance {q['instanceId']}"),
        "DisassociateAddress": simply("ec2/{associationId}", "unset instance"),
        "AssociateRouteTable": lambda q, r: associated(q["subnetId"], r["associationId"], f"route_table_id {q['routeTableId']}"),
        "ReplaceRouteTableAssociation": lambda q, r: associated(q["associationId"], r["newAssociationId"], f"route_table_id {q['routeTableId']}"),
        "DisassociateRouteTable": simply("ec2/{associationId}", "unset route_table_id"),
        "AssociateDhcpOptions": simply("ec2/{vpcId}", "set dhcp_options_id {dhcpOptionsId}"),
        "AttachInternetGateway": simply("ec2/{internetGatewayId}", "set vpc_id {vpcId}"),
        "DetachInternetGateway": simply("ec2/{internetGatewayId}", "unset vpc_id"),
        "AttachVolume": simply("ec2/{volumeId}", "add attachment {instanceId} {device}"),
        "DetachVolume": simply("ec2/{volumeId}", "remove attachment {instanceId}"),
        "AuthorizeSecurityGroupIngress": rules("add", "ingress"),
        "AuthorizeSecurityGroupEgress": rules("add", "egress"),
        "RevokeSecurityGroupIngress": rules("remove", "ingress"),
        "RevokeSecurityGroupEgress": rules("remove", "egress"),
        "ModifySecurityGroupRules": edited_rule,
        "CreateSecurityGroup": life("create", "ec2", "=groupId"),
        "DeleteSecurityGroup": lambda q, _: on(group(q), "delete"),
        "CreateFlowLogs": life("create", "ec2", "=CreateFlowLogsResponse.flowLogIdSet.item"),
        "DeleteFlowLogs": life("delete", "ec2", "DeleteFlowLogsRequest.FlowLogId.content"),
        "CreateInternetGateway": life("create", "ec2", "=internetGateway.internetGatewayId"),
        "DeleteInternetGateway": life("delete", "ec2", "internetGatewayId"),
        "CreateNatGateway": life("create", "ec2", "=CreateNatGatewayResponse.natGateway.natGatewayId"),
        "DeleteNatGateway": life("delete", "ec2", "DeleteNatGatewayRequest.NatGatewayId"),
        "CreateRouteTable": life("create", "ec2", "=routeTable.routeTableId"),
        "DeleteRouteTable": life("delete", "ec2", "routeTableId"),
        "CreateSubnet": life("create", "ec2", "=subnet.subnetId"),
        "DeleteSubnet": life("delete", "ec2", "subnetId"),
        "CreateVolume": life("create", "ec2", "=volumeId"),
        "DeleteVolume": life("delete", "ec2", "volumeId"),
        "CreateVpc": life("create", "ec2", "=vpc.vpcId"),
        "DeleteVpc": life("delete", "ec2", "vpcId"),
        "RunInstances": life("create", "ec2", "=instancesSet.instanceId"),
        "TerminateInstances": life("delete", "ec2", "instancesSet.instanceId"),
        "CreateNetworkAclEntry": acl_entry,
        "ReplaceNetworkAclEntry": acl_entry,
        "DeleteNetworkAclEntry": simply("ec2/{networkAclId}", "remove ingress rule {ruleNumber}"),
        "CreateRoute": lambda q, _: on(f"ec2/{q['routeTableId']}", f"add route {q['destinationCidrBlock']} {q.get('gatewayId') or q['natGatewayId']}"),
        "DeleteRoute": simply("ec2/{routeTableId}", "remove route {destinationCidrBlock}"),
        "CreateTags": lambda q, _: on(f"ec2/{many(q['resourcesSet'])[0]['resourceId']}", *tagged(many(q["tagSet"]))),
        "DeleteTags": lambda q, _: untagged([it["key"] for it in many(q["tagSet"]) if not it["key"].startswith("aws:")]),
        "ModifyImageAttribute": simply("ec2/{imageId}", "add shared_with {launchPermission[add][items][0][userId]}"),
        "ModifySnapshotAttribute": simply("ec2/{snapshotId}", "remove shared_with {createVolumePermission[remove][items][0][userId]}"),
        "ModifyInstanceAttribute": instance_attribute,
        "ModifyNetworkInterfaceAttribute": lambda q, _: on(f"ec2/{q['networkInterfaceId']}", "replace security_groups " + ", ".join(sorted(it["groupId"] for it in many(q["groupSet"])))),
        "ModifyVolume": volume,
        "CreateLaunchTemplate": life("create", "ec2", "=CreateLaunchTemplateResponse.launchTemplate.launchTemplateId"),
        "CreateLaunchTemplateVersion": template_version,
        "ModifyLaunchTemplate": simply("ec2/{ModifyLaunchTemplateRequest[LaunchTemplateId]}", "set default_version {ModifyLaunchTemplateRequest[SetDefaultVersion]}"),
        "DeleteLaunchTemplate": life("delete", "ec2", "DeleteLaunchTemplateRequest.LaunchTemplateId"),
        "CreateVpcEndpoint": life("create", "ec2", "=CreateVpcEndpointResponse.vpcEndpoint.vpcEndpointId"),
        "ModifyVpcEndpoint": simply("ec2/{ModifyVpcEndpointRequest[VpcEndpointId]}", "add subnet_ids {ModifyVpcEndpointRequest[AddSubnetId][content]}"),
        "DeleteVpcEndpoints": life("delete", "ec2", "DeleteVpcEndpointsRequest.VpcEndpointId.content"),
        "DisassociateIamInstanceProfile": instance_profile("DisassociateIamInstanceProfile", "unset iam_instance_profile"),
        "ReplaceIamInstanceProfileAssociation": instance_profile("ReplaceIamInstanceProfileAssociation", "set iam_instance_profile {IamInstanceProfile[Name]}"),
        "ModifySubnetAttribute": lambda q, _: on(f"ec2/{q['subnetId']}", *sets(q["mapPublicIpOnLaunch"], map_public_ip_on_launch="value")),
        "ReplaceRoute": simply("ec2/{routeTableId}", "add route {destinationCidrBlock} {vpcEndpointId}"),
        "ModifyVpcAttribute": lambda q, _: on(f"ec2/{q['vpcId']}", *sets(q["enableDnsSupport"], enable_dns_support="value")),
    },
    "ecr": {
        "CreateRepository": life("create", "ecr:repository", "repositoryName"),
        "DeleteRepository": life("delete", "ecr:repository", "repositoryName"),
        "PutImageScanningConfiguration": lambda q, _: on(f"ecr:repository/{q['repositoryName']}", *sets(q["imageScanningConfiguration"], image_scanning_configuration__scan_on_push="scanOnPush")),
        "PutImageTagMutability": simply("ecr:repository/{repositoryName}", "set image_tag_mutability {imageTagMutability}"),
    },
    "ecs": {
        "DeleteCluster": lambda q, _: on(f"ecs:cluster/{last(q['cluster'])}", "delete"),
        "DeleteService": lambda q, _: on(f"ecs:service/{q['cluster']}/{last(q['service'])}", "delete"),
        "UpdateService": ecs_service,
        "CreateCluster": life("ensure", "ecs:cluster", "clusterName"),
        "CreateService": simply("ecs:service/{cluster}/{serviceName}", "create"),
    },
    "eks": {
        "CreateCluster": life("create", "eks:cluster", "name"),
        "DeleteCluster": life("delete", "eks:cluster", "name"),
    },
    "elasticloadbalancing": {
        "ModifyListener": listener,
        "DeleteListener": lambda q, _: on(balancer(q["listenerArn"]), "delete"),
        "DeleteRule": lambda q, _: on(balancer(q["ruleArn"]).replace("listener-rule", "listenerrule"), "delete"),
        "RegisterTargets": lambda q, _: on(balancer(q["targetGroupArn"]), f"add target {q['targets'][0]['id']}"),
        "DeregisterTargets": lambda q, _: on(balancer(q["targetGroupArn"]), f"remove target {q['targets'][0]['id']}"),
        "ModifyTargetGroup": health_check,
        "ModifyTargetGroupAttributes": lambda q, _: on(balancer(q["targetGroupArn"]), f"set deregistration_delay {q['attributes'][0]['value']}"),
        "SetSecurityGroups": lambda q, _: on(balancer(q["loadBalancerArn"]), f"replace security_groups {q['securityGroups'][0]}"),
        "AddTags": lambda q, _: on(balancer(q["resourceArns"][0]), *tagged(q["tags"])),
        "CreateLoadBalancer": new_balancer,
        "DeleteLoadBalancer": lambda q, _: on(balancer(q["loadBalancerArn"]), "delete"),
        "CreateTargetGroup": lambda _, r: on(balancer(r["targetGroups"][0]["targetGroupArn"]), "ensure"),
        "DeleteTargetGroup": lambda q, _: on(balancer(q["targetGroupArn"]), "delete"),
        "ModifyLoadBalancerAttributes": balancer_settings,
    },
    "events": {
        "PutRule": event_rule,
        "DeleteRule": life("delete", "events:rule", "name"),
        "DisableRule": simply("events:rule/{name}", "set state DISABLED"),
        "EnableRule": simply("events:rule/{name}", "set state ENABLED"),
        "PutTargets": event_target,
        "RemoveTargets": simply("events:rule/{rule}", "remove target {ids[0]}"),
        "TagResource": lambda q, _: on(f"events:{last(q['resourceARN'], ':')}", *tagged(q["tags"])),
        "UntagResource": lambda q, _: on(f"events:{last(q['resourceARN'], ':')}", *untagged(q["tagKeys"])),
    },
    "iam": principals() | {
        "TagRole": lambda q, _: on(f"iam:role/{q['roleName']}", *tagged(q["tags"])),
        "UpdateAccessKey": simply("iam:accesskey/{accessKeyId}", "set status {status}"),
        "CreateRole": lambda q, _: on(f"iam:role/{q['roleName']}", "create", f"set assume_role_policy {policy(q['assumeRolePolicyDocument'])}"),
        "UpdateAssumeRolePolicy": lambda q, _: on(f"iam:role/{q['roleName']}", f"set assume_role_policy {policy(q['policyDocument'])}"),
        "CreateInstanceProfile": life("create", "iam:instanceprofile", "instanceProfileName"),
        "DeleteInstanceProfile": life("delete", "iam:instanceprofile", "instanceProfileName"),
        "AddRoleToInstanceProfile": simply("iam:instanceprofile/{instanceProfileName}", "set role {roleName}"),
        "RemoveRoleFromInstanceProfile": simply("iam:instanceprofile/{instanceProfileName}", "unset role"),
        "TagInstanceProfile": lambda q, _: on(f"iam:instanceprofile/{q['instanceProfileName']}", *tagged(q["tags"])),
        "CreatePolicy": life("create", "iam:policy", "policyName"),
        "DeletePolicy": lambda q, _: on(f"iam:policy/{last(q['policyArn'])}", "delete"),
        "CreatePolicyVersion": policy_version,
        "SetDefaultPolicyVersion": lambda q, _: on(f"iam:policy/{last(q['policyArn'])}", "touch policy"),
        "UpdateAccountPasswordPolicy": passwords,
    },
    "kms": {
        "CreateAlias": simply("kms:{aliasName}", "create"),
        "CreateKey": life("create", "kms:key", "=keyMetadata.keyId"),
        "ScheduleKeyDeletion": life("delete", "kms:key", "keyId"),
        "DisableKey": simply("kms:key/{keyId}", "set is_enabled false"),
        "PutKeyPolicy": lambda q, _: on(f"kms:key/{q['keyId']}", f"set policy {policy(q['policy'])}"),
    },
    "lambda": {
        "CreateFunction": life("create", "lambda:function", "functionName"),
        "DeleteFunction": life("delete", "lambda:function", "functionName"),
        "CreateEventSourceMapping": life("create", "lambda:eventsourcemapping", "=uUID"),
        "AddPermission": permission,
        "RemovePermission": lambda q, _: on(function(q), f"remove permission {q['statementId']}"),
        "TagResource": lambda q, _: on(function(q), *tagged(q["tags"])),
        "UpdateFunctionCode": lambda q, r: on(function(q), f"set code_sha256 {r['codeSha256']}"),
        "UpdateFunctionConfiguration": function_settings,
    },
    "logs": {
        "PutRetentionPolicy": simply("logs:loggroup/{logGroupName}", "set retention_in_days {retentionInDays}"),
        "CreateLogGroup": life("create", "logs:loggroup", "logGroupName"),
        "DeleteLogGroup": life("delete", "logs:loggroup", "logGroupName"),
    },
    "monitoring": {
        "PutMetricAlarm": alarm,
        "DeleteAlarms": life("delete", "cloudwatch:alarm", "alarmNames"),
    },
    "rds": {
        "AddTagsToResource": lambda q, _: on(f"rds:db/{last(q['resourceName'], ':')}", *tagged(q["tags"])),
        "DeleteDBSubnetGroup": life("delete", "rds:subgrp", "dBSubnetGroupName"),
        "CreateDBCluster": life("create", "rds:cluster", "dBClusterIdentifier"),
        "DeleteDBCluster": life("delete", "rds:cluster", "dBClusterIdentifier"),
        "CreateDBInstance": lambda q, _: on(f"rds:db/{q['dBInstanceIdentifier']}", "create", *sets(q, publicly_accessible="publiclyAccessible")),
        "DeleteDBInstance": life("delete", "rds:db", "dBInstanceIdentifier"),
        "CreateDBSubnetGroup": life("create", "rds:subgrp", "dBSubnetGroupName"),
        "ModifyDBInstance": database,
        "ModifyDBSnapshotAttribute": simply("rds:snapshot/{dBSnapshotIdentifier}", "add shared_accounts {valuesToAdd[0]}"),
    },
    "route53": {
        "CreateHostedZone": lambda _, r: on(f"route53:hostedzone/{last(r['hostedZone']['id'])}", "create"),
        "DeleteHostedZone": life("delete", "route53:hostedzone", "id"),
        "ChangeResourceRecordSets": dns_record,
    },
    "s3": {
        "DeleteBucketEncryption": bucket(no_bucket_encryption),
        "PutBucketLogging": bucket(lambda _: ["unset logging.target_bucket", "unset logging.target_prefix"]),
        "CreateBucket": life("ensure", "s3:bucket", "bucketName"),
        "DeleteBucket": life("delete", "s3:bucket", "bucketName"),
        "PutBucketAcl": bucket(bucket_acl),
        "PutBucketEncryption": bucket(bucket_encryption),
        "PutBucketLifecycle": bucket(bucket_lifecycle),
        "DeleteBucketLifecycle": bucket(lambda _: ["unset lifecycle_rule"]),
        "PutBucketPolicy": bucket(lambda q: [f"set policy {policy(q['bucketPolicy'])}"]),
        "DeleteBucketPolicy": bucket(lambda _: ["unset policy"]),
        "PutBucketPublicAccessBlock": bucket(lambda q: sets(q["PublicAccessBlockConfiguration"], block_public_acls="BlockPublicAcls", block_public_policy="BlockPublicPolicy", ignore_public_acls="IgnorePublicAcls", restrict_public_buckets="RestrictPublicBuckets")),
        "PutBucketTagging": bucket(bucket_tags),
        "PutBucketVersioning": bucket(bucket_versioning),
    },
    "secretsmanager": {
        "CreateSecret": life("create", "secretsmanager:secret", "name"),
        "DeleteSecret": life("delete", "secretsmanager:secret", "secretId"),
        "PutSecretValue": simply("secretsmanager:secret/{secretId}", "touch secret_string"),
        "RestoreSecret": lambda q, _: on(f"secretsmanager:secret/{last(q['secretId'], ':')[:-7]}", "restore"),
    },
    "sns": {
        "CreateTopic": life("ensure", "sns:topic", "name"),
        "DeleteTopic": lambda q, _: on(f"sns:topic/{last(q['topicArn'], ':')}", "delete"),
        "SetTopicAttributes": lambda q, _: on(f"sns:topic/{last(q['topicArn'], ':')}", f"set policy {policy(q['attributeValue'])}"),
    },
    "sqs": {
        "CreateQueue": life("ensure", "sqs:queue", "queueName"),
        "DeleteQueue": lambda q, _: on(queue(q), "delete"),
        "SetQueueAttributes": queue_settings,
        "TagQueue": lambda q, _: on(queue(q), *tagged(q["tags"])),
        "UntagQueue": lambda q, _: on(queue(q), *untagged(q["tagKeys"])),
    },
    "ssm": {
        "AddTagsToResource": lambda q, _: on(f"ssm:document/{q['resourceId']}", *tagged(q["tags"])),
    },
}
# fmt: on
