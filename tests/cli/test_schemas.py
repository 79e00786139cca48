"""The schemas take what driftwire writes and reads, and refuse what it would not.

That they have the code's own keys and values is tested beside the code, in src/cli/schema.rs.
"""

import json
import subprocess
import tomllib

import pages
import pytest
from jsonschema import Draft202012Validator as Validator
from program import DRIFTWIRE, ROOT, bash

SUITES = sorted((ROOT / "tests/cases").iterdir())


def validator(subject):
    schema = json.loads(bash(f"driftwire schema {subject}"))
    Validator.check_schema(schema)
    return Validator(schema, format_checker=Validator.FORMAT_CHECKER)


FINDING, CONFIG = validator("finding"), validator("config")


def findings(command, folder=None):
    return [
        json.loads(it) for it in bash(f"driftwire {command} --format json", folder).splitlines()
    ]


def check(found):
    assert found
    for finding in found:
        FINDING.validate(finding)
        assert finding.keys() <= FINDING.schema["properties"].keys()


@pytest.mark.parametrize("suite", SUITES, ids=lambda it: it.name)
def test_the_findings_of_every_case_are_valid(suite, tmp_path):
    cases = map(json.loads, (suite / "cases.jsonl").read_text().splitlines())
    edits, ledger = tmp_path / "edits.json", tmp_path / "drift.db"
    edits.write_text(json.dumps([event for case in cases for event in case["events"]]))
    for arguments in (
        f"--state before.tfstate applied.jsonl {edits}",
        f"--state before.tfstate --source . --ledger {ledger} applied.jsonl {edits}",
        f"--state after.tfstate --source . --ledger {ledger} repair.jsonl",
    ):
        check(findings(f"replay {arguments}", suite))


def test_acknowledged_ignored_and_resolved_findings_are_valid(folder):
    first, second, *_ = findings("findings list --ledger drift.db", folder)
    bash(f"driftwire findings ack {first['id']} --ledger drift.db --reason a --until 7d", folder)
    bash(f"driftwire findings ack {second['id']} --ledger drift.db --reason a", folder)
    found = findings("findings list --ledger drift.db", folder) + findings("demo")
    (folder / "driftwire.toml").write_text("[[ignore]]\nregion = '*'\nreason = 'a'")
    found += findings("replay --state demo events.jsonl", folder)
    assert {it["status"] for it in found} >= {"acknowledged", "ignored", "resolved"}
    check(found)


def test_a_wrong_finding_is_not_valid():
    right = findings("demo")[0]
    for wrong in (
        {"schema": 2},
        {"severity": "urgent"},
        {"first_seen": "Friday"},
        {"account": 123456789012},
        {"actor": right["actor"] | {"via": "post"}},
        {"acknowledgement": {"by": "me"}},
    ):
        assert not FINDING.is_valid(right | wrong), wrong
    assert not FINDING.is_valid({key: it for key, it in right.items() if key != "plan"})


def verdicts(toml, folder):
    """Whether the schema takes a configuration, and whether driftwire's parser does."""
    (folder / "driftwire.toml").write_text(toml)
    command = [DRIFTWIRE, "replay", "--state", "demo", "events.jsonl"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    # Editors hand TOML's dates to a schema as strings.
    as_json = json.loads(json.dumps(tomllib.loads(toml), default=str))
    return CONFIG.is_valid(as_json), "driftwire.toml: line " not in said


def test_every_configuration_in_the_docs_is_valid(folder):
    shown = [it for page in pages.PAGES for it in pages.blocks(page, "toml")]
    assert shown
    assert [it for it in shown if verdicts(it, folder) != (True, True)] == []


def test_the_schema_refuses_what_driftwire_does(folder):
    wrong = [
        "setle_minutes = 1",
        "settle_minutes = -1",
        "states = 'a'",
        "terraform_principals = ['deploy']",
        "alert_unmanaged_from = 'urgent'",
        "source = [{state = 'a'}]",
        "bucket = [{role = 'a'}]",
        "ignore = [{tag = 'a'}]",
        "ignore = [{reason = 'a'}]",
        "ignore = [{tag = 'a', reason = ' '}]",
        "ignore = [{tag = 'a', reason = 'a', level = 'low'}]",
        "ignore = [{tag = 'a', reason = 'a', expires = '31/01/2027'}]",
        "ignore = [{account = 123456789012, reason = 'a'}]",
        "severity = [{tag = 'a'}]",
        "severity = [{tag = 'a', level = 'low', adress = 'a'}]",
    ]
    assert [it for it in wrong if verdicts(it, folder) != (False, False)] == []
