"""infra/, applied to the emulator, with its function running."""

import base64
import gzip
import hashlib
import json

from function import Function, drain
from stack import ROOT, Stack, client

PACKAGE = ROOT / "dist/driftwire-lambda.zip"


def body(row):
    return row["body"].get("S") or gzip.decompress(row["body"]["B"])


def detach(queue_url):
    """Makes a queue anew, as it was but for its event source mapping.

    The emulator would serve the mapping through Docker, even once it is deleted. Function.poll
    stands in for it.
    """
    sqs = client("sqs")
    names = ["Policy", "RedrivePolicy", "VisibilityTimeout"]
    attributes = sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=names)["Attributes"]
    sqs.delete_queue(QueueUrl=queue_url)
    sqs.create_queue(QueueName=queue_url.rsplit("/", 1)[1], Attributes=attributes)


class Deployment:
    def __init__(self, folder, **variables):
        self.folder = folder
        self.stack = Stack(
            "infra", folder / "infra", variables={"package": str(PACKAGE), **variables}
        )
        self.stack.apply()
        self.outputs = self.stack.outputs()
        self.name = self.outputs["function_name"]
        self.table = self.outputs["ledger"].removeprefix("dynamodb://")

        self.configuration = client("lambda").get_function_configuration(FunctionName=self.name)
        digest = base64.b64encode(hashlib.sha256(PACKAGE.read_bytes()).digest()).decode()
        assert self.configuration["CodeSha256"] == digest
        self.mapping = self.stack.resources()["aws_lambda_event_source_mapping.events"]
        detach(self.outputs["event_queue_url"])
        # The emulator takes a schedule to match every event. Function.tick stands in for it.
        events, tick = client("events"), f"{self.name}-tick"
        (self.tick_target,) = events.list_targets_by_rule(Rule=tick)["Targets"]
        events.remove_targets(Rule=tick, Ids=[self.tick_target["Id"]])
        self.function, self.logs = None, []
        self.cold_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.function:
            self.function.__exit__()

    def cold_start(self):
        self.__exit__()
        self.function = Function(self.name, PACKAGE, self.folder / f"instance-{len(self.logs)}")
        self.logs.append(self.function.log)

    def publish(self, records):
        """Puts records on the bus, where the module's rule decides which reach the queue."""
        for record in records:
            entry = {"Source": "aws.ec2", "DetailType": "AWS API Call via CloudTrail"}
            client("events").put_events(Entries=[entry | {"Detail": json.dumps(record)}])

    def poll(self):
        return self.function.poll(self.outputs["event_queue_url"])

    def deliver(self, records):
        self.publish(records)
        assert self.poll() == 0

    def alerts(self):
        return [json.loads(body) for body in drain(self.outputs["alert_queue_url"])]

    def rows(self):
        return client("dynamodb").scan(TableName=self.table)["Items"]

    def findings(self):
        """The ledger's findings, by id."""
        dossiers = [json.loads(body(row)) for row in self.rows()]
        entries = [entry for dossier in dossiers for entry in dossier["entries"].values()]
        return {it["finding"]["id"]: it["finding"] for it in entries if it["finding"]}

    def log_lines(self):
        return [json.loads(line) for log in self.logs for line in log.read_text().splitlines()]
