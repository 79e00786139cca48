"""`driftwire findings`, on the deployment's table."""

import json

import edits
import pytest
from stack import client, driftwire


@pytest.fixture
def findings(deployment):
    def run(*arguments, **options):
        flags = "--ledger", deployment.ledger.url, "--format=json"
        output = driftwire("findings", *arguments, *flags, **options)
        return [json.loads(line) for line in output.splitlines()]

    return run


@pytest.fixture
def group(world, member, request):
    return world.declare(member, request.node.name)


@pytest.fixture
def alert(deployment, member, group, trail):
    with trail.ago(seconds=5):
        edits.opened(member.ec2, group)
    deployment.deliver(trail.take())
    (alert,) = deployment.alerts()
    return alert


def test_an_acknowledged_finding_stays_so_and_is_not_open(findings, deployment, group, alert):
    (listed,) = findings("list", "--address", group["id"], status=2)
    assert listed == alert

    flags = "--reason", "For the migration", "--by", "sam", "--ledger", deployment.ledger.url
    driftwire("findings", "ack", alert["id"][:8], *flags)
    deployment.tick()
    (listed,) = findings("list", "--address", group["id"])
    assert (listed["status"], listed["acknowledgement"]["by"]) == ("acknowledged", "sam")
    assert [it for it in deployment.alerts() if it["status"] == "open"] == []


def test_undo_runs_only_in_the_findings_account(findings, deployment, member, group, alert, trail):
    undo = "undo", alert["id"][:8], "--execute", "--yes"
    findings(*undo, status=1)
    assert member.ingress(group) == [8080]

    findings(*undo, "--role", f"arn:aws:iam::{member.account}:role/admin", endpoint=trail.url)
    assert member.ingress(group) == []
    (shown,) = findings("show", alert["id"])
    assert shown["status"] == "resolved"
    assert client("sts").get_caller_identity()["Arn"] in shown["resolution"]

    (revoke,) = (it for it in trail.take() if it["eventName"] == "RevokeSecurityGroupIngress")
    deployment.deliver([revoke])
    deployment.tick()
    assert [(it["id"], it["status"]) for it in deployment.alerts()] == [(alert["id"], "resolved")]
