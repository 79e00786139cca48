"""The deployed reader, from `make package`'s files. The tests share it, and must run in order."""

import json
import shutil
import tempfile
import time
from types import SimpleNamespace

import permissions
import pytest
from deployment import PACKAGE, Deployment, detach
from function import Function, drain
from gateway import Gateway
from stack import Stack, client, driftwire

BUCKET = "acme-state"
STATE = f"s3://{BUCKET}/app.tfstate"


@pytest.fixture(scope="module")
def world(trail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    client("s3").create_bucket(Bucket=BUCKET)
    stack = Stack("tests/e2e/uncatalogued", folder / "app", state=(BUCKET, "app.tfstate"))
    stack.apply()
    driftwire("facts", stack.folder, "--state", STATE)
    reader = {
        "package": shutil.copy(PACKAGE.with_name("driftwire-reader.zip"), folder),
        "provider": str(PACKAGE.with_name("terraform-provider-aws.gz")),
        "policy": driftwire("reader-policy", "--state", STATE),
        "scan_hours": 24,
    }
    with (
        Deployment(folder, trail, state_bucket=BUCKET, reader=reader) as deployment,
        Gateway(trail) as gateway,
        tempfile.TemporaryDirectory() as storage,
    ):
        configuration = client("lambda").get_function_configuration(FunctionName="driftwire-reader")
        variables = configuration["Environment"]["Variables"]
        queue = variables["DRIFTWIRE_READ_QUEUE"]
        detach(queue)
        (target,) = client("events").list_targets_by_rule(Rule="driftwire-scan")["Targets"]
        assert target["Arn"] == configuration["FunctionArn"]
        client("events").remove_targets(Rule="driftwire-scan", Ids=[target["Id"]])

        def start(name, **changes):
            own = {"AWS_ENDPOINT_URL": gateway.url, "TMPDIR": storage, **changes}
            return Function(configuration, variables | own, reader["package"], folder / name)

        deployment.tick()
        with start("reader") as function:
            yield SimpleNamespace(
                deployment=deployment,
                reader=function,
                start=start,
                queue=queue,
                gateway=gateway,
                stack=stack,
            )


def set_runs(trail, name, runs):
    time.sleep(1.05)
    client("glue", trail.url).update_workflow(Name=name, MaxConcurrentRuns=runs)


def brief(alerts):
    return [(it["kind"], it["expected"], it["actual"], it["plan"], it["status"]) for it in alerts]


def count_reads(passages):
    return [it.name for it in passages].count("glue:GetWorkflow")


def test_a_provider_with_another_checksum_is_not_run_and_the_alert_says_so(world, trail):
    set_runs(trail, "failing", 2)
    world.deployment.deliver(trail.take())
    with world.start("wrong", DRIFTWIRE_PROVIDER_SHA256="0" * 64) as reader:
        assert reader.poll(world.queue) == 0
        assert reader.metrics()["ReadsFailed"] == 1
    (alert,) = world.deployment.alerts()
    assert alert["kind"] == "touched" and "checksum" in " ".join(alert["notes"])
    assert count_reads(world.gateway.passages) == 0


def test_a_burst_is_read_once_and_alerted_once_with_its_values(world, trail):
    for runs in 2, 3, 4:
        set_runs(trail, "burst", runs)
        world.deployment.deliver(trail.take())
    assert world.deployment.alerts() == []
    with world.gateway.watch() as passages:
        assert world.reader.poll(world.queue) == 0
    assert count_reads(passages) == 1
    assert brief(world.deployment.alerts()) == [("changed", "1", "4", "reverts", "open")]


def test_a_read_that_shows_no_change_is_repeated_once(world, trail):
    # The second call is not recorded. It stands for AWS showing the first one's value late.
    set_runs(trail, "life", 1)
    set_runs(trail, "quiet", 1)
    world.deployment.deliver(trail.take())
    with world.gateway.watch() as passages:
        world.reader.poll(world.queue)
        client("glue").update_workflow(Name="life", MaxConcurrentRuns=7)
        assert world.deployment.alerts() == []
        time.sleep(16)
        world.reader.poll(world.queue)
    assert count_reads(passages) == 4
    assert brief(world.deployment.alerts()) == [("changed", "1", "7", "reverts", "open")]
    waiting = client("sqs").get_queue_attributes(QueueUrl=world.queue, AttributeNames=["All"])
    assert waiting["Attributes"]["ApproximateNumberOfMessagesDelayed"] == "0"


def test_an_alert_waits_no_longer_than_a_minute_for_a_reader_that_is_down(world, trail):
    set_runs(trail, "unread", 3)
    world.deployment.deliver(trail.take())
    assert len(drain(world.queue)) == 1 and world.deployment.alerts() == []
    time.sleep(61)
    assert world.deployment.poll() == 0
    alerts = world.deployment.alerts()
    assert [(it["address"], it["kind"]) for it in alerts] == [
        ('aws_glue_workflow.etl["unread"]', "touched")
    ]


def test_the_scheduled_scan_finds_what_had_no_event_and_then_rests(world):
    client("glue").update_workflow(Name="adopted", MaxConcurrentRuns=6)
    world.reader.tick()
    changed = [it for it in world.deployment.alerts() if it["kind"] == "changed"]
    assert sorted(it["actual"] for it in changed) == ["2", "3", "6"]
    with world.gateway.watch() as passages:
        world.reader.tick()
    assert count_reads(passages) == 0


def test_each_role_allows_the_calls_made_with_it(world):
    deployment = world.deployment
    assert deployment.denied_calls() == []
    own = [it for it in world.gateway.passages if not it.role]
    assert permissions.denied(deployment.outputs["reader_role_arn"], own) == []

    role = "arn:aws:iam::123456789012:role/driftwire-us-east-1-provider"
    (statement,) = permissions.Role(role).statements
    reads = [it for it in world.gateway.passages if it.role]
    assert {it.role for it in reads} == {role}
    assert {it.name for it in reads} - set(statement["Action"]) == {"sts:GetCallerIdentity"}


def test_no_secret_is_logged_or_stored(world):
    items = client("dynamodb").scan(TableName="driftwire")["Items"]
    assert "canary" not in repr(items) + json.dumps(world.reader.log_lines())
