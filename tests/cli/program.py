"""The command under test, and what its `--help` says of it."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DRIFTWIRE = Path(os.environ["DRIFTWIRE"])
COLOUR_SETTINGS = ("NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE")
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in COLOUR_SETTINGS and not name.startswith("DRIFTWIRE")
} | {"PATH": f"{DRIFTWIRE.parent}:{os.environ['PATH']}", "TERM": "xterm"}


def bash(script, folder=None, **variables):
    """Returns what it prints. A status of 2 is driftwire's word for drift, and no failure."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 2), f"{script}\n{done.stderr}"
    assert not re.search(r"^(error|bash):", done.stderr, re.M), f"{script}\n{done.stderr}"
    return done.stdout


@cache
def help_of(command):
    return bash(f"{command} --help")


def subcommands(command):
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", help_of(command), re.M)
    names = re.findall(r"^  (\S+)", listed[1], re.M) if listed else []
    return [name for name in names if name != "help"]


def commands(command="driftwire"):
    """`driftwire`, `driftwire findings`, `driftwire findings list` and all the rest."""
    return [command, *(it for name in subcommands(command) for it in commands(f"{command} {name}"))]


def flags(command):
    return set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", help_of(command), re.M))


def examples(command):
    listed = re.search(r"^Examples?:\n((?:  .*\n)+)", help_of(command), re.M)
    return [line.strip() for line in listed[1].splitlines()] if listed else []


def unknown_words(line):
    """The commands and flags that a line gives to driftwire, and that it does not have."""
    unknown = []
    for call in re.findall(r"(?:^|[ (])driftwire ([^|>)#;&]*)", re.sub(r"'[^']*'", "", line)):
        command, words = "driftwire", call.split()
        while words and subcommands(command) and words[0][0].islower():
            if (name := words.pop(0)) not in subcommands(command):
                return [name]
            command += f" {name}"
        unknown += [it for it in re.findall(r"--[a-z-]+", call) if it not in flags(command)]
    return unknown
