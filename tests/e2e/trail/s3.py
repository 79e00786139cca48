"""CloudTrail's format for S3: the bucket, host, query, some headers and body in one object."""

import json

from .camel import lowered
from .markup import as_json

NAMES = {
    ("s3", "PutBucketLifecycleConfiguration"): "PutBucketLifecycle",
    ("s3", "PutBucketNotificationConfiguration"): "PutBucketNotification",
    ("s3", "PutPublicAccessBlock"): "PutBucketPublicAccessBlock",
    ("s3", "DeletePublicAccessBlock"): "DeleteBucketPublicAccessBlock",
    ("s3control", "PutPublicAccessBlock"): "PutAccountPublicAccessBlock",
    ("s3control", "DeletePublicAccessBlock"): "DeleteAccountPublicAccessBlock",
}


def name(call):
    return NAMES.get((call.service, call.name), call.name)


def request(call):
    sent = call.request
    if bucket := call.path_values.get("Bucket"):
        spelled = {"bucketName": bucket, "Host": f"{bucket}.s3.us-east-1.amazonaws.com"}
    else:
        spelled = {lowered(key): value for key, value in call.path_values.items()}
        spelled["Host"] = f"{sent.header('x-amz-account-id')}.s3-control.us-east-1.amazonaws.com"
    for key, values in sent.values.lists():
        if key != "x-id":
            spelled[key] = values if len(values) > 1 else values[0]

    headers = {key.lower(): value for key, value in sent.headers.items()}
    spelled |= {
        key: headers[key] for key in ("x-amz-acl", "x-amz-object-ownership") & headers.keys()
    }
    if grants := {key: it for key, it in headers.items() if key.startswith("x-amz-grant-")}:
        spelled["accessControlList"] = grants

    if call.name == "PutBucketPolicy":
        spelled["bucketPolicy"] = json.loads(sent.body)
    elif sent.body:
        spelled |= as_json(sent.body)
    return spelled


def response(_call, _reply):
    return None
