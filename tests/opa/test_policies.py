"""Every policy in the tests, and the starter set, gives the answer that real OPA gives."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/integration/policies"
SAMPLES = ROOT / "tests/integration/samples"
PLAN = SAMPLES / "plan/plan.json"
STATES = [
    FIXTURES / "clouds.tfstate",
    SAMPLES / "imported-v3/terraform.tfstate",
    *sorted(ROOT.glob("demo/*/terraform.tfstate")),
    *(ROOT / "tests/cases" / it / "after.tfstate" for it in ("groups", "iam", "instances", "s3")),
]
SETS = [
    ROOT / "policies",
    SAMPLES / "policies/hcp",
    *(
        it
        for it in sorted(FIXTURES.iterdir())
        if it.is_dir() and it.name not in ("faulty", "findings")
    ),
]
SEVERITIES = ["low", "medium", "high", "critical"]


def run(program, *arguments, stdin=None):
    command = [os.environ[program], *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


def driftwire(*arguments):
    done = run("DRIFTWIRE", *arguments, "--format", "json")
    assert done.stdout, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def rulings(folder, target, *more):
    flag = "--plan" if target == PLAN else "--state"
    return driftwire(
        "policy", "eval", "--policies", folder, flag, target, "--workspace", "w", *more
    )


def opa(source, query, given):
    """The query's value, or None if it has none."""
    done = run("OPA", "eval", *source, "--stdin-input", query, stdin=json.dumps(given))
    results = json.loads(done.stdout).get("result")
    return results[0]["expressions"][0]["value"] if results else None


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """Only a bundle can tell OPA which files are in Rego v0."""

    @functools.cache
    def made(folder):
        copy = tmp_path_factory.mktemp("bundle") / "set"
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*_test.rego"))
        old = [it for it in copy.rglob("*.rego") if run("OPA", "parse", it).returncode]
        versions = {f"/{it.relative_to(copy)}": 0 for it in old}
        (copy / ".manifest").write_text(
            json.dumps({"rego_version": 1, "file_rego_versions": versions})
        )
        return ["--bundle", copy]

    return made


@functools.cache
def plan_of(target):
    if target == PLAN:
        return json.loads(PLAN.read_text())
    return json.loads(rulings(FIXTURES / "echo", target)[0]["messages"][0])


def queries(folder):
    """The query of each policy of an HCP set."""
    if (folder / "policies.json").exists():
        listed = json.loads((folder / "policies.json").read_text())["policy"]
        return {name: it["query"] for name, it in listed.items()}
    if (folder / "policies.hcl").exists():
        pattern = r'policy "(.*?)".*?query *= "(.*?)"'
        return dict(re.findall(pattern, (folder / "policies.hcl").read_text(), re.S))
    return None


def conftest_rules(document, package=()):
    """The value of each rule that conftest would run."""
    for name, value in document.items():
        if match := re.fullmatch(r"(?:deny|violation|warn)(?:_(\w+))?", name):
            excused = any(match[1] in it for it in document.get("exception", []))
            yield ".".join([*package, name]), [] if excused else value
        elif isinstance(value, dict):
            yield from conftest_rules(value, (*package, name))


def comparable(results):
    def text(it):
        with contextlib.suppress(TypeError, ValueError):
            it = json.loads(it)
        if isinstance(it, dict):
            it = it.get("msg", it)
        return it if isinstance(it, str) else json.dumps(it, sort_keys=True)

    return sorted(map(text, results))


@pytest.mark.parametrize("target", [PLAN, *STATES], ids=lambda it: f"{it.parent.name}/{it.name}")
@pytest.mark.parametrize("folder", SETS, ids=lambda it: it.name)
def test_a_set_answers_as_opa_does(bundle, folder, target):
    ours = rulings(folder, target, "--tag", "frozen")
    assert [it["error"] for it in ours if it["error"]] == []
    if listed := queries(folder):
        given = {"plan": plan_of(target), "run": {"workspace": {"name": "w", "tags": ["frozen"]}}}
        query = ", ".join(f'"{name}": {query}' for name, query in listed.items())
        theirs = opa(bundle(folder), f"{{{query}}}", given)
    else:
        theirs = dict(conftest_rules(opa(bundle(folder), "data", plan_of(target))))

    if folder.name in ("secrets", "echo"):
        # They quote secrets, which only driftwire masks.
        assert {it["policy"]: it["passed"] for it in ours} == {k: not v for k, v in theirs.items()}
    else:
        answers = {it["policy"]: comparable(it["messages"]) for it in ours}
        assert answers == {name: comparable(it) for name, it in theirs.items()}


def test_where_opa_gives_no_list_there_is_an_error():
    # OPA would run these policies, but driftwire refuses them.
    refused = {"endless", "huge", "inert", "missing", "unwrapped"}
    ours = rulings(FIXTURES / "faulty", PLAN, "--timeout", "1")
    assert {it["policy"] for it in ours if it["error"]} > refused
    for ruling in (it for it in ours if it["policy"] not in refused):
        name = ruling["policy"]
        source = ["--data", FIXTURES / f"faulty/{name}.rego"]
        theirs = opa(source, f"data.{name}.deny", {"plan": plan_of(PLAN)})
        expected = theirs if isinstance(theirs, list) else None
        assert (None if ruling["error"] else ruling["messages"]) == expected, name


@pytest.mark.parametrize(
    "folder", [ROOT / "policies/findings", *sorted((FIXTURES / "findings").iterdir())], ids=str
)
def test_finding_policies_decide_as_opa_does(bundle, folder, tmp_path):
    def without_nulls(it):
        is_map = isinstance(it, dict)
        return {k: without_nulls(v) for k, v in it.items() if v is not None} if is_map else it

    # Together, these inputs trigger every policy in the starter set.
    tags = {"Environment": "prod", "Role": "app"}
    state = json.loads((ROOT / "demo/app/terraform.tfstate").read_text())
    for instance in (it for block in state["resources"] for it in block["instances"]):
        instance["attributes"] |= {"tags": tags, "tags_all": tags}
    (tmp_path / "app.tfstate").write_text(json.dumps(state))
    events = [json.loads(it) for it in (ROOT / "demo/friday.jsonl").read_text().splitlines()]
    events[0]["detail"]["userIdentity"] = {"type": "Root", "arn": "arn:aws:iam::123456789012:root"}
    for record in (it["detail"] for it in events if it["detail"]["eventName"] == "CreateTags"):
        record["requestParameters"]["tagSet"]["items"].append({"key": "k8s.io/x", "value": "y"})
    (tmp_path / "events.json").write_text(json.dumps(events))
    (tmp_path / "driftwire.toml").write_text(f"finding_policies = {json.dumps(str(folder))}")

    replay = ["replay", tmp_path / "events.json", "--state", tmp_path / "app.tfstate"]
    replay += ["--state", ROOT / "demo/network/terraform.tfstate"]
    plain = {it["id"]: it for it in driftwire(*replay)}
    decided = {it["id"]: it for it in driftwire(*replay, "--config", tmp_path / "driftwire.toml")}
    assert plain.keys() == decided.keys() and plain != decided
    for before, after in ((plain[it], decided[it]) for it in plain):
        kind = before["address"].split(".")[0]
        given = {"finding": before, "type": kind, "tags": tags if kind == "aws_instance" else {}}
        source = [*bundle(folder), "--strict-builtin-errors"]
        packages = opa(source, "data.driftwire", without_nulls(given))
        assert (packages is None) == any("No finding policy" in it for it in after["notes"])
        said = list((packages or {}).values())
        levels = [it["severity"] for it in said if "severity" in it] or [before["severity"]]
        assert after["severity"] == max(levels, key=SEVERITIES.index)
        assert after["ignored_because"] == next(
            (it["ignore"] for it in said if "ignore" in it), None
        )
        assert after.get("route", []) == sorted(sink for it in said for sink in it.get("route", []))
