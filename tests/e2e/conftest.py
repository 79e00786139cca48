import os

import pytest
from stack import reset_emulator
from trail import Trail


@pytest.fixture(scope="module")
def trail():
    """Empties the emulator for each test file, and starts the proxy that records calls."""
    reset_emulator()
    with Trail(int(os.environ["MOTO_PORT"])) as trail:
        yield trail
