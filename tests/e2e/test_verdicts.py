"""Each plan verdict against a real plan, for every way that code can own what was edited."""

import json
import shutil
from types import SimpleNamespace

import pytest
from edits import edits
from stack import Stack, client, driftwire, plan_notices


@pytest.fixture(scope="module")
def world(trail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    stack = Stack("tests/e2e/verdicts", folder / "stack", trail=trail)
    stack.apply()
    assert stack.plan() == {}
    applied = trail.take()
    state = shutil.copy(stack.folder / "terraform.tfstate", folder)

    shown = folder / "shown.json"
    shown.write_text(stack.run("show", "-json"))

    resources, ec2 = stack.resources(), client("ec2", trail.url)
    calls = {}
    for address, edit in edits(resources).items():
        edit(ec2, resources[address])
        calls[address] = trail.take()
    edited = [record for records in calls.values() for record in records]

    def replay(records, *flags, state=state, status=2):
        events = folder / "events.json"
        events.write_text(json.dumps({"Records": records}))
        output = driftwire(
            "replay", "--state", state, "--format=json", *flags, events, status=status
        )
        return [it for it in map(json.loads, output.splitlines()) if it["status"] != "resolved"]

    return SimpleNamespace(
        stack=stack,
        shown=shown,
        applied=applied,
        calls=calls,
        edited=edited,
        plan=stack.plan(),
        replay=replay,
    )


def test_terraforms_own_apply_raises_nothing(world):
    assert len(world.applied) > 100
    assert world.replay(world.applied, "--source", world.stack.folder, status=0) == []
    assert world.replay(world.applied, status=0) == []


@pytest.mark.parametrize("with_source", [True, False])
def test_every_edit_is_found(world, with_source):
    findings = world.replay(world.edited, *["--source", world.stack.folder] * with_source)
    found = {event for finding in findings for event in finding["event_ids"]}
    missed = [
        at for at, calls in world.calls.items() if not any(it["eventID"] in found for it in calls)
    ]
    assert missed == []


def test_with_source_every_verdict_is_the_plans(world):
    findings = world.replay(world.edited, "--source", world.stack.folder)
    print(f"{len(world.calls)} edits, {len(findings)} findings")
    assert {it["plan"] for it in findings} == {"reverts", "blind", "ignored"}
    wrong = [it for it in findings if (it["plan"] == "reverts") != plan_notices(world.plan, it)]
    assert wrong == []


def test_without_source_only_ignore_rules_mislead(world):
    """State holds neither ignore_changes nor ignore_tags."""
    sure = {
        it["id"]: it["plan"] for it in world.replay(world.edited, "--source", world.stack.folder)
    }
    inferred = [it for it in world.replay(world.edited) if it["plan"] != "unknown"]
    assert [it for it in inferred if sure[it["id"]] not in (it["plan"], "ignored")] == []


def test_the_output_of_terraform_show_gives_the_same_findings(world):
    def essence(findings):
        return [{**finding, "state": None, "notes": None} for finding in findings]

    assert essence(world.replay(world.edited, state=world.shown)) == essence(
        world.replay(world.edited)
    )


def test_a_refresh_resolves_nothing_and_an_apply_only_what_it_reverts(world, trail, tmp_path):
    flags = ["--source", world.stack.folder, "--ledger", tmp_path / "ledger.db"]
    state = world.stack.folder / "terraform.tfstate"
    before = {it["id"]: it for it in world.replay(world.edited, *flags)}

    world.stack.apply("-refresh-only")
    refreshed = {it["id"]: it for it in world.replay([], *flags, state=state)}
    assert refreshed.keys() == before.keys()
    for key, finding in refreshed.items():
        old = before[key]
        assert (finding["expected"], finding["plan"]) == (old["expected"], old["plan"])
        absorbs = old["plan"] == "reverts" and old["severity"] in ("low", "medium")
        assert finding["status"] in ({"absorbed", "open"} if absorbs else {old["status"]})

    # AWS refuses to create a rule while a copy made by hand is there.
    (copy,) = (
        it
        for it in world.calls['aws_security_group.separate["retyped"]']
        if "Auth" in it["eventName"]
    )
    (rule,) = copy["responseElements"]["securityGroupRuleSet"]["items"]
    client("ec2", trail.url).revoke_security_group_ingress(
        GroupId=rule["groupId"], SecurityGroupRuleIds=[rule["securityGroupRuleId"]]
    )
    world.stack.apply()
    left = world.replay(trail.take(), *flags, state=state)
    expected = {
        key
        for key, finding in before.items()
        if finding["plan"] != "reverts" or "an apply leaves it" in finding["plan_reason"]
    }
    assert [(it["address"], it["kind"]) for it in left if it["id"] not in expected] == []
    assert [before[key]["address"] for key in expected - {it["id"] for it in left}] == []
