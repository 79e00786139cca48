"""All that the docs tell a user to type works, and their links lead somewhere."""

import re

import pages
import pytest
from program import ROOT, bash, unknown_words

# How each line that is not run begins, and why it is not.
NOT_RUN = {
    "aws ": "these are the AWS CLI's own, and need a real webhook or a running function",
    "cargo install ": "`make install-test` runs it, which takes minutes",
    "make ": "CI runs the targets itself; here they need only exist",
}
# A plan takes minutes to make, so Terraform is played by one that it once made.
TERRAFORM = (
    'terraform() { if [[ $1 == show ]]; then cat plan.json; fi; }; tofu() { terraform "$@"; }'
)
# A usage line has brackets, or words in capitals that stand for something.
PLACEHOLDER = re.compile(r"\[|\b[A-Z]{2,}\b(?![-=])")

each_page = pytest.mark.parametrize("page", pages.PAGES, ids=lambda it: it.name)


def typed(page):
    examples = [it for it in pages.indented_lines(page) if not PLACEHOLDER.search(it)]
    return pages.shell_lines(page) + examples


@pytest.mark.parametrize("page", list(filter(typed, pages.PAGES)), ids=lambda it: it.name)
def test_the_commands_run(page, folder, cloud):
    preamble = [TERRAFORM]
    for line in typed(page):
        if line.startswith("export "):
            preamble.append(line)
        elif not line.startswith(tuple(NOT_RUN)):
            assert re.search(r"(^|[ (])driftwire ", line), f"run it, or list it in NOT_RUN: {line}"
            bash("\n".join([*preamble, line]), folder, AWS_ENDPOINT_URL=cloud, HOME=str(folder))


def test_every_excuse_is_still_needed():
    lines = [line for page in pages.PAGES for line in typed(page)]
    assert [it for it in NOT_RUN if not any(line.startswith(it) for line in lines)] == []


@each_page
def test_the_commands_and_flags_exist(page):
    steps = re.sub(r"\n\s*--", " --", "".join(pages.blocks(page, "yaml")))
    inline = [it for it in pages.inline_code(page) if it.startswith("driftwire ")]
    lines = pages.indented_lines(page) + inline + re.findall(r"^\s*(driftwire .*)", steps, re.M)
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words("driftwire findings lst") == ["lst"]
    assert unknown_words("a | driftwire findings undo ID [--execute [--all]] | b --c") == ["--all"]


@each_page
def test_the_make_targets_exist(page):
    rules = re.findall(r"^([a-z][\w -]*):(?!=)", (ROOT / "Makefile").read_text(), re.M)
    indented = re.findall(r"^    (make .*)", pages.prose(page), re.M)
    code = "\n".join(pages.shell_lines(page) + pages.inline_code(page) + indented)
    named = re.findall(r"^make((?: [a-z][\w-]*)+)", code, re.M)
    assert set("".join(named).split()) - set(" ".join(rules).split()) == set()


@each_page
def test_the_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in pages.anchors(target))

    relative = [it for it in pages.links(page) if not re.match(r"\w+:", it)]
    assert [it for it in relative if not resolves(it)] == []
