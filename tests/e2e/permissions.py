"""IAM for the emulator, which enforces none: what a call needs, and whether a policy grants it.

An unknown call or condition raises an error, so that it cannot pass unchecked.
"""

import re
from dataclasses import dataclass, field

from stack import client


@dataclass(frozen=True)
class Need:
    action: str
    resource: str
    context: dict = field(default_factory=dict, hash=False)


def needs(passage):
    """What IAM would check for a call that passed the gateway."""
    name, given = passage.name, passage.parameters

    def arn(resource):
        scope = f"{passage.request.signed_for}:{passage.request.region}:{passage.account}"
        return f"arn:aws:{scope}:{resource}"

    def named(kind, target):
        return target if target.startswith("arn:") else arn(f"{kind}/{target.lstrip('/')}")

    match name:
        case "s3:ListObjectsV2":
            prefix = {"s3:prefix": given["Prefix"]} if given.get("Prefix") else {}
            return [Need("s3:ListBucket", f"arn:aws:s3:::{given['Bucket']}", prefix)]
        case "s3:GetObject":
            resources = [f"arn:aws:s3:::{given['Bucket']}/{given['Key']}"]
        case "dynamodb:BatchWriteItem":
            resources = [named("table", table) for table in given["RequestItems"]]
        case "dynamodb:GetItem" | "dynamodb:PutItem" | "dynamodb:Query" | "dynamodb:Scan":
            index = f"/index/{given['IndexName']}" if "IndexName" in given else ""
            resources = [named("table", given["TableName"]) + index]
        case "sqs:SendMessage":
            account, queue = given["QueueUrl"].split("/")[-2:]
            resources = [f"arn:aws:sqs:{passage.request.region}:{account}:{queue}"]
        case "sns:Publish":
            resources = [given["TopicArn"]]
        case "events:PutEvents":
            resources = [named("event-bus", it["EventBusName"]) for it in given["Entries"]]
        case "ssm:GetParameter":
            resources = [named("parameter", given["Name"])]
        case "secretsmanager:GetSecretValue":
            resources = [given["SecretId"]]
        case "kms:Decrypt":
            # The emulator's ciphertext begins with the id of its key.
            resources = [named("key", given["CiphertextBlob"][:36].decode())]
        case "sts:AssumeRole":
            return [Need(name, given["RoleArn"], {"sts:RoleSessionName": given["RoleSessionName"]})]
        case "ec2:RevokeSecurityGroupIngress":
            resources = [named("security-group", given["GroupId"])]
        case (
            "iam:GetRole"
            | "iam:GetRolePolicy"
            | "iam:ListRolePolicies"
            | "iam:ListAttachedRolePolicies"
        ):
            resources = [f"arn:aws:iam::{passage.account}:role/{given['RoleName']}"]
        case (
            "cloudtrail:LookupEvents"
            | "ec2:DescribeRouteTables"
            | "ec2:DescribeSecurityGroupRules"
            | "ec2:DescribeSecurityGroups"
        ):
            return [Need(name, "*", {"aws:RequestedRegion": passage.request.region})]
        case _:
            raise LookupError(f"nothing is known of what {name} needs")
    return [Need(name, resource) for resource in resources]


def listed(value):
    return value if isinstance(value, list) else [value]


def like(patterns, text):
    def regex(pattern):
        return re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")

    return any(re.fullmatch(regex(pattern), text) for pattern in listed(patterns))


def equals(values, text):
    return text in listed(values)


OPERATORS = {"StringLike": like, "ArnLike": like, "ArnEquals": like, "StringEquals": equals}


def holds(statement, context):
    assert statement["Effect"] == "Allow", statement
    return all(
        key in context and OPERATORS[operator](values, context[key])
        for operator, tests in statement.get("Condition", {}).items()
        for key, values in tests.items()
    )


def grants(statement, need):
    return (
        need.action in listed(statement["Action"])
        and like(statement["Resource"], need.resource)
        and holds(statement, need.context)
    )


class Role:
    """A role as it is in the emulator."""

    def __init__(self, arn):
        self.arn, self.account = arn, arn.split(":")[4]
        iam, role = client("iam", account=self.account), {"RoleName": arn.rsplit("/", 1)[1]}
        self.trust = iam.get_role(**role)["Role"]["AssumeRolePolicyDocument"]["Statement"]
        self.statements = [
            statement
            for name in iam.list_role_policies(**role)["PolicyNames"]
            for statement in listed(
                iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"]["Statement"]
            )
        ]
        for attached in iam.list_attached_role_policies(**role)["AttachedPolicies"]:
            version = iam.get_policy_version(PolicyArn=attached["PolicyArn"], VersionId="v1")
            self.statements += version["PolicyVersion"]["Document"]["Statement"]

    def allows(self, need):
        return any(grants(statement, need) for statement in self.statements)

    def trusts(self, caller, need):
        names = {caller.arn, caller.account, f"arn:aws:iam::{caller.account}:root"}
        context = need.context | {"aws:PrincipalArn": caller.arn}
        return any(
            need.action in listed(it["Action"])
            and names & set(listed(it["Principal"].get("AWS", [])))
            and holds(it, context)
            for it in self.trust
        )

    def unused(self, needs):
        """Returns the granted pairs of action and resource that no call needed."""
        return {
            (action, resource)
            for statement in self.statements
            for action in listed(statement["Action"])
            for resource in listed(statement["Resource"])
            if not any(
                grants(statement | {"Action": action, "Resource": resource}, need) for need in needs
            )
        }


def needs_by_role(own_role, passages):
    found = {}
    for passage in passages:
        found.setdefault(passage.role or own_role, set()).update(needs(passage))
    return found


def denied(own_role, passages):
    """The calls that IAM would have refused, each with the role that made it."""
    refused = []
    for arn, wanted in needs_by_role(own_role, passages).items():
        role = Role(arn)
        for need in wanted:
            is_trusted = need.action != "sts:AssumeRole" or Role(need.resource).trusts(role, need)
            if not (role.allows(need) and is_trusted):
                refused.append((arn, need))
    return refused
