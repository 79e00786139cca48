"""Makes random edits against the emulator, and checks that each fact that then differs has one
finding, that no other has any, and that `reverts` is said exactly where a real plan proposes
something. Run it through `make oracle-random`."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from clock import Clock
from cloud import empty_account
from terraform import Terraform, attributes

from .sequence import Sequence
from .subjects import SHARED

# The emulator slows down as an account fills.
BATCH = 250


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--sequences", type=int, default=500)
    parser.add_argument("--only", type=int, nargs="+", metavar="NUMBER", help="run just these")
    options = parser.parse_args()
    numbers = options.only or range(options.sequences)
    if not numbers:
        parser.error("there must be a sequence to run")

    print(f"seed {options.seed}")
    counts = Counter()
    for start in range(0, len(numbers), BATCH):
        batch = [Sequence(options.seed, number) for number in numbers[start : start + BATCH]]
        counts.update(run(batch, options.seed))
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    sys.exit(1 if counts["disagreements"] else 0)


def run(sequences, seed):
    folder = Path(tempfile.mkdtemp(prefix="oracle-"))
    records, plan = edit(sequences, folder)
    command, findings = replay(folder, records, random.Random(seed))

    strays = [it for it in findings if not any(each.owns(it["address"]) for each in sequences)]
    for finding in strays:
        print(f"\na finding of no sequence: {json.dumps(finding)}")
    wrong = 0
    for sequence in sorted(sequences, key=lambda it: len(it.steps)):
        if complaints := sequence.compare(plan, findings):
            wrong += 1
            print(f"\nmake oracle-random SEED={seed} ONLY={sequence.number}")
            print(f"  {sequence}", *sequence.steps, sep="\n    ")
            print(*(f"  ! {complaint}" for complaint in complaints), sep="\n")
    if wrong or strays:
        print(f"\nWith the records in this order: {' '.join(command)}\n")
    else:
        shutil.rmtree(folder)
    return {
        "sequences": len(sequences),
        "edits": sum(len(it.steps) for it in sequences),
        "findings": len(findings),
        "of them `reverts`": sum(it["plan"] == "reverts" for it in findings),
        "sequences told inexactly": sum(it.is_inexact for it in sequences),
        "disagreements": wrong + len(strays),
    }


def edit(sequences, folder):
    """Applies and edits. Returns every record, Terraform's own too, and the plan afterwards."""
    with empty_account() as aws:
        hcl = SHARED + "".join(sequence.hcl for sequence in sequences)
        terraform, clock = Terraform(folder, aws.environment(), hcl), Clock()
        if noise := terraform.settle().changes:
            sys.exit(f"the plan is not empty before the edits: {noise}")
        records, state = clock.run(aws.trail.take()), attributes(terraform.state())
        for sequence in sequences:
            sequence.play(aws, state)
        return records + clock.by_hand(aws.trail.take()), terraform.plan()


def replay(folder, records, chance):
    """Returns the command, and the findings that it leaves unresolved."""
    records = records + chance.sample(records, len(records) // 5)
    chance.shuffle(records)
    events = folder / "events.jsonl"
    events.write_text("".join(json.dumps(record) + "\n" for record in records))
    command = [os.environ["DRIFTWIRE"], "replay", "--format=json", f"--source={folder}"]
    command += [f"--state={folder}/terraform.tfstate", str(events)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 2):
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    findings = map(json.loads, done.stdout.splitlines())
    return command, [finding for finding in findings if finding["status"] != "resolved"]


main()
