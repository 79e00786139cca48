"""Rebuilds tests/cases: real Terraform applies each suite against the emulator, the edits are
really made, and a real plan gives each verdict. Run it through `make oracle`."""

import argparse
import importlib
import re
import sys
from collections import Counter
from pathlib import Path

from build import build
from store import store

HERE = Path(__file__).parent


def main():
    known = sorted(path.stem for path in HERE.glob("suites/[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, metavar="SUITE", help=" ".join(known))
    parser.add_argument("--only", metavar="REGEX", help="try these cases, and write nothing")
    parser.add_argument("--live", action="store_true", help="grade the provider, and write nothing")
    options = parser.parse_args()

    failed, grades = [], Counter()
    for name in options.suites:
        suite = importlib.import_module(f"suites.{name}").suite
        if options.only:
            suite.cases = [case for case in suite.cases if re.search(options.only, case.name)]
        print(f"{name}: {len(suite.cases)} cases")
        is_stored = not options.only and not options.live
        built = build(suite, repair=is_stored, live=options.live)
        grades.update(grade for _, grade, _ in built.grades)
        report(built)
        if built.problems:
            failed.append(name)
        elif is_stored:
            store(built, HERE.parent / "cases" / name)
    if grades:
        print(", ".join(f"{count} {grade}" for grade, count in grades.most_common()))
    if failed:
        sys.exit(f"not written, for the problems above: {' '.join(failed)}")


def report(built):
    for address, paths in built.noise.items():
        print(f"  noise: {address}: {' '.join(paths)}")
    for name, grade, said in built.grades:
        if grade not in ("agrees", "unchecked"):
            print(f"  {grade}: {name}: {said}")
    for case in [] if built.grades else built.cases:
        verdicts = [
            f"{it.get('attribute', it['kind'])}={it.get('plan', '?')}" for it in case["findings"]
        ]
        note = "(unchecked)" if case["unchecked"] else "" if case["repaired"] else "(not repaired)"
        print(f"  {case['name']}:", *verdicts or ["quiet"], note)
    for problem in built.problems:
        print(f"  PROBLEM: {problem}")


main()
