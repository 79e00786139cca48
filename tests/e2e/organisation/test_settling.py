"""Events that arrive before their state is written, and events handled at the same time."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import edits
from stack import client

STATE = "waiting"


def apply_with_the_state_withheld(world, trail, code):
    """Applies more code, puts the old state back, and returns the calls and the new state."""
    s3, state = client("s3"), {"Bucket": world.hub.bucket, "Key": world.hub.key(STATE)}
    old = s3.get_object(**state)["Body"].read()
    with (world.waiting.folder / "more.tf").open("a") as file:
        file.write(code)
    world.waiting.apply()
    new = s3.get_object(**state)["Body"].read()
    s3.put_object(**state, Body=old)
    return trail.take(), lambda: s3.put_object(**state, Body=new)


def test_a_call_is_unconfirmed_once_its_apply_lets_go_and_resolves_when_the_state_comes(
    world, trail, sinks
):
    records, write_state = apply_with_the_state_withheld(
        world,
        trail,
        """resource "aws_vpc_security_group_ingress_rule" "scraper" {
          security_group_id = aws_security_group.web.id
          from_port         = 9100
          to_port           = 9100
          ip_protocol       = "tcp"
          cidr_ipv4         = "10.0.0.0/8"
        }
        """,
    )
    long_ago = (datetime.now(UTC) - timedelta(minutes=20)).strftime("%Y-%m-%dT%H:%M:%SZ")
    lock = {"Bucket": world.hub.bucket, "Key": f"{world.hub.key(STATE)}.tflock"}
    client("s3").put_object(
        **lock, Body=json.dumps({"Operation": "OperationTypeApply", "Created": long_ago})
    )
    # Tick first: in a real deployment, earlier ticks would already have seen the lock.
    world.deployment.tick()
    world.deployment.deliver(record | {"eventTime": long_ago} for record in records)
    world.deployment.tick()
    assert world.deployment.alerts() == []

    client("s3").delete_object(**lock)
    world.deployment.tick()
    (alert,) = world.deployment.alerts()
    assert (alert["kind"], alert["status"], alert["actor"]["via"]) == (
        "unconfirmed",
        "open",
        "terraform",
    )

    write_state()
    world.deployment.tick()
    (alert,) = world.deployment.alerts()
    assert (alert["status"], alert["resolution"]) == ("resolved", "a state has confirmed it")
    posts = sinks.hooks["older_slack"].take()
    assert [post["text"].split()[0] for post in posts] == ["HIGH", "RESOLVED"]


def test_an_edit_that_comes_before_its_state_is_judged_when_the_state_comes(world, trail):
    records, write_state = apply_with_the_state_withheld(
        world, trail, 'resource "aws_security_group" "late" { name = "late" }\n'
    )
    (created,) = (record for record in records if record["eventName"] == "CreateSecurityGroup")
    edits.opened(client("ec2", trail.url), {"id": created["responseElements"]["groupId"]})
    world.deployment.deliver(records + trail.take())
    world.deployment.tick()
    assert world.deployment.alerts() == []

    write_state()
    world.deployment.tick()
    (alert,) = world.deployment.alerts()
    assert (alert["address"], alert["kind"]) == ("aws_security_group.late", "added")


def test_two_instances_on_one_object_lose_and_repeat_nothing(world, trail):
    group = world.declare(world.hub, "race")
    for number in range(30):
        edits.tag(f"key{number}", "x")(client("ec2", trail.url), group)
    events = [{"detail": record} for record in trail.take()]

    def feed(function, events):
        for event in events:
            function.invoke(event)

    first = world.deployment.function
    with world.deployment.instance() as second, ThreadPoolExecutor() as pool:
        list(pool.map(feed, [first, second], [events[::2], events[1::2]]))
    first.tick()
    expected = sorted(f"tags.key{number}" for number in range(30))
    assert sorted(alert["attribute"] for alert in world.deployment.alerts()) == expected
    stored = world.deployment.ledger.findings().values()
    assert sorted(it["attribute"] for it in stored if it["resource_id"] == group["id"]) == expected
    (row,) = (it for it in world.deployment.ledger.dossiers() if group["id"] in it["pk"]["S"])
    assert "B" in row["body"]
