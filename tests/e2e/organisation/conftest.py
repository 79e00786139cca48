import os

import permissions
import pytest
from stack import reset_emulator
from trail import Trail

from .sinks import Sinks
from .world import ROUTES, World


@pytest.fixture(scope="package")
def trail():
    reset_emulator()
    with Trail(int(os.environ["MOTO_PORT"])) as trail:
        yield trail


@pytest.fixture(scope="package")
def sinks(trail):
    with Sinks(ROUTES) as sinks:
        yield sinks


@pytest.fixture(scope="package")
def world(trail, sinks, tmp_path_factory):
    world = World(tmp_path_factory.mktemp("organisation"), trail, sinks)
    with world.deployment:
        yield world


@pytest.fixture
def hub(world):
    return world.hub


@pytest.fixture
def member(world):
    return world.member


@pytest.fixture(autouse=True)
def deployment(world, trail, sinks):
    """Empties the queues before a test, and fails the test if IAM would have denied a call."""
    deployment = world.deployment
    trail.take()
    trail.history.clear()
    assert deployment.poll() == 0
    deployment.alerts()
    deployment.ledger.rest_sinks()
    sinks.reset()
    with deployment.gateway.watch() as calls:
        yield deployment
    assert permissions.denied(deployment.outputs["role_arn"], calls) == []
