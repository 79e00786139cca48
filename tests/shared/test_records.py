"""The decoder on real records. What it made of each is read back from a ledger."""

import csv
import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from readings import READINGS, policy

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "demo"


@pytest.fixture(scope="module")
def writes(shared, rows):
    """Each successful write that has a row, by its file."""
    found = {}
    for path in sorted((shared / "cloudtrail").rglob("*.json")):
        record = json.loads(path.read_text())
        record = record.get("detail", record)
        # A classic load balancer's call only shares its name with a row.
        is_classic = "loadBalancerName" in (record.get("requestParameters") or {})
        has_row = (record["eventSource"], event_of(record)) in rows and not is_classic
        if has_row and not record.get("errorCode"):
            found[path] = record
    assert len(found) > 200
    return found


def event_of(record):
    return re.sub(r"20\d{6}(v\d)?$", "", record["eventName"])


def service_of(record):
    return record["eventSource"].split(".")[0]


def decoded(binary, record, ledger):
    # What a service does by design is not kept, so the call is given to a person.
    record = record | {"userIdentity": {"arn": "arn:aws:iam::123456789012:user/a"}, "userAgent": ""}
    command = [binary, "replay", "--state", DEMO, "--ledger", ledger]
    done = subprocess.run(command, input=json.dumps(record), capture_output=True, text=True)
    assert done.returncode in (0, 2) and not done.stderr, done.stderr
    with closing(sqlite3.connect(ledger)) as database:
        dossiers = [json.loads(body) for (body,) in database.execute("SELECT body FROM dossiers")]
    return [in_words(it["change"]) for dossier in dossiers for it in dossier["log"]]


def in_words(change):
    def value(text):
        return policy(text) if '"Statement"' in text else text

    def member(it):
        item = it["item"]
        if isinstance(item, dict):
            ports = "{}-{}".format(*item["ports"]) if item["ports"] else "all"
            item = " ".join([item["protocol"], ports, *item["peer"].values()])
        return f"{item} {value(it.get('value', ''))}".strip()

    words = [
        "{kind}/{id}".format(**change["subject"]),
        change["op"],
        change.get("attribute") or change.get("set") or change.get("id"),
        change.get("of", {}).get("id"),
        *(member(change[key]) for key in ("member", "which") if key in change),
        ", ".join(sorted(map(member, change.get("members", [])))),
        value(change.get("value", "")),
    ]
    return " ".join(filter(None, words))


def test_every_write_with_a_row_decodes_to_the_right_resource_and_values(writes, binary, tmp_path):
    wrong = {}
    for number, (path, record) in enumerate(writes.items()):
        read = READINGS[service_of(record)][event_of(record)]
        expected = sorted(set(read(record["requestParameters"], record.get("responseElements"))))
        actual = sorted(decoded(binary, record, tmp_path / f"{number}.db"))
        if actual != expected:
            wrong[f"{path.parent.name}/{path.name}"] = {"expected": expected, "actual": actual}
    print(f"{len(writes)} writes have a row")
    assert not wrong, json.dumps(wrong, indent=1)


def test_the_events_said_to_be_recorded_are_those_with_a_real_record(writes, shared):
    with open(shared / "cloudtrail/SOURCES.tsv") as sources:
        grades = {
            row["file"]: row["authenticity"] for row in csv.DictReader(sources, delimiter="\t")
        }
    recorded = {
        f"{service_of(record)}\t{event_of(record)}"
        for path, record in writes.items()
        # All of `more` is recorded.
        if grades.get(f"records/{path.parent.name}/{path.name}", "recorded").startswith("recorded")
    }
    assert (ROOT / "src/catalog/evidence/recorded.tsv").read_text().splitlines() == sorted(recorded)


def test_every_record_has_one_outcome(shared, binary):
    records = shared / "cloudtrail/records"
    files = sorted(map(str, records.rglob("*.json")))
    command = [binary, "replay", "--explain", "--state", DEMO, records]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 2), done.stderr
    assert sorted(re.findall(r"^(\S+\.json):\d+: ", done.stderr, re.MULTILINE)) == files
    assert done.stdout.splitlines()[-1].startswith(f"{len(files)} records ")
