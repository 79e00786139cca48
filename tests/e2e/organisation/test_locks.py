"""Pauses a real apply after its API call and before it writes state, with each kind of lock."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest


@contextmanager
def apply_in_progress(stack, trail, gate):
    """Yields the record of the apply's one call, backdated beyond the settle time."""
    with ThreadPoolExecutor() as pool:
        try:
            with trail.ago(minutes=20):
                applying = pool.submit(
                    stack.apply, f"-var=gate={gate}", "-target=terraform_data.wait"
                )
                while not (trail.records or applying.done()):
                    time.sleep(0.1)
            (record,) = trail.take()
            yield record
        finally:
            gate.touch()
            applying.result()


@contextmanager
def tflock_lifted(estate):
    s3, lock = estate.client("s3"), {"Bucket": estate.bucket}
    lock["Key"] = estate.key("network") + ".tflock"
    body = s3.get_object(**lock)["Body"].read()
    s3.delete_object(**lock)
    yield
    s3.put_object(**lock, Body=body)


@contextmanager
def dynamodb_lock_lifted(estate):
    dynamodb, table = estate.client("dynamodb"), {"TableName": estate.lock_table}
    key = {"LockID": {"S": f"{estate.bucket}/{estate.key('network')}"}}
    item = dynamodb.delete_item(**table, Key=key, ReturnValues="ALL_OLD")["Attributes"]
    yield
    dynamodb.put_item(**table, Item=item)


@pytest.mark.parametrize(
    ("place", "lock_lifted"), [("hub", tflock_lifted), ("member", dynamodb_lock_lifted)]
)
def test_an_apply_in_progress_holds_terraforms_call_back(
    world, deployment, trail, tmp_path, place, lock_lifted
):
    estate = getattr(world, place)
    with apply_in_progress(estate.network, trail, tmp_path / "gate") as call:
        assert call["eventName"] == "AuthorizeSecurityGroupIngress"
        # Tick first: in a real deployment, earlier ticks would already have seen the lock.
        deployment.tick()
        deployment.deliver([call])
        deployment.tick()
        assert deployment.alerts() == []

        # Without the lock, the same call raises an alert.
        with lock_lifted(estate):
            deployment.tick()
        (alert,) = deployment.alerts()
        assert (alert["kind"], alert["state"]) == ("unconfirmed", estate.location("network"))

    deployment.tick()
    (end,) = deployment.alerts()
    assert (end["id"], end["resolution"]) == (alert["id"], "a state has confirmed it")
