"""Builds the fields of a CloudTrail record that all services share."""

import uuid
from datetime import UTC, datetime

from . import camel, ec2, s3

ACCOUNT = "123456789012"
TIME = "%Y-%m-%dT%H:%M:%SZ"
READS = ("BatchGet", "Describe", "Get", "List", "Lookup", "Query", "Scan", "Search", "Validate")
DATA_EVENTS = {"DeleteObjects", "Invoke", "Publish", "PutItem", "PutLogEvents", "SendMessage"}
SPELLINGS = {"ec2": ec2, "s3": s3, "s3control": s3}


def is_logged(call):
    """Whether it is a management event that writes."""
    on_object = call.service == "s3" and "Key" in call.path_values
    return not (call.name.startswith(READS) or call.name in DATA_EVENTS or on_object)


def record(call, reply, account, age):
    spelling = SPELLINGS.get(call.service, camel)
    agent = call.request.header("User-Agent")
    failed = reply and reply.status >= 300
    entry = {
        "eventVersion": "1.11",
        "userIdentity": identity(agent, account),
        "eventTime": (datetime.now(UTC) - age).strftime(TIME),
        "eventSource": f"{call.request.signed_for}.amazonaws.com",
        "eventName": spelling.name(call),
        "awsRegion": call.request.region,
        "userAgent": f"[{agent}]" if spelling is s3 else agent,
        "requestParameters": spelling.request(call),
        "responseElements": spelling.response(call, reply) if reply and not failed else None,
        "eventID": str(uuid.uuid4()),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": account,
        "eventCategory": "Management",
    }
    if failed:
        entry["errorCode"] = "Client." * (spelling is ec2) + call.error(reply)
    if named := resource(call, account):
        entry["resources"] = [{"accountId": account, "type": named[0], "ARN": named[1]}]
    return entry


def identity(agent, account):
    role, session = ("deploy", "pipeline")
    if "Terraform/" not in agent:
        role, session = ("AWSReservedSSO_Admin_0123456789abcdef", "oncall@example.com")
    issuer = {"type": "Role", "arn": f"arn:aws:iam::{account}:role/{role}", "userName": role}
    return {
        "type": "AssumedRole",
        "arn": f"arn:aws:sts::{account}:assumed-role/{role}/{session}",
        "accountId": account,
        "sessionContext": {"sessionIssuer": issuer},
    }


def resource(call, account):
    """The type and ARN of what a call is about, for the few services that log them."""

    def arn(kind, name):
        prefix = f"arn:aws:{call.service}:{call.request.region}:{account}:{kind}/"
        return name if name.startswith("arn:") else prefix + name

    match call.service, call.path_values or call.parameters:
        case "s3", {"Bucket": bucket} if call.name != "CreateBucket":
            return "AWS::S3::Bucket", f"arn:aws:s3:::{bucket}"
        case "kms", {"KeyId": key} | {"TargetKeyId": key}:
            return "AWS::KMS::Key", arn("key", key)
        case "dynamodb", {"TableName": table} | {"ResourceArn": table}:
            return "AWS::DynamoDB::Table", arn("table", table)
    return None
