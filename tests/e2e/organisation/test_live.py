"""The function's reads of the live cloud and its automatic undo, in both accounts."""

import edits
import pytest

from . import scenes

REVOKE = "ec2:RevokeSecurityGroupIngress"


def to_the_cloud(calls):
    return [it for it in calls if it.name.startswith(("ec2:", "iam:"))]


@pytest.mark.parametrize("place", ["hub", "member"])
def test_an_opened_port_is_revoked_and_the_alert_says_so(world, deployment, sinks, place):
    estate = getattr(world, place)
    group = world.declare(estate, "revoked")
    with deployment.gateway.watch() as calls:
        scenes.open_a_port_unexempted(deployment, estate, group)

    assert estate.ingress(group) == []
    reader, writer = (world.read_role, world.undo_role) if place == "member" else (None, None)
    assert [(it.name, it.role) for it in to_the_cloud(calls)] == [
        ("ec2:DescribeSecurityGroups", reader),
        ("ec2:DescribeSecurityGroupRules", reader),
        (REVOKE, writer),
    ]
    (alert,) = deployment.alerts()
    assert (alert["account"], alert["severity"], alert["auto_undo"]) == (
        estate.account,
        "critical",
        "Automatic undo has revoked this rule.",
    )
    assert [alert["auto_undo"] in body for body in sinks.take()["slack"]] == [True]

    deployment.tick()
    (end,) = deployment.alerts()
    assert (end["id"], end["resolution"]) == (alert["id"], "undone automatically")


def test_the_record_of_its_own_revoke_raises_nothing(world, deployment, member, trail):
    """The forwarder leaves out the function's role, but not the undo role."""
    with deployment.gateway.watch() as calls:
        scenes.open_a_port_unexempted(deployment, member, world.declare(member, "echo"))
    (alert,) = deployment.alerts()
    trail.note(to_the_cloud(calls)[-1].request)
    (record,) = trail.take()
    record["recipientAccountId"] = member.account
    record["userIdentity"] = {"sessionContext": {"sessionIssuer": {"arn": world.undo_role}}}

    with deployment.gateway.watch() as calls:
        deployment.deliver([record])
        deployment.tick()
    assert record["eventID"] in {line.get("event_id") for line in deployment.log_lines()}
    assert REVOKE not in [it.name for it in calls]
    assert [(it["id"], it["status"]) for it in deployment.alerts()] == [(alert["id"], "resolved")]


def test_an_exempt_actor_or_tag_keeps_the_port_open(world, deployment, member, trail):
    private, public = world.declare(member, "private"), world.declare(member, "shop", Public="yes")
    edits.opened(member.ec2, private)
    deployment.deliver(trail.take())
    scenes.open_a_port_unexempted(deployment, member, public)
    assert {it["resource_id"]: it["auto_undo"] for it in deployment.alerts()} == {
        private["id"]: "Automatic undo held back: the actor is exempt.",
        public["id"]: "Automatic undo held back: the group has an exempt tag.",
    }
    assert member.ingress(private) == member.ingress(public) == [8080]


def test_a_live_read_tells_which_inline_rule_was_edited_by_id(world, deployment, member, trail):
    group, ports = member.group(), (22, 443)
    member.client("ec2").authorize_security_group_ingress(
        GroupId=group["id"], IpPermissions=[edits.rule(it, "10.0.0.0/8")[0] for it in ports]
    )
    blocks = [
        {"protocol": "tcp", "from_port": it, "to_port": it, "cidr_blocks": ["10.0.0.0/8"]}
        for it in ports
    ]
    member.write_state("by-id", group | {"ingress": blocks})
    deployment.tick()

    of_group = [{"Name": "group-id", "Values": [group["id"]]}]
    live = member.ec2.describe_security_group_rules(Filters=of_group)["SecurityGroupRules"]
    (ssh,) = (it for it in live if it.get("FromPort") == 22)
    rule = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIpv4": "0.0.0.0/0"}
    change = {"SecurityGroupRuleId": ssh["SecurityGroupRuleId"], "SecurityGroupRule": rule}
    member.ec2.modify_security_group_rules(GroupId=group["id"], SecurityGroupRules=[change])
    with deployment.gateway.watch() as calls:
        deployment.deliver(trail.take())

    assert {(it["kind"], it["expected"], it["actual"]) for it in deployment.alerts()} == {
        ("removed", "tcp 22 from 10.0.0.0/8", None),
        ("added", None, "tcp 22 from 0.0.0.0/0"),
    }
    assert {it.role for it in to_the_cloud(calls)} == {world.read_role}


@pytest.mark.parametrize("place", ["hub", "member"])
def test_a_live_read_breaks_a_tie_either_way(world, deployment, place):
    estate = getattr(world, place)
    scenes.tie_tags(deployment, estate, "Tied")
    (alert,) = deployment.alerts()
    assert (alert["address"], alert["account"], alert["attribute"], alert["notes"]) == (
        "aws_iam_role.web",
        estate.account,
        "tags.Tied",
        [],
    )
