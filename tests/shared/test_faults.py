import subprocess
import sys

import pytest


@pytest.mark.parametrize("group", ["code", "states", "surroundings"])
def test_no_known_fault_is_back(shared, binary, group):
    subprocess.run([sys.executable, shared / "faults/check", binary, group], check=True)
