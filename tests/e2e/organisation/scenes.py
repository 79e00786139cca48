"""Edits that make the function read the live cloud, or change it."""

import json

import edits
from stack import client


def open_a_port_unexempted(deployment, estate, group):
    edits.opened(estate.ec2, group)
    (record,) = estate.trail.take()
    arn = f"arn:aws:iam::{estate.account}:user/intern"
    # Change the record in place, so that the event history has the same actor.
    record["userIdentity"] = {"type": "IAMUser", "arn": arn, "userName": "intern"}
    deployment.deliver([record])


def tie_tags(deployment, estate, key):
    """Within one second, a route table gets a tag and loses it, and a role does the reverse."""
    table, role = estate.declared("aws_route_table"), estate.declared("aws_iam_role")
    edits.tag(key, "x")(estate.ec2, table)
    edits.untag(key)(estate.ec2, table)
    iam = estate.by_hand("iam")
    iam.untag_role(RoleName=role["name"], TagKeys=[key])
    iam.tag_role(RoleName=role["name"], Tags=[{"Key": key, "Value": "x"}])
    records = estate.trail.take()
    for record in records:
        record["eventTime"] = records[0]["eventTime"]
        if record["eventSource"] == "iam.amazonaws.com":
            record["awsRegion"] = "us-east-1"
    # Send straight to the queue, since the member account has no forwarder in IAM's region.
    for record in records:
        client("sqs").send_message(
            QueueUrl=deployment.outputs["event_queue_url"],
            MessageBody=json.dumps({"detail": record}),
        )
    assert deployment.poll() == 0
