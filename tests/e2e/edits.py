"""The edit that the tests make to each resource of the stacks in verdicts/ and estate/."""


def rule(port, cidr="0.0.0.0/0", **described):
    ranges = [{"CidrIp": cidr, **described}]
    return [{"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": ranges}]


def opened(ec2, group):
    ec2.authorize_security_group_ingress(GroupId=group["id"], IpPermissions=rule(8080))


def egress(ec2, group):
    ec2.authorize_security_group_egress(GroupId=group["id"], IpPermissions=rule(25))


def revoked(ec2, group):
    ec2.revoke_security_group_ingress(GroupId=group["id"], IpPermissions=rule(22, "10.0.0.0/8"))


def retyped(ec2, group):
    revoked(ec2, group)
    ec2.authorize_security_group_ingress(GroupId=group["id"], IpPermissions=rule(22, "10.0.0.0/8"))


def rule_id(ec2, group):
    found = ec2.describe_security_group_rules(
        Filters=[{"Name": "group-id", "Values": [group["id"]]}]
    )
    (only,) = (r for r in found["SecurityGroupRules"] if not r["IsEgress"])
    return only["SecurityGroupRuleId"]


def modify_rule(**fields):
    def edit(ec2, group):
        new = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIpv4": "10.0.0.0/8"}
        change = {"SecurityGroupRuleId": rule_id(ec2, group), "SecurityGroupRule": new | fields}
        ec2.modify_security_group_rules(GroupId=group["id"], SecurityGroupRules=[change])

    return edit


def tag(key, value, target=lambda _, resource: resource["id"]):
    return lambda ec2, resource: ec2.create_tags(
        Resources=[target(ec2, resource)], Tags=[{"Key": key, "Value": value}]
    )


def untag(key, target=lambda _, resource: resource["id"]):
    return lambda ec2, resource: ec2.delete_tags(
        Resources=[target(ec2, resource)], Tags=[{"Key": key}]
    )


def volume(block):
    return lambda _, instance: instance[block][0]["volume_id"]


def attribute(**values):
    return lambda ec2, it: ec2.modify_instance_attribute(InstanceId=it["id"], **values)


def metadata(**values):
    """Sends the whole form, as the console does. The emulator clears what is left out."""

    def edit(ec2, instance):
        (options,) = instance["metadata_options"]
        form = {key.title().replace("_", ""): value for key, value in options.items()}
        ec2.modify_instance_metadata_options(InstanceId=instance["id"], **form | values)

    return edit


def interface(**values):
    return lambda ec2, it: ec2.modify_network_interface_attribute(
        NetworkInterfaceId=it.get("primary_network_interface_id", it["id"]), **values
    )


def resized(ec2, instance):
    ec2.stop_instances(InstanceIds=[instance["id"]])
    attribute(InstanceType={"Value": "t3.large"})(ec2, instance)
    ec2.start_instances(InstanceIds=[instance["id"]])


def deleted(ec2, group):
    ec2.delete_security_group(GroupId=group["id"])


def terminated(ec2, instance):
    ec2.terminate_instances(InstanceIds=[instance["id"]])


def by_key(groups):
    """The edit for each `for_each` key. `groups` are ids to give a network interface."""
    return {
        "opened": opened,
        "egress": egress,
        "revoked": revoked,
        "retyped": retyped,
        "deleted": deleted,
        "described": modify_rule(Description="by hand"),
        "edited": modify_rule(CidrIpv4="0.0.0.0/0"),
        "tagged": tag("Owner", "oncall", rule_id),
        "some": opened,
        "none": opened,
        "added": tag("Owner", "oncall"),
        "changed": tag("Role", "hotfix"),
        "removed": untag("Role"),
        "default_changed": tag("Team", "other"),
        "default_removed": untag("Team"),
        "key": tag("Scanned", "today"),
        "prefix": tag("cost:centre", "42"),
        "type": resized,
        "protection": attribute(DisableApiTermination={"Value": True}),
        "source_check": interface(SourceDestCheck={"Value": False}),
        "tokens": metadata(HttpTokens="optional"),
        "hops": metadata(HttpPutResponseHopLimit=3),
        "endpoint": metadata(HttpEndpoint="disabled"),
        "volume": tag("Owner", "oncall", volume("root_block_device")),
        "volume_default_changed": tag("Team", "other", volume("root_block_device")),
        "volume_default_removed": untag("Team", volume("root_block_device")),
        "terminated": terminated,
        "groups": interface(Groups=groups),
        "description": interface(Description={"Value": "by hand"}),
    }


def edits(resources):
    """The edit for each address, given the attributes of every resource by address."""
    groups = [resources[f"aws_security_group.hosts[{n}]"]["id"] for n in (0, 1)]
    by_address = {
        "aws_security_group.emptied": opened,
        "aws_security_group.ignored": opened,
        "aws_security_group.exclusive": opened,
        "aws_default_security_group.with_rules": opened,
        "aws_default_security_group.bare": opened,
        "aws_vpc.untagged": tag("Owner", "oncall"),
        "aws_vpc.tagged_apart": tag("Role", "hotfix"),
        'aws_instance.bare["tokens"]': metadata(HttpTokens="required"),
        'aws_instance.bare["source_check"]': attribute(SourceDestCheck={"Value": False}),
        "aws_instance.ignored": metadata(HttpTokens="optional"),
        "aws_instance.volume_tags": tag("Role", "hotfix", volume("root_block_device")),
        "aws_instance.root_block": tag("Owner", "oncall", volume("root_block_device")),
        "aws_instance.root_tags": tag("Role", "hotfix", volume("root_block_device")),
        "aws_instance.data_disk": tag("Role", "hotfix", volume("ebs_block_device")),
        "aws_instance.grouped": attribute(Groups=groups),
        "aws_network_interface.attached": lambda ec2, it: interface(Groups=it["security_groups"])(
            ec2, it
        ),
        "aws_instance.ungrouped": attribute(Groups=groups[:1]),
        "aws_network_interface.ungrouped": lambda ec2, it: interface(
            Groups=[*it["security_groups"], groups[0]]
        )(ec2, it),
    }
    keyed = {
        address: by_key(groups)[address.split('"')[1]]
        for address, resource in resources.items()
        if '"' in address and "security_group_id" not in resource
    }
    return keyed | by_address
