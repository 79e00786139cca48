"""Real records of calls that have no row, each against a state that holds its resource."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest

LINES = Path(__file__).with_name("subjects.txt").read_text().splitlines()
SUBJECTS = {name: rest for name, *rest in (it.split(" | ") for it in LINES if it[0] != "#")}


def state_for(record, kind, identifier, *others):
    values = (record["requestParameters"] or {}) | {"response": record.get("responseElements")}
    pairs = [("id", identifier), *(it.split("=", 1) for it in others)]
    attributes = {name: unquote(text.format(**values)) for name, text in pairs}
    # The resource is in the record's region.
    for name, value in attributes.items():
        attributes[name] = re.sub(r"^(arn:aws:[^:]+:)[^:]+", rf"\g<1>{record['awsRegion']}", value)
    if "arn" in attributes or "Tag" in record["eventName"]:
        attributes |= {"tags": {}, "tags_all": {}}
    resource = {"mode": "managed", "type": f"aws_{kind}", "name": "it"}
    resources = [resource | {"instances": [{"attributes": attributes}]}]
    return {"version": 4, "serial": 1, "lineage": "a", "resources": resources}


@pytest.mark.parametrize("name", SUBJECTS)
def test_the_record_finds_its_resource(shared, binary, tmp_path, name):
    wanted, *resource = SUBJECTS[name]
    record = json.loads((shared / f"cloudtrail/more/{name}.json").read_text())
    # What a service or Terraform does is judged differently, so the call is given to a person.
    record |= {"userIdentity": {"arn": "arn:aws:iam::123456789012:user/a"}, "userAgent": ""}
    state = tmp_path / "terraform.tfstate"
    state.write_text(json.dumps(state_for(record, *resource)))
    os.utime(state, (0, 0))
    command = [binary, "replay", "--state", state, "--format=json"]
    done = subprocess.run(command, input=json.dumps(record), capture_output=True, text=True)
    assert done.returncode in (0, 2), done.stderr
    kinds = {it["kind"] for it in map(json.loads, done.stdout.splitlines()) if it["address"]}
    assert kinds == {wanted} - {"nothing"}


def test_every_successful_write_without_a_row_has_a_subject(shared, rows):
    names = set()
    for path in (shared / "cloudtrail/more").glob("*.json"):
        record = json.loads(path.read_text())
        is_write = not record.get("errorCode") and not record["eventName"].startswith("Get")
        if is_write and (record["eventSource"], record["eventName"]) not in rows:
            names.add(path.stem)
    assert names == set(SUBJECTS)
