"""Rebuilds tests/integration/plans: real plans of one small stack, after edits by hand."""

import gzip
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from cloud import empty_account
from hcl import PREAMBLE, block, encoded, ignore, resource
from store import lines, state
from terraform import FLAGS, Terraform, attributes

FOLDER = Path(__file__).parents[1] / "integration/plans"
SECRET = "CANARY-7f3a91"
WORLD = [{"IpProtocol": "tcp", "FromPort": 8080, "ToPort": 8080}]
WORLD[0]["IpRanges"] = [{"CidrIp": "0.0.0.0/0"}]
SEPARATE = ["separate", "exclusive", "imported", "duplicate"]
INLINE = ["inline", "adopted", "ignored", "replaced", "destroyed"]


def group(name, *more):
    return resource("aws_security_group", f'name = "{name}"', *more, label=name)


def inline(port, cidr='"10.0.0.0/8"'):
    ports = [f"from_port = {port}", f"to_port = {port}"]
    return block("ingress", *ports, 'protocol = "tcp"', f"cidr_blocks = [{cidr}]")


def rule(name, owner, port, cidr="10.0.0.0/8"):
    return resource(
        "aws_vpc_security_group_ingress_rule",
        f"security_group_id = aws_security_group.{owner}.id",
        f'ip_protocol = "tcp"\nfrom_port = {port}\nto_port = {port}\ncidr_ipv4 = "{cidr}"',
        label=name,
    )


def logs(name, days, *more):
    settings = [f'name = "{name}"', f"retention_in_days = {days}"]
    return resource("aws_cloudwatch_log_group", *settings, *more, label=name)


def parameter(name):
    settings = [f'name = "{name}"', 'type = "SecureString"', f'value = "{SECRET}"']
    return resource("aws_ssm_parameter", *settings, label=name)


def code(stray=None):
    """The stack. Given the id of the rule to import, it is the code of the pull request."""
    later = stray is not None
    opened = inline(8080, '"0.0.0.0/0"')
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "123456789012"}}
    allow = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
    trust, allow = (encoded({"Version": "2012-10-17", "Statement": [it]}) for it in (trust, allow))
    parts = [
        block('variable "office"', 'default = "198.51.100.0/24"', "sensitive = true"),
        group("inline", inline(22)),
        group("adopted", inline(22), later and opened),
        group("ignored", inline(22), ignore("ingress")),
        group("replaced", inline(22), f'description = "{"new" if later else "old"}"'),
        group("sensitive", inline(22, "var.office")),
        *(group(name) + rule(name, name, 22) for name in SEPARATE),
        rule("edited", "separate", 5432),
        rule("revoked", "separate", 6379),
        resource(
            "aws_vpc_security_group_rules_exclusive",
            "security_group_id = aws_security_group.exclusive.id",
            "ingress_rule_ids = [aws_vpc_security_group_ingress_rule.exclusive.id]",
            "egress_rule_ids = []",
            label="exclusive",
        ),
        logs("reverted", 7),
        logs("adopted", 30 if later else 7),
        logs("overwritten", 90 if later else 7),
        logs("ignored", 7, ignore("retention_in_days")),
        logs("deleted", 7),
        logs("unknown", 7, f"tags = {{ Build = {'terraform_data.build.id' if later else 1} }}"),
        logs("leak", 7),
        parameter("changed"),
        parameter("rewritten"),
        resource("aws_iam_role", 'name = "app"', f"assume_role_policy = {trust}", label="app"),
        *(
            resource("aws_iam_policy", f'name = "{name}"', f"policy = {allow}", label=name)
            for name in ["declared", "stray"]
        ),
        resource(
            "aws_iam_role_policy_attachment",
            "role = aws_iam_role.app.name",
            "policy_arn = aws_iam_policy.declared.arn",
            label="app",
        ),
    ]
    parts += (
        [
            resource("terraform_data", label="build"),
            rule("opened", "imported", 8080, "0.0.0.0/0"),
            block("import", "to = aws_vpc_security_group_ingress_rule.opened", f'id = "{stray}"'),
            rule("again", "duplicate", 8080, "0.0.0.0/0"),
        ]
        if later
        else [
            group("destroyed", inline(22)),
            rule("dropped", "separate", 3306),
            logs("dropped", 7),
        ]
    )
    return "".join(parts)


def edit(aws, before):
    """Makes the edits, and returns the id of the rule to import."""
    groups = {it["name"]: it["id"] for at, it in before.items() if "_security_group." in at}
    rules = {at.split(".")[1]: it["id"] for at, it in before.items() if "_ingress_rule." in at}
    opened = {
        name: aws.ec2.authorize_security_group_ingress(GroupId=groups[name], IpPermissions=WORLD)
        for name in INLINE + SEPARATE
    }
    office = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22}
    office["IpRanges"] = [{"CidrIp": "198.51.100.0/24"}]
    aws.ec2.revoke_security_group_ingress(GroupId=groups["sensitive"], IpPermissions=[office])
    wide = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "CidrIpv4": "0.0.0.0/0"}
    aws.ec2.modify_security_group_rules(
        GroupId=groups["separate"],
        SecurityGroupRules=[{"SecurityGroupRuleId": rules["edited"], "SecurityGroupRule": wide}],
    )
    for name in ["revoked", "dropped"]:
        aws.ec2.revoke_security_group_ingress(
            GroupId=groups["separate"], SecurityGroupRuleIds=[rules[name]]
        )
    for name in ["reverted", "adopted", "overwritten", "ignored"]:
        aws.logs.put_retention_policy(logGroupName=name, retentionInDays=30)
    for name in ["deleted", "dropped"]:
        aws.logs.delete_log_group(logGroupName=name)
    for name, tags in {"unknown": {"Build": "2"}, "leak": {"Note": f"use {SECRET}"}}.items():
        arn = before[f"aws_cloudwatch_log_group.{name}"]["arn"]
        aws.logs.tag_resource(resourceArn=arn, tags=tags)
    aws.ssm.put_parameter(Name="changed", Value=f"{SECRET}-2", Type="SecureString", Overwrite=True)
    aws.pretend(aws.ssm.put_parameter, Name="rewritten", Value=SECRET, Overwrite=True)
    aws.iam.attach_role_policy(RoleName="app", PolicyArn=before["aws_iam_policy.stray"]["arn"])
    aws.iam.detach_role_policy(RoleName="app", PolicyArn=before["aws_iam_policy.declared"]["arn"])
    return opened["imported"]["SecurityGroupRules"][0]["SecurityGroupRuleId"]


def save(name, tool, folder, environment, *flags):
    """Keeps a plan's JSON, and the tool's own summary of it."""

    def run(*arguments):
        done = subprocess.run([tool, *arguments], cwd=folder, env=environment, capture_output=True)
        print(done.stderr.decode(), end="")
        return done.stdout

    said = run("plan", "-out=next.tfplan", *FLAGS, *flags).decode().splitlines()
    plan = run("show", "-json", "next.tfplan")
    (FOLDER / f"{name}.json.gz").write_bytes(gzip.compress(plan, mtime=0))
    return {name: next((it for it in said if it.startswith("Plan: ")), None)}


def stack():
    with empty_account() as aws, tempfile.TemporaryDirectory() as scratch:
        folder, environment = Path(scratch), aws.environment()
        terraform = Terraform(folder, environment, code())
        terraform.apply()
        before = terraform.state()
        (FOLDER / "before.tfstate").write_text(state(before))
        (FOLDER / "before/main.tf").write_text((folder / "main.tf").read_text())
        aws.trail.take()
        stray = edit(aws, attributes(before))
        (FOLDER / "events.jsonl").write_text(lines(aws.trail.take()))
        # A plan tells its time in whole seconds.
        time.sleep(2)

        said = save("refresh-only", "terraform", folder, environment, "-refresh-only")
        terraform.run("apply", *FLAGS, "-state-out=refreshed.tfstate", "next.tfplan")
        refreshed = json.loads((folder / "refreshed.tfstate").read_text())
        (FOLDER / "refreshed.tfstate").write_text(state(refreshed))
        (folder / "terraform.tfstate").write_text(json.dumps(before))
        said |= save("unrefreshed", "terraform", folder, environment, "-refresh=false")
        target = "-target=aws_security_group.inline"
        said |= save("targeted", "terraform", folder, environment, target)

        terraform = Terraform(folder, environment, code(stray))
        (FOLDER / "after/main.tf").write_text((folder / "main.tf").read_text())
        said |= save("full", "terraform", folder, environment)
        (folder / "terraform.tfstate").write_text(json.dumps(refreshed))
        said |= save("absorbed", "terraform", folder, environment)

        (folder / "terraform.tfstate").write_text(json.dumps(before))
        mirrored = PREAMBLE.replace('"hashicorp/aws"', '"registry.terraform.io/hashicorp/aws"')
        (folder / "main.tf").write_text(mirrored + code(stray))
        subprocess.run(["tofu", "init"], cwd=folder, env=environment, capture_output=True)
        said |= save("tofu-full", "tofu", folder, environment)
        return said | save("tofu-targeted", "tofu", folder, environment, target)


def actions(tool):
    """Each action that the tool can plan, on resources that need no provider."""

    def data(name, *more):
        return resource("terraform_data", *more, label=name)

    first = block("lifecycle", "create_before_destroy = true")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def shared(value):
            return "".join(
                [
                    data("updated", f"input = {value}"),
                    data("replaced", f"triggers_replace = {value}"),
                    data("first", f"triggers_replace = {value}", first),
                    *map(data, ["tainted", "deposed"]),
                ]
            )

        (folder / "main.tf").write_text(shared(1) + "".join(map(data, ["gone", "kept", "old"])))
        for command in ["init", "apply -auto-approve", "taint terraform_data.tainted"]:
            subprocess.run([tool, *command.split()], cwd=folder, check=True, capture_output=True)
        whole = json.loads((folder / "terraform.tfstate").read_text())
        twins = next(it for it in whole["resources"] if it["name"] == "deposed")["instances"]
        twins.append(twins[0] | {"deposed": "0badcafe"})
        (folder / "terraform.tfstate").write_text(json.dumps(whole))

        later = shared(2) + "".join(map(data, ["new", "moved", "imported"]))
        later += block("moved", "from = terraform_data.old", "to = terraform_data.moved")
        later += block("import", "to = terraform_data.imported", 'id = "imported"')
        kept = block("lifecycle", "destroy = false")
        later += block("removed", "from = terraform_data.kept", kept)
        read = ['backend = "local"', "depends_on = [terraform_data.new]"]
        later += block('data "terraform_remote_state" "read"', *read)
        (folder / "main.tf").write_text(later)
        said = save(f"{tool}-actions", tool, folder, os.environ)

        never = ["condition = terraform_data.updated.input == 0", 'error_message = "No."']
        failing = data("failing", block("lifecycle", block("precondition", *never)))
        (folder / "main.tf").write_text(later + failing)
        return said | save(f"{tool}-errored", tool, folder, os.environ)


if __name__ == "__main__":
    for name in ["before", "after"]:
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
    summaries = actions("terraform") | actions("tofu") | stack()
    (FOLDER / "summaries.json").write_text(json.dumps(summaries, indent=2) + "\n")
