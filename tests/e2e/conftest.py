import os

import pytest
from trail import Trail


@pytest.fixture(scope="module")
def trail():
    with Trail(int(os.environ["MOTO_PORT"])) as trail:
        yield trail
