import os
from urllib.request import urlopen

import pytest
from trail import Trail


@pytest.fixture(scope="module")
def trail():
    """An empty account for each file of tests, and its trail."""
    urlopen(os.environ["AWS_ENDPOINT_URL"] + "/moto-api/reset", data=b"").close()

    with Trail(int(os.environ["MOTO_PORT"])) as trail:
        yield trail
