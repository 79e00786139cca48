"""Runs the CLI on the shared cases that it covers, and on all the shared CloudTrail records."""

import re
import subprocess
import sys
from pathlib import Path

COVERED = ("sg-", "instance-", "vpc-")


def check_cases(binary: Path, cases: Path) -> None:
    names = sorted(path.name for path in cases.iterdir() if path.name.startswith(COVERED))
    if not names:
        sys.exit(f"{cases} has no cases")
    for flags in ([], ["--no-source"]):
        subprocess.run([sys.executable, cases / "check", binary, *flags, *names], check=True)


def check_records(binary: Path, records: Path, states: Path) -> None:
    """Each file holds one record, and each must come out with one outcome."""
    files = sorted(str(path) for path in records.rglob("*.json"))
    command: list[str | Path] = [binary, "replay", "--explain", "--state", states, records]
    done = subprocess.run(command, capture_output=True, text=True)
    explained = sorted(re.findall(r"^(\S+\.json):\d+: ", done.stderr, re.MULTILINE))
    summary = done.stdout.splitlines()[-1:]
    print(*summary)
    counted = summary and summary[0].startswith(f"{len(files)} records ")
    if done.returncode not in (0, 2) or not files or explained != files or not counted:
        sys.exit(f"not all of the {len(files)} records in {records} came through:\n{done.stderr}")


def main(binary: Path, shared: Path) -> None:
    check_cases(binary, shared / "cases")
    check_records(binary, shared / "cloudtrail/records", Path(__file__).parent.parent / "demo")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
