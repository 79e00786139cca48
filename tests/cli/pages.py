"""What the README and the pages under docs/ show."""

import re

from program import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(page.read_text()) if language in languages]


def prose(page):
    return FENCED.sub("", page.read_text())


def joined(text):
    return re.sub(r"\\\n\s*", "", text)


def shell_lines(page):
    lines = joined("".join(blocks(page, "sh", "bash"))).splitlines()
    return [it.strip() for it in lines if it.strip() and not it.lstrip().startswith("#")]


def transcripts(page):
    """Each command in a `console` block, with the output that the page shows for it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)


def table_under(page, heading):
    """The cells of each row that starts with code, in the section with this heading."""
    section = prose(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \|$", section, re.M)
    return [[cell.strip("`") for cell in row.split(" | ")] for row in rows]


def indented_lines(page):
    """Those that call driftwire."""
    return re.findall(r"^    ((?:.*[|&] )?driftwire .*)", joined(prose(page)), re.M)


def inline_code(page):
    return re.findall(r"`([^`\n]+)`", prose(page))


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]+`", "", prose(page)))


def anchors(page):
    """As GitHub spells them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    slugs = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
    return {it + (f"-{n}" if (n := slugs[:at].count(it)) else "") for at, it in enumerate(slugs)}
