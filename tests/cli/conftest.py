"""The files, the bucket and the deployment that the examples take for granted."""

import json
import os
import shutil

import pytest
from gateway import Gateway
from program import ROOT, bash
from stack import client, reset_emulator
from trail import ACCOUNT, Trail

FILES = {
    "demo": "demo",
    "states": "demo",
    "policies": "policies",
    "envs/prod": "demo/network",
    "main.tf": "demo/network/main.tf",
    "terraform.tfstate": "demo/network/terraform.tfstate",
    "events.jsonl": "demo/friday.jsonl",
    "plan.json": "tests/integration/samples/plan/plan.json",
}


@pytest.fixture
def folder(tmp_path):
    for name, source in FILES.items():
        copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
        copy(ROOT / source, tmp_path / name)
    bash("driftwire replay --state demo --ledger drift.db events.jsonl", tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def cloud():
    """The endpoint of the emulator, with the event history that it lacks."""
    reset_emulator()
    s3 = client("s3")
    s3.create_bucket(Bucket="acme-state")
    for stack in ("network", "app"):
        state = (ROOT / "demo" / stack / "terraform.tfstate").read_bytes()
        s3.put_object(Bucket="acme-state", Key=f"prod/{stack}.tfstate", Body=state)
    deploy("us-east-1")
    # The getting-started page uses this region.
    deploy("eu-west-1")
    bash("driftwire replay --state demo --ledger dynamodb://driftwire demo/friday.jsonl", ROOT)
    with Trail(int(os.environ["MOTO_PORT"])) as trail, Gateway(trail) as gateway:
        yield gateway.url


def deploy(region):
    """The table and the queues of the module, which takes minutes to apply."""
    dynamodb = client("dynamodb", region=region)
    sqs = client("sqs", region=region)

    def keys(*names):
        kinds = zip(names, ["HASH", "RANGE"], strict=True)
        return [{"AttributeName": name, "KeyType": kind} for name, kind in kinds]

    def queue(name):
        return sqs.create_queue(QueueName=f"driftwire-{name}")["QueueUrl"]

    types = {"pk": "S", "sk": "S", "watched": "S", "attention": "N"}
    index = {
        "KeySchema": keys("watched", "attention"),
        "Projection": {"ProjectionType": "KEYS_ONLY"},
    }
    dynamodb.create_table(
        TableName="driftwire",
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": k, "AttributeType": v} for k, v in types.items()],
        KeySchema=keys("pk", "sk"),
        GlobalSecondaryIndexes=[{"IndexName": "attention", **index}],
    )
    deployment = {
        "accounts": [{"id": ACCOUNT, "regions": [region]}],
        "sinks": [{"name": "oncall", "type": "sqs", "target": queue("alerts")}],
        "event_queue": queue("events"),
        "dead_letter_queue": queue("dead-letters"),
    }
    item = {
        "pk": "service",
        "sk": "deployment",
        "body": json.dumps({"format": 1, "data": deployment}),
    }
    dynamodb.put_item(TableName="driftwire", Item={k: {"S": v} for k, v in item.items()})
