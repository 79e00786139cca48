"""Checks on the shared cases and CloudTrail records, which are not part of the repository."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ["SHARED"])
    assert (folder / "cases").is_dir(), f"{folder} does not hold the shared material"
    return folder


@pytest.fixture(scope="session")
def binary():
    return os.environ["DRIFTWIRE"]


@pytest.fixture(scope="session")
def rows(binary):
    """The source and the name of each call that has a row in the catalogue."""
    listed = subprocess.check_output([binary, "coverage", "--format=json"], text=True)
    calls = map(json.loads, listed.splitlines())
    return {(it["source"], it["event"]) for it in calls if it["by"] == "event"}
