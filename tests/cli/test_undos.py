"""Each undo that the oracle's cases print, typed into the real AWS CLI, resolves its finding.

The CLI checks the words against the API's model. The call is recorded and taken to have succeeded.
"""

import json
import shlex
from pathlib import Path

import pytest
from awscli.clidriver import create_clidriver
from stack import driftwire
from trail import Request, Trail

SUITES = sorted((Path(__file__).parent.parent / "cases").iterdir())
# The undos of one set are each worked out from the same call, so they are run in turn.
ROUNDS = 4
# All commands share this cache, because loading a service's model takes longer than a command does.
MODELS = create_clidriver().session.get_component("data_loader")


class Sent(Exception):
    pass


def type_in(command, trail):
    """Stops each request just before the network."""

    def catch(request, **_):
        text = {k: v.decode() if isinstance(v, bytes) else v for k, v in request.headers.items()}
        body = request.body.read() if hasattr(request.body, "read") else request.body or b""
        path = "/" + request.url.split("/", 3)[3]
        trail.note(
            Request(request.method, path, text, body.encode() if isinstance(body, str) else body)
        )
        sent.append(path)
        raise Sent

    for step in " ".join(map(shlex.quote, shlex.split(command))).split(" '&&' "):
        words, sent, driver = shlex.split(step)[1:], [], create_clidriver()
        if "wait" not in words[:2]:
            driver.session.register_component("data_loader", MODELS)
            driver.session.register("before-send", catch)
            driver.main(["--endpoint-url", "http://127.0.0.1:9", *words])
            assert sent, f"the CLI refused: {step}"


@pytest.mark.parametrize("suite", SUITES, ids=lambda it: it.name)
def test_each_undo_resolves_its_finding(suite, tmp_path):
    cases = map(json.loads, (suite / "cases.jsonl").read_text().splitlines())
    events, file = [it for case in cases for it in case["events"]], tmp_path / "events.json"

    def undoable():
        file.write_text(json.dumps(events))
        arguments = "--state", suite / "before.tfstate", "--source", suite, "--format", "json"
        lines = driftwire("replay", *arguments, file, status=(0, 2)).splitlines()
        findings = [it for it in map(json.loads, lines) if it["status"] != "resolved"]
        return findings, [it for it in findings if (it["undo"] or "").startswith("aws ")]

    after, left = undoable()
    known = {it["id"] for it in after}
    with Trail(0) as trail:
        for round in range(ROUNDS):
            for step, finding in enumerate(left):
                type_in(finding["undo"], trail)
                for at, record in enumerate(trail.take()):
                    time = f"2026-06-01T{round:02}:{step // 12:02}:{step % 12 * 5 + at:02}Z"
                    events.append(record | {"eventTime": time})
            if left:
                after, left = undoable()
    assert [it["undo"] for it in left] == []
    # Nor does an undo disturb anything else.
    assert [it for it in after if it["id"] not in known] == []
