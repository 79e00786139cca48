"""Reads and edits a deployment's DynamoDB table directly."""

import gzip
import json

from stack import client


def body(item):
    return item["body"].get("S") or gzip.decompress(item["body"]["B"]).decode()


class Ledger:
    def __init__(self, url):
        self.url, self.table = url, url.removeprefix("dynamodb://")
        self.dynamodb = client("dynamodb")

    def items(self):
        pages = self.dynamodb.get_paginator("scan").paginate(TableName=self.table)
        return list(pages.search("Items"))

    def text(self):
        """Returns the whole table as text, with compressed rows expanded."""
        return "\n".join(f"{item} {body(item)}" for item in self.items())

    def dossiers(self):
        return [item for item in self.items() if item["sk"]["S"] == "dossier"]

    def findings(self):
        """Returns the stored findings by id."""
        entries = [
            it for item in self.dossiers() for it in json.loads(body(item))["entries"].values()
        ]
        return {it["finding"]["id"]: it["finding"] for it in entries if it["finding"]}

    def group(self, name):
        pages = self.dynamodb.get_paginator("query").paginate(
            TableName=self.table,
            KeyConditionExpression="pk = :name",
            ExpressionAttributeValues={":name": {"S": name}},
        )
        return list(pages.search("Items"))

    def values(self, group):
        return {item["sk"]["S"]: json.loads(body(item))["data"] for item in self.group(group)}

    def rest_sinks(self):
        """Resets each sink's rate limit, so that a test need not wait for it."""
        for item in self.group("sinks"):
            self.dynamodb.delete_item(
                TableName=self.table, Key={"pk": item["pk"], "sk": item["sk"]}
            )

    def hasten_catch_up(self):
        """Makes the next tick read CloudTrail's event history, without the usual wait."""
        for item in self.group("cursors"):
            cursor = json.loads(body(item))
            cursor["data"]["tried"] = "2000-01-01T00:00:00Z"
            item["body"] = {"S": json.dumps(cursor)}
            self.dynamodb.put_item(TableName=self.table, Item=item)
