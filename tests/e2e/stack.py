"""Real Terraform, or OpenTofu, on a copy of a module."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import boto3

ROOT = Path(__file__).resolve().parents[2]


def client(service, endpoint=None):
    return boto3.client(service, endpoint_url=endpoint or os.environ["AWS_ENDPOINT_URL"])


def driftwire(*arguments, status=0):
    done = subprocess.run([os.environ["DRIFTWIRE"], *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


class Stack:
    def __init__(self, module, folder, *, trail=None, state=None, variables=None, tool="terraform"):
        """`state` is the bucket and key of an S3 backend."""
        self.folder, self.tool = folder, tool
        self.environment = os.environ | ({"AWS_ENDPOINT_URL_EC2": trail.url} if trail else {})
        shutil.copytree(ROOT / module, folder, ignore=shutil.ignore_patterns("*.tfstate", ".*"))
        (folder / "terraform.tfvars.json").write_text(json.dumps(variables or {}))
        if state:
            bucket, key = state
            s3 = {"bucket": bucket, "key": key, "use_path_style": True, "use_lockfile": True}
            (folder / "backend.tf.json").write_text(
                json.dumps({"terraform": {"backend": {"s3": s3}}})
            )
        self.run("init")

    def run(self, *arguments):
        done = subprocess.run(
            [self.tool, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, *flags):
        self.run("apply", "-auto-approve", "-input=false", "-parallelism=40", *flags)

    def outputs(self):
        return {name: it["value"] for name, it in json.loads(self.run("output", "-json")).items()}

    def resources(self):
        """Each resource's attributes, by address."""

        def walk(module):
            yield from module.get("resources", [])
            for child in module.get("child_modules", []):
                yield from walk(child)

        root = json.loads(self.run("show", "-json"))["values"]["root_module"]
        return {resource["address"]: resource["values"] for resource in walk(root)}

    def plan(self):
        """What the next plan would change, by address."""
        self.run("plan", "-input=false", "-parallelism=40", "-out=next.tfplan")
        changes = json.loads(self.run("show", "-json", "next.tfplan")).get("resource_changes", [])
        return {
            it["address"]: it["change"] for it in changes if it["change"]["actions"] != ["no-op"]
        }


def plan_notices(plan, finding):
    """Whether a real plan proposes anything about a finding's fact."""
    address, attribute = finding["address"], finding["attribute"] or ""
    owners = [
        change
        for other, change in plan.items()
        if "_exclusive." in other
        and change["before"]["security_group_id"] == finding["resource_id"]
    ]
    if owners or address not in plan:
        return bool(owners)
    change = plan[address]
    if change["actions"] != ["update"] or ("_rule." in address and "." not in attribute):
        return True
    if (finding["part_id"] or "").startswith("vol-"):
        names = ["volume_tags", "root_block_device", "ebs_block_device"]
    elif attribute.startswith("tags."):
        names = ["tags", "tags_all", "value"]
    else:
        names = [attribute.split(".")[0]]
    return any(
        (change["before"].get(it) or None) != (change["after"].get(it) or None) for it in names
    )
