"""Real edits to types that the catalogue does not have, beside a real plan."""

import subprocess
import sys


def score(shared, binary, *flags):
    folder = shared / "yardstick"
    command = [sys.executable, folder / "run.py", folder / "suite-a", binary, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 2), done.stderr
    return done


def test_with_the_provider_every_change_is_exact_and_every_harmless_write_quiet(shared, binary):
    done = score(shared, binary, "--live")
    assert done.returncode == 0, done.stdout


def test_without_the_provider_no_change_is_missed_or_wrong(shared, binary):
    lines = score(shared, binary).stdout.splitlines()
    assert [line for line in lines if line.startswith(("missed", "wrong"))] == []
    assert any(line.startswith("only touched") for line in lines)
