"""Generates states and events, from what real Terraform wrote and called for tests/cases.

An estate is those suites over and over, each copy in an account of its own.
"""

import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES = Path(__file__).resolve().parent.parent / "tests/cases"
ACCOUNT = "123456789012"
START = datetime(2026, 2, 1, tzinfo=UTC)
RECORDS_PER_FILE = 1000

READS: list[tuple[str, str, Json]] = [
    ("ec2", "DescribeInstances", {"instancesSet": {}, "filterSet": {"items": [{"name": "tag:Team", "valueSet": {"items": [{"value": "web"}]}}]}}),
    ("sts", "AssumeRole", {"roleArn": f"arn:aws:iam::{ACCOUNT}:role/app", "roleSessionName": "worker", "durationSeconds": 3600}),
    ("kms", "Decrypt", {"encryptionAlgorithm": "SYMMETRIC_DEFAULT", "encryptionContext": {"aws:s3:arn": "arn:aws:s3:::logs"}}),
    ("s3", "GetBucketAcl", {"bucketName": "logs", "Host": "logs.s3.us-east-1.amazonaws.com", "acl": ""}),
]  # fmt: skip
ROUTINE: list[tuple[str, str, Json]] = [
    ("logs", "CreateLogStream", {"logGroupName": "/aws/lambda/app", "logStreamName": "2026/02/01/[$LATEST]0123456789abcdef"}),
    ("ssm", "UpdateInstanceInformation", {"instanceId": "i-0123456789abcdef0", "agentVersion": "3.3.1611.0", "agentStatus": "Active", "platformType": "Linux"}),
    ("ecr", "PutImage", {"repositoryName": "app", "imageTag": "build-1", "registryId": ACCOUNT}),
]  # fmt: skip


@dataclass
class Suite:
    name: str
    blocks: list[str]
    by_terraform: list[Json]
    by_hand: list[Json]


@cache
def suites() -> list[Suite]:
    def lines(path: Path) -> list[Json]:
        return [json.loads(line) for line in path.read_text().splitlines()]

    def suite(folder: Path) -> Suite:
        blocks = json.loads((folder / "before.tfstate").read_text())["resources"]
        return Suite(
            folder.name,
            [json.dumps(it) for it in blocks if it["mode"] == "managed"],
            lines(folder / "applied.jsonl"),
            [event for case in lines(folder / "cases.jsonl") for event in case["events"]],
        )

    return [suite(folder) for folder in sorted(CASES.iterdir())]


def stacks() -> Iterator[tuple[str, Suite]]:
    for number in count():
        yield str(100_000_000_000 + number), suites()[number % len(suites())]


def blocks(resources: int) -> Iterator[Json]:
    """Resource blocks with this many instances in all."""
    for account, suite in stacks():
        for text in suite.blocks:
            block = json.loads(text.replace(ACCOUNT, account))
            block.pop("module", None)
            block["provider"] += f".account_{account}"
            block["instances"] = block["instances"][:resources]
            yield {"module": f"module.{suite.name}_{account}", **block}
            resources -= len(block["instances"])
            if resources == 0:
                return


def write_states(folder: Path, resources: int, states: int) -> None:
    """As Terraform formats them."""
    folder.mkdir(parents=True)
    every = list(blocks(resources))
    for number in range(states):
        state = {
            "version": 4,
            "terraform_version": "1.15.5",
            "serial": 1,
            "lineage": str(uuid.UUID(int=number)),
            "outputs": {},
            "resources": every[number * len(every) // states : (number + 1) * len(every) // states],
            "check_results": None,
        }
        (folder / f"{number:05}.tfstate").write_text(json.dumps(state, indent=2))


def records(resources: int) -> Iterator[str]:
    """Four in five are reads. Half the writes are routine, a quarter Terraform's, a quarter by hand."""
    dice = random.Random(1)
    per_stack = sum(len(it.blocks) for it in suites()) / len(suites())
    estate = list(islice(stacks(), max(1, int(resources / per_stack))))
    for number in count():
        account, suite = dice.choice(estate)
        roll = dice.randrange(20)
        record = dict(dice.choice(suite.by_hand if roll % 2 else suite.by_terraform))
        if roll >= 2:
            service, event, request = dice.choice(ROUTINE if roll < 4 else READS)
            record |= {
                "eventSource": f"{service}.amazonaws.com",
                "eventName": event,
                "requestParameters": request,
                "responseElements": None,
                "readOnly": roll >= 4,
            }
        yield json.dumps(whole(record, number, dice), separators=(",", ":")).replace(ACCOUNT, account)


def whole(record: Json, number: int, dice: random.Random) -> Json:
    """Adds the fields that CloudTrail has and the cases leave out."""
    identity = record["userIdentity"]
    attributes = {"creationDate": f"{START:%FT%TZ}", "mfaAuthenticated": "false"}
    return record | {
        "userIdentity": identity
        | {
            "principalId": "AROAEXAMPLEEXAMPLE123:session",
            "accessKeyId": "ASIAEXAMPLEEXAMPLE12",
            "sessionContext": identity.get("sessionContext", {}) | {"attributes": attributes},
        },
        "eventTime": f"{START + timedelta(seconds=number):%FT%TZ}",
        "sourceIPAddress": f"192.0.2.{number % 250}",
        "requestID": str(uuid.UUID(int=dice.getrandbits(128))),
        "eventID": str(uuid.UUID(int=dice.getrandbits(128))),
        "tlsDetails": {
            "tlsVersion": "TLSv1.3",
            "cipherSuite": "TLS_AES_128_GCM_SHA256",
            "clientProvidedHostHeader": record["eventSource"].replace(".", ".us-east-1.", 1),
        },
    }


def write_events(folder: Path, total: int, resources: int) -> None:
    """As a trail writes them, but not gzipped."""
    folder.mkdir(parents=True)
    source = records(resources)
    for number in range(total // RECORDS_PER_FILE):
        text = ",".join(islice(source, RECORDS_PER_FILE))
        (folder / f"{number:05}.json").write_text(f'{{"Records":[{text}]}}')
