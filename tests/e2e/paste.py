"""Edits Terraform files as the comments in the output of `findings adopt` instruct."""

import re
from itertools import accumulate
from textwrap import indent


def paste(adoption, root):
    """Applies each instruction. Raises LookupError for one that it does not know."""
    _, *parts = re.split(r"^# (.*)\n?", adoption, flags=re.MULTILINE)
    for instruction, code in zip(parts[::2], parts[1::2], strict=True):
        place = re.search(r" \((.+):(\d+)\)", instruction)
        file = root / (place[1] if place else "main.tf")
        lines, code = file.read_text().splitlines(), code.strip()
        if re.match("Add this (beside|to the root module)", instruction):
            lines += ["", code]
        elif ", add this." in instruction:
            end = last_line(lines, int(place[2]))
            lines[end - 1 : end - 1] = ["", indent(code, "  ")]
        elif re.search(r", replace \w+ with this\.", instruction):
            lines[int(place[2]) - 1 : last_line(lines, int(place[2]))] = [indent(code, "  ")]
        else:
            raise LookupError(f"there is nothing to paste in: {adoption}")
        file.write_text("\n".join(lines) + "\n")


def last_line(lines, first):
    """Where the block or argument that begins on a line ends. Both count from 1."""

    def depth(line):
        code = re.sub(r'"(\\.|[^"\\])*"', "", line)
        return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))

    return first + list(accumulate(map(depth, lines[first - 1 :]))).index(0)
