"""Benchmarks of reads through the provider, in the packaged reader and in the CLI."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import work
from deployed import deployment, opening, package, queue_url, start_function
from function import drain  # type: ignore[import-not-found]
from measure import Table, duration, race
from stack import Stack, client  # type: ignore[import-not-found]

REFRESH = "`terraform plan -refresh-only`"


def provider(table: Table) -> None:
    queues = {
        "DRIFTWIRE_READ_QUEUE": queue_url("reads"),
        "DRIFTWIRE_EVENT_QUEUE": queue_url("events"),
    }
    with tempfile.TemporaryDirectory() as folder, deployment(**queues) as (function, alerts):
        for name in "reads", "events":
            client("sqs").create_queue(QueueName=name)
        stack = Stack(
            "tests/bench/estate",
            Path(folder, "stack"),
            state=("states", "main.tfstate"),
            variables={"workflows": 31},
        )
        stack.apply()
        scan = [
            os.environ["DRIFTWIRE"],
            "scan",
            "--live",
            "--state",
            "s3://states/",
            "--source",
            stack.folder,
        ]
        ours, theirs = race(scan, ["terraform", f"-chdir={stack.folder}", "plan", "-refresh-only"])
        table.faster("`scan --live` of 200 resources", ours.seconds, REFRESH, theirs.seconds, 2)

        function.tick()
        time.sleep(1)
        with start_reader(folder, queues) as reader:
            cold, *warm = (time_to_alert(function, reader, alerts, number) for number in range(31))
            name = "One event through the provider to its alert, warm"
            table.faster(name, statistics.median(warm), REFRESH, theirs.seconds, 20)
            name = "The reader's first event, which fetches and starts the provider"
            table.row(name, duration(cold), "", "", "none", True)
            name = "The peak memory of the reader and its provider"
            table.below(name, peak_with_children(reader.process.pid), "The module's default", 1024)


def start_reader(folder: str, queues: dict[str, str]) -> Any:
    binary = package().with_name("terraform-provider-aws.gz")
    client("s3").create_bucket(Bucket="provider")
    client("s3").upload_file(str(binary), "provider", "provider.gz")
    return start_function(
        package().with_name("driftwire-reader.zip"),
        folder,
        DRIFTWIRE_PROVIDER="s3://provider/provider.gz",
        DRIFTWIRE_PROVIDER_SHA256=json.loads((work.ROOT / "infra/provider.json").read_text())[
            "sha256"
        ],
        DRIFTWIRE_PROVIDER_ROLE="arn:aws:iam::*:role/provider",
        TMPDIR=folder,
        **queues,
    )


def time_to_alert(function: Any, reader: Any, alerts: str, number: int) -> float:
    """Raises a workflow's limit, and returns the time that both functions take over the event."""
    client("glue").update_workflow(Name=f"app-{number}", MaxConcurrentRuns=4)
    event = opening("")
    event["detail"] |= {
        "eventSource": "glue.amazonaws.com",
        "eventName": "UpdateWorkflow",
        "requestParameters": {"name": f"app-{number}", "maxConcurrentRuns": 4},
        "responseElements": None,
    }
    seconds = timed(function, json.dumps(event))
    (read,) = drain(queue_url("reads"))
    seconds += timed(reader, read)
    if [json.loads(it)["kind"] for it in drain(alerts)] != ["changed"]:
        raise SystemExit(f"an event did not raise one alert:\n{reader.log.read_text()[-2000:]}")
    return seconds


def timed(function: Any, body: str) -> float:
    began = time.perf_counter()
    function.invoke({"Records": [{"messageId": "1", "body": body}]})
    return time.perf_counter() - began


def peak_with_children(process: int) -> float:
    """The sum of each process's peak, which includes the touched pages of its binary."""
    own = int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])
    children = [
        it
        for path in Path(f"/proc/{process}/task").glob("*/children")
        for it in path.read_text().split()
    ]
    return own * 1024 / 1e6 + sum(peak_with_children(int(child)) for child in children)
