"""Real edits to types that the catalogue does not have, beside a real plan."""

import json
import runpy
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def live_run(shared, binary, tmp_path_factory):
    """The result of applying the suite and scoring `--live`, and the folder that it leaves."""
    folder, root = shared / "yardstick", tmp_path_factory.mktemp("yardstick") / "root"
    command = [sys.executable, folder / "run.py", "--keep", root, folder / "suite-a", binary]
    return subprocess.run([*command, "--live"], capture_output=True, text=True), root


def test_with_the_provider_every_change_is_exact_and_every_harmless_write_quiet(live_run):
    done, _ = live_run
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_the_provider_no_change_is_missed_or_wrong(
    shared, binary, live_run, monkeypatch, capsys
):
    folder, root = shared / "yardstick", live_run[1]
    monkeypatch.syspath_prepend(folder)
    run = runpy.run_path(str(folder / "run.py"))
    edits = runpy.run_path(str(folder / "suite-a/edits.py"))["suite"].edits
    events = json.loads((root / "event-ids.json").read_text())
    expected = json.loads((folder / "suite-a/expected.json").read_text())
    run["report"](edits, events, run["replay"](root, binary, []), expected)
    report = capsys.readouterr().out
    assert " 0 wrong," in report and " 0 missed" in report, report
    operations = [it for it in report.splitlines() if "crawler-started" in it or "query-run" in it]
    assert {line.split()[0] for line in operations} == {"quiet"}, report
