"""The examples, applied to the emulator by OpenTofu."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen
from zipfile import ZipFile

import boto3
import pytest

ROOT = Path(__file__).parents[2]
HUB, MEMBER = "123456789012", "222222222222"
EXAMPLES = {
    "one-account": {},
    "organization": {"organization_id": "o-a1b2c3d4e5", "production_account": MEMBER},
}


def apply(folder, example):
    """Returns each resource's attributes, by address."""
    shutil.copytree(ROOT / "infra", folder, ignore=shutil.ignore_patterns(".*"))
    folder = folder / "examples" / example
    with ZipFile(folder / "package.zip", "w") as package:
        package.writestr("bootstrap", "")
    variables = {"package": "package.zip", "state_bucket": "acme-state", **EXAMPLES[example]}
    (folder / "terraform.tfvars.json").write_text(json.dumps(variables))
    # The two share an account, and are applied side by side because the provider mostly waits.
    (folder / "override.tf.json").write_text(
        json.dumps({"module": {"driftwire": {"name": example}}})
    )

    # S3 Control puts the account before the host name, so the emulator serves as its proxy.
    environment = os.environ | {
        "AWS_ENDPOINT_URL_S3_CONTROL": "http://s3-control.test",
        **dict.fromkeys(["HTTP_PROXY", "http_proxy"], os.environ["AWS_ENDPOINT_URL"]),
    }
    for command in ("init", "apply -auto-approve -input=false -parallelism=40", "show -json"):
        output = subprocess.check_output(["tofu", *command.split()], cwd=folder, env=environment)
    modules = json.loads(output)["values"]["root_module"]["child_modules"]
    return {it["address"]: it["values"] for module in modules for it in module["resources"]}


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    urlopen(os.environ["AWS_ENDPOINT_URL"] + "/moto-api/reset", data=b"").close()
    folder = tmp_path_factory.mktemp("examples")
    with ThreadPoolExecutor() as pool:
        return dict(
            zip(EXAMPLES, pool.map(lambda it: apply(folder / it, it), EXAMPLES), strict=True)
        )


def test_one_account_gets_a_trail_that_is_logging(applied):
    trail = applied["one-account"]["module.driftwire.aws_cloudtrail.this[0]"]
    cloudtrail = boto3.client("cloudtrail", trail["home_region"])
    assert cloudtrail.get_trail_status(Name=trail["arn"])["IsLogging"]


def test_every_stream_but_the_hubs_own_is_forwarded_to_its_bus(applied):
    resources = applied["organization"]
    bus = resources["module.driftwire.aws_cloudwatch_event_bus.hub[0]"]["arn"]
    senders = [it for it in resources.values() if it.get("target_id") and it["arn"] == bus]
    streams = sorted((it["role_arn"].split(":")[4], it["region"]) for it in senders)
    assert streams == [(HUB, "us-east-1"), (MEMBER, "eu-west-1"), (MEMBER, "us-east-1")]


def test_the_hub_and_the_forwarder_agree_on_each_others_roles(applied):
    resources = applied["organization"]
    item = json.loads(resources["module.driftwire.aws_dynamodb_table_item.deployment"]["item"])
    accounts = json.loads(item["body"]["S"])["data"]["accounts"]
    read = resources["module.forward_production.aws_iam_role.read[0]"]
    assert {it["id"]: it["role"] for it in accounts} == {HUB: None, MEMBER: read["arn"]}

    (trust,) = json.loads(read["assume_role_policy"])["Statement"]
    function_role = resources["module.driftwire.aws_iam_role.this"]["arn"]
    assert trust["Condition"] == {"ArnEquals": {"aws:PrincipalArn": function_role}}


def test_the_dashboard_and_the_alarms_name_the_functions_metrics(applied):
    source = (ROOT / "src/ports/metrics.rs").read_text()
    published = set(re.findall(r"^    (\w+),$", source, re.MULTILINE))
    resources = applied["one-account"]
    dashboard = resources["module.driftwire.aws_cloudwatch_dashboard.this[0]"]
    widgets = json.loads(dashboard["dashboard_body"])["widgets"]
    lines = [line for it in widgets for line in it["properties"].get("metrics", [])]
    graphed = {name for namespace, name, *_ in lines if namespace == "driftwire"}
    # The example has no reader, whose graph is optional.
    of_reader = set(re.findall(r'"(Reads\w*)"', (ROOT / "infra/dashboard.tf").read_text()))
    assert graphed == published - of_reader and of_reader <= published

    alarmed = {it["metric_name"] for it in resources.values() if it.get("namespace") == "driftwire"}
    assert alarmed and alarmed <= published
