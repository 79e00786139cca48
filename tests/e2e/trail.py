"""CloudTrail for the emulator, which has none: a proxy that records the EC2 calls passing through.

A record holds the caller's own parameters and user agent, respelled as CloudTrail spells them.
"""

import http.client
import re
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from servers import Handler, Server

ACCOUNT = "123456789012"
WRAPPED = {"ModifySecurityGroupRules", "ModifyInstanceMetadataOptions", "ModifyVolume"}
# The API's list parameter -> CloudTrail's name for the list, and for a bare element of it.
LISTS = {
    "ResourceId": ("resourcesSet", "resourceId"),
    "InstanceId": ("instancesSet", "instanceId"),
    "GroupId": ("groupSet", "groupId"),
    "SecurityGroupId": ("groupSet", "groupId"),
    "SecurityGroupRuleId": ("securityGroupRuleIds", "securityGroupRuleId"),
    "Tag": ("tagSet", None),
    "SecurityGroupRuleDescription": ("securityGroupRuleDescriptions", None),
}


def scalar(key, text):
    if text in ("true", "false"):
        return text == "true"
    return int(text) if key.endswith(("Port", "HopLimit")) else text


def nest(form):
    root = {}
    for path, text in form.items():
        *parents, leaf = path.split(".")
        node = root
        for step in parents:
            node = node.setdefault(step, {})
        node[leaf] = text if path.startswith("Tag") else scalar(leaf, text)
    return root


def is_list(node):
    return isinstance(node, dict) and all(key.isdigit() for key in node)


def classic(node):
    if not isinstance(node, dict):
        return node
    result = {}
    for key, value in node.items():
        name = key[0].lower() + key[1:]
        if is_list(value):
            name, bare = LISTS.get(key, (name, None))
            items = [{bare: item} if bare else classic(item) for item in value.values()]
            result[name] = {"items": items}
        else:
            result[name] = classic(value)
    return result


def wrapped(node):
    if is_list(node):
        items = [{**wrapped(item), "tag": int(number)} for number, item in node.items()]
        return items[0] if len(items) == 1 else items
    if isinstance(node, dict):
        return {key: wrapped(value) for key, value in node.items()}
    return node


def from_xml(element):
    def name(node):
        return re.sub(r"^\{.*\}", "", node.tag)

    if len(element) == 0:
        return scalar(name(element), element.text.strip()) if element.text else {}
    if all(name(child) == "item" for child in element):
        return {"items": [from_xml(child) for child in element]}
    return {re.sub("^return$", "_return", name(child)): from_xml(child) for child in element}


def identity(agent):
    role, session = ("deploy", "pipeline")
    if "Terraform/" not in agent:
        role, session = ("AWSReservedSSO_Admin_0123456789abcdef", "oncall@example.com")
    issuer = {"type": "Role", "arn": f"arn:aws:iam::{ACCOUNT}:role/{role}", "userName": role}
    return {
        "type": "AssumedRole",
        "arn": f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/{session}",
        "accountId": ACCOUNT,
        "sessionContext": {"sessionIssuer": issuer},
    }


def record(form, agent, status, reply):
    action = form.pop("Action")
    form.pop("Version", None)
    request, response = nest(form), from_xml(ElementTree.fromstring(reply))
    entry = {
        "eventVersion": "1.11",
        "userIdentity": identity(agent),
        "eventTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "eventSource": "ec2.amazonaws.com",
        "eventName": action,
        "awsRegion": "us-east-1",
        "userAgent": agent,
        "requestParameters": (
            {f"{action}Request": wrapped(request)} if action in WRAPPED else classic(request)
        ),
        "responseElements": response if status == 200 else None,
        "eventID": str(uuid.uuid4()),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": ACCOUNT,
        "eventCategory": "Management",
    }
    if status != 200:
        entry["errorCode"] = "Client." + response["Errors"]["Error"]["Code"]
    return entry


class Trail(Server):
    def __init__(self, emulator_port):
        super().__init__(Forward)
        self.emulator_port = emulator_port
        self.records = []

    def take(self):
        records, self.records = self.records, []
        return records


class Forward(Handler):
    def do_POST(self):
        body = self.body()
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.emulator_port)
        upstream.request("POST", self.path, body, dict(self.headers))
        response = upstream.getresponse()
        reply = response.read()
        upstream.close()
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        if not form["Action"].startswith(("Describe", "Get")):
            agent = self.headers["User-Agent"]
            self.server.records.append(record(form, agent, response.status, reply))
        self.reply(response.status, reply)
