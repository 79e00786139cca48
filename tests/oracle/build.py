"""One suite's run: apply, edit, plan, repair."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from case import Resources
from clock import Clock
from cloud import empty_account
from judge import Judge
from live import agreement
from terraform import Terraform, attributes


@dataclass
class Built:
    files: dict[str, bytes]
    before: dict
    applied: list
    noise: dict
    cases: list = field(default_factory=list)
    repair: list = field(default_factory=list)
    after: dict | None = None
    grades: list = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def build(suite, *, repair, live=False):
    with empty_account() as aws, tempfile.TemporaryDirectory() as folder:
        with aws.unrecorded():
            suite.setup(aws)
        hcl = suite.shared + "".join(case.hcl for case in suite.cases)
        terraform, clock = Terraform(Path(folder), aws.environment(), hcl, suite.files), Clock()
        noise = terraform.settle()
        built = Built(
            files=suite.files | {"main.tf": Path(folder, "main.tf").read_bytes()},
            before=terraform.state(),
            applied=clock.run(aws.trail.take()),
            noise={address: list(change.paths) for address, change in noise.changes.items()},
        )
        built.problems += [
            f"every plan would {'/'.join(change.actions)} {address}: {change.paths}"
            for address, change in noise.changes.items()
            if change.actions != ["update"]
        ]

        before = attributes(built.before)
        edits = [(case, *edit(aws, case, before, built.problems)) for case in suite.cases]
        judge = Judge(before, noise, terraform.plan())
        built.cases = [
            {"name": case.name, "events": clock.by_hand(events)}
            | judge.line(case, findings)
            | {"repaired": False}
            for case, events, findings in edits
        ]
        built.problems += judge.problems + [
            f"an edit reached {address}, which no case owns: {change.paths}"
            for address, change in judge.changes.items()
            if not any(case.owns(address) for case in suite.cases)
        ]

        if live:
            built.grades = list(agreement(terraform, suite, built.cases))
        if repair and not built.problems:
            unfinished = set(judge.changes) - terraform.apply_plan(must_succeed=False)
            built.repair, built.after = clock.run(aws.trail.take()), terraform.state()
            left = unfinished.union(terraform.plan().without(noise))
            for case, line in zip(suite.cases, built.cases, strict=True):
                line["repaired"] = not case.unchecked and not any(map(case.owns, left))
        return built


def edit(aws, case, before, problems):
    """Makes a case's edit, and returns its records and its findings."""
    aws.pretended = False
    try:
        findings = case.edit(aws, Resources(case, before))
    except (BotoCoreError, ClientError) as error:
        problems.append(f"{case.name}: {str(error)[:300]}")
        findings = []
    events = aws.trail.take()
    if not events:
        problems.append(f"{case.name}: it made no call that CloudTrail would log")
    if aws.pretended and not case.unchecked:
        problems.append(f"{case.name}: it pretends a call, so it must say why it is unchecked")
    return events, findings
