"""`--live` with the real provider, beside a real plan. The tests share one stack."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import boto3
import pytest
from gateway import Gateway
from stack import Stack, client
from trail.history import reply

TOOLS = Path(os.environ["DRIFTWIRE_TOOLS"])
PLUGINS = TOOLS / "terraform-tools/plugins/registry.terraform.io"
(PROVIDER,) = PLUGINS.glob("hashicorp/aws/*/*/terraform-provider-aws*")


@pytest.fixture(scope="module")
def stack(trail, tmp_path_factory):
    stack = Stack("tests/e2e/uncatalogued", tmp_path_factory.mktemp("provider") / "root")
    stack.apply()
    stack.state = stack.folder / "terraform.tfstate"
    stack.pool = stack.resources()["aws_cognito_user_pool.customers"]["id"]
    return stack


@pytest.fixture
def run(stack, trail, tmp_path):
    """Runs a command with `--live`, a ledger of the test's own, and the calls made so far."""

    def run(command="replay", *flags, records=None, state=None, source=True, **environment):
        records = trail.take() if records is None else records
        lines = "".join(json.dumps(it) + "\n" for it in records)
        inputs = ["--state", state or stack.state, *(["--source", stack.folder] if source else [])]
        inputs += ["--ledger", tmp_path / "ledger.db"]
        done = subprocess.run(
            [os.environ["DRIFTWIRE"], command, "--live", *inputs, "--format=json", *flags],
            input=lines,
            # On a busy machine, the provider may need longer than the default.
            env=os.environ | {"DRIFTWIRE_PROVIDER_TIMEOUT": "300"} | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode in (0, 2), done.stderr
        run.output, run.errors = done.stdout + done.stderr, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def brief(findings, *fields):
    fields = fields or ("kind", "attribute", "expected", "actual", "plan", "status")
    return [tuple(it.get(name) for name in fields) for it in findings]


def unresolved(findings):
    return [it for it in findings if it["status"] != "resolved"]


def set_runs(trail, name, runs):
    # CloudTrail's times are whole seconds, and calls within one have no order.
    time.sleep(1.05)
    client("glue", trail.url).update_workflow(Name=name, MaxConcurrentRuns=runs)


def test_a_scan_of_an_untouched_stack_finds_nothing_and_only_reads(stack, trail, run):
    with Gateway(trail) as gateway:
        assert run("scan", AWS_ENDPOINT_URL=gateway.url) == []
    names = {it.name for it in gateway.passages}
    assert {"glue:GetWorkflow", "iam:GetUser"} <= names
    assert [
        it for it in names if not it.split(":")[1].startswith(("Get", "Describe", "List"))
    ] == []
    assert not names & {"iam:GetInstanceProfile", "ssm:GetParameter"}
    assert "aws_iam_instance_profile.web: not read" in run.errors

    command = [os.environ["DRIFTWIRE"], "reader-policy", "--state", stack.state]
    (statement,) = json.loads(subprocess.check_output(command))["Statement"]
    assert names - set(statement["Action"]) == {"sts:GetCallerIdentity"}


@pytest.mark.parametrize("source", [True, False])
def test_a_change_has_its_values_until_it_is_undone(trail, run, source, tmp_path):
    set_runs(trail, "life", 4)
    (finding,) = unresolved(run(source=source))
    assert brief([finding]) == [("changed", "max_concurrent_runs", "1", "4", "reverts", "open")]
    assert (finding["replaces"], finding["event"]) == (False, "UpdateWorkflow")
    adopt = ["findings", "adopt", finding["id"], "--ledger", tmp_path / "ledger.db"]
    code = subprocess.check_output([os.environ["DRIFTWIRE"], *adopt], text=True)
    assert "max_concurrent_runs = 4" in code.splitlines()
    set_runs(trail, "life", 1)
    assert unresolved(run(source=source)) == []


def test_everyone_who_wrote_since_the_last_read_is_named(trail, run):
    set_runs(trail, "burst", 2)
    set_runs(trail, "burst", 3)
    records = trail.take()
    for record, name in zip(records, ["ann", "bob"], strict=True):
        record["userIdentity"] = {"type": "IAMUser", "arn": f"arn:aws:iam::1:user/{name}"}
    (finding,) = unresolved(run(records=records))
    people = [it["person"] for it in [*finding["other_actors"], finding["actor"]]]
    assert (finding["actual"], people) == ("3", ["ann", "bob"])


def test_a_write_that_changes_nothing_raises_nothing(trail, run):
    set_runs(trail, "quiet", 1)
    assert unresolved(run()) == []


def test_changes_are_rated_by_what_they_mean(stack, trail, run):
    client("cognito-idp", trail.url).update_user_pool(
        UserPoolId=stack.pool, DeletionProtection="INACTIVE"
    )
    statement = {"Effect": "Allow", "Principal": "*", "Action": "logs:*", "Resource": "*"}
    client("logs", trail.url).put_resource_policy(
        policyName="delivery", policyDocument=json.dumps({"Statement": [statement]})
    )
    assert sorted(brief(unresolved(run()), "attribute", "severity")) == [
        ("deletion_protection", "high"),
        ("policy_document", "critical"),
    ]


def test_it_says_when_the_apply_would_replace_the_resource(stack, trail, run):
    backup = client("backup", trail.url)
    backup.delete_backup_vault(BackupVaultName="main")
    time.sleep(1.05)
    key = "arn:aws:kms:us-east-1:123456789012:key/22222222-2222-2222-2222-222222222222"
    backup.create_backup_vault(BackupVaultName="main", EncryptionKeyArn=key)
    changed = [it for it in unresolved(run()) if it["kind"] == "changed"]
    assert brief(changed, "attribute", "actual", "replaces") == [("kms_key_arn", key, True)]
    assert stack.plan()["aws_backup_vault.main"]["actions"] == ["delete", "create"]


def test_an_undeclared_child_stands_until_it_is_cleaned_up(trail, run):
    iam = client("iam", trail.url)
    key = iam.create_access_key(UserName="ci")["AccessKey"]["AccessKeyId"]
    found = unresolved(run())
    assert brief(found, "address", "kind", "plan") == [("aws_iam_user.ci", "touched", "blind")]
    time.sleep(1.05)
    iam.delete_access_key(UserName="ci", AccessKeyId=key)
    assert unresolved(run()) == []


def test_a_secret_is_compared_and_never_shown_or_stored(stack, trail, run, tmp_path):
    client("cognito-idp", trail.url).update_identity_provider(
        UserPoolId=stack.pool,
        ProviderName="Google",
        ProviderDetails={"client_id": "web", "client_secret": "new-canary"},
    )
    assert brief(unresolved(run()), "attribute", "expected", "actual") == [
        ("provider_details.client_secret", "(sensitive)", "(sensitive)")
    ]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("ledger.db*"))
    assert "canary" not in run.output and b"canary" not in stored and b"client_secret" in stored


def test_an_unmanaged_resource_gets_blocks_that_import_it_unchanged(stack, trail, run):
    glue = boto3.client("glue", "eu-west-1", endpoint_url=trail.url)
    glue.create_workflow(Name="stray", Description="${by hand}")
    (finding,) = run()
    assert finding["kind"] == "unmanaged"
    pasted = stack.folder / "import.tf"
    pasted.write_text(finding["import"])
    plan = stack.plan()
    pasted.unlink()
    assert stack.imports() == ["aws_glue_workflow.stray"] and "aws_glue_workflow.stray" not in plan


class Sabotage(Gateway):
    """Lets `fault` answer each read of a workflow."""

    def __init__(self, trail, fault):
        super().__init__(trail)
        self.fault = fault

    def answer(self, request):
        return self.fault() if request.signed_for == "glue" else super().answer(request)


@pytest.fixture(scope="module")
def failing_call(stack, trail):
    set_runs(trail, "failing", 9)
    return trail.take()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("denied", "denied"), ("crash", "crashed"), ("hang", "did not answer"), ("old", "older")],
)
def test_a_provider_that_fails_leaves_the_finding_standing(
    stack, trail, run, tmp_path, failing_call, fault, reason
):
    launcher, pid = tmp_path / "terraform-provider-aws", tmp_path / "pid"
    launcher.write_text(f'#!/bin/sh\necho $$ > "{pid}"\nexec "{PROVIDER}"\n')
    launcher.chmod(0o755)

    def answer():
        if fault == "crash":
            os.kill(int(pid.read_text()), signal.SIGKILL)
        elif fault == "hang":
            time.sleep(25)
        return reply(400, {"__type": "AccessDeniedException", "message": "canary"})

    state = Path(shutil.copy2(stack.state, tmp_path))
    if fault == "old":
        newer = state.read_text().replace('"schema_version": 0', '"schema_version": 99')
        state.write_text(newer)
        shutil.copystat(stack.state, state)
    with Sabotage(trail, answer) as gateway:
        environment = {"AWS_ENDPOINT_URL": gateway.url}
        if fault == "hang":
            environment["DRIFTWIRE_PROVIDER_TIMEOUT"] = "20"
        flags = ["--provider", launcher if fault == "crash" else PROVIDER]
        (finding,) = run("replay", *flags, records=failing_call, state=state, **environment)
    assert (finding["kind"], finding["status"]) == ("touched", "open")
    assert reason in " ".join(finding["notes"]) and "canary" not in run.output
    # The next run tries again.
    assert brief(unresolved(run(records=[])), "kind", "actual") == [("changed", "9")]


def test_a_refresh_does_not_close_a_finding_and_the_apply_that_undoes_it_does(stack, trail, run):
    set_runs(trail, "adopted", 5)
    assert brief(unresolved(run()), "actual", "status") == [("5", "open")]
    stack.apply("-refresh-only", "-target=aws_glue_workflow.adopted")
    assert brief(unresolved(run()), "expected", "actual") == [("1", "5")]
    stack.apply("-target=aws_glue_workflow.adopted")
    assert unresolved(run()) == []
