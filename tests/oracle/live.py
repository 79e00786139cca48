"""Compares the provider's verdicts, with the catalogue off, with each case's real plan."""

import json
import os
import subprocess


def agreement(terraform, suite, lines):
    """Each case's name, how driftwire did on it, and what it said."""
    state = terraform.folder / "terraform.tfstate"
    # The cases' events are dated in the past.
    os.utime(state, (0, 0))
    command = [os.environ["DRIFTWIRE"], "replay", "--live", "--without-catalogue", "--format=json"]
    done = subprocess.run(
        [*command, "--state", state, "--source", terraform.folder],
        input="".join(json.dumps(event) + "\n" for line in lines for event in line["events"]),
        env=terraform.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 2), done.stderr
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    for case, line in zip(suite.cases, lines, strict=True):
        own = [it for it in findings if it["address"] and case.owns(it["address"])]
        own = [it for it in own if it["status"] != "resolved"]
        said = [" ".join(str(it[key]) for key in ("kind", "attribute", "plan")) for it in own]
        yield case.name, grade(line, own), said


def grade(line, findings):
    verdicts = {it["plan"] for it in findings}
    if line["unchecked"]:
        return "unchecked"
    if line["planned"]:
        if "reverts" in verdicts:
            return "agrees"
        return "unknown" if "unknown" in verdicts else "wrong" if verdicts else "missed"
    if "reverts" in verdicts:
        return "wrong"
    if not any(it["address"] for it in line["findings"]):
        return "false alarm" if findings else "agrees"
    if not findings:
        # A plan cannot confirm a case whose only finding is `touched`.
        return "missed" if any("plan" in it for it in line["findings"]) else "agrees"
    return "unknown" if verdicts == {"unknown"} else "agrees"
