"""Colour on a real terminal, and a reader that goes away."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from program import DRIFTWIRE, ENVIRONMENT, bash

STYLE = re.compile(r"\x1b\[[\d;]*m")
STYLED = [
    "--help",
    "demo",
    "replay --state demo events.jsonl",
    "findings list --ledger drift.db",
    "policy eval --policies policies --state demo --ledger drift.db",
    "plan plan.json --ledger drift.db",
    "doctor --state demo",
]
PRINTING = [
    *STYLED,
    "replay --state demo --format json --explain events.jsonl",
    "backfill --since 7d --state demo --ledger drift.db",
    "report --ledger drift.db",
    "facts envs/prod",
    "coverage",
    "coverage --format json",
    "schema finding",
    "completions bash",
    "completions zsh",
    "man",
]


def on_a_terminal(arguments, folder, **variables):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = [DRIFTWIRE, *arguments.split()]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | variables, **streams) as child:
        os.close(theirs)
        shown = b""
        # Linux tells of the end with an error.
        with suppress(OSError):
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    assert child.returncode in (0, 2), shown
    return shown.decode()


@pytest.mark.parametrize("arguments", STYLED)
def test_a_terminal_has_colour_unless_no_color_is_set(arguments, folder):
    assert STYLE.search(on_a_terminal(arguments, folder))
    assert not STYLE.search(on_a_terminal(arguments, folder, NO_COLOR="1"))


def test_no_color_takes_away_nothing_else_and_means_nothing_when_empty(folder):
    styled = on_a_terminal("demo", folder, NO_COLOR="")
    assert styled != STYLE.sub("", styled) == on_a_terminal("demo", folder, NO_COLOR="1")


def test_a_pipe_has_colour_only_if_it_is_forced():
    assert "\x1b" not in bash("driftwire demo")
    assert STYLE.search(bash("driftwire demo", CLICOLOR_FORCE="1"))


@pytest.mark.parametrize("arguments", PRINTING)
def test_a_closed_pipe_changes_neither_the_status_nor_what_is_said(arguments, folder, cloud):
    def run(**streams):
        command, variables = [DRIFTWIRE, *arguments.split()], {"AWS_ENDPOINT_URL": cloud}
        streams = {"stderr": subprocess.PIPE} | streams
        return subprocess.run(command, cwd=folder, env=ENVIRONMENT | variables, **streams)

    read = run(stdout=subprocess.PIPE)
    assert read.stdout and read.returncode in (0, 2), read.stderr
    reader, writer = os.pipe()
    os.close(reader)
    unread, neither = run(stdout=writer), run(stdout=writer, stderr=writer)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (read.returncode, read.stderr)
    assert neither.returncode == read.returncode
