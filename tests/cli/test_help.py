"""`--help`, and the completions and the manual page that come from the same definitions."""

import re
import shlex

import pytest
from program import bash, commands, examples, flags, subcommands, unknown_words


@pytest.mark.parametrize("command", commands())
def test_help_has_examples_with_real_flags(command):
    assert any(command in it for it in examples(command))
    assert [word for it in examples(command) for word in unknown_words(it)] == []


def completed(line):
    """What bash offers at the end of this line."""
    words = line.split(" ")
    script = f"""
        source <(driftwire completions bash)
        read -r _ _ rest < <(complete -p driftwire | sed 's/.*-F/complete -F/')
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        ${{rest% *}} driftwire {shlex.join([words[-1], words[-2]])}
        echo "${{COMPREPLY[@]}}"
    """
    return set(bash(script).split())


@pytest.mark.parametrize("command", commands())
def test_bash_completes_subcommands_and_flags(command):
    assert completed(f"{command} ") >= set(subcommands(command))
    assert completed(f"{command} --") >= flags(command) >= {"--help"}


def test_bash_completes_prefixes_and_values():
    assert completed("driftwire repl") == {"replay"}
    assert completed("driftwire replay --format ") == {"text", "json", "markdown"}


@pytest.mark.parametrize("shell", ["zsh", "fish", "elvish", "powershell"])
def test_other_shells_get_every_command(shell):
    script = bash(f"driftwire completions {shell}")
    assert [it for it in subcommands("driftwire") if it not in script] == []


def test_groff_has_no_warning_for_the_manual_page():
    assert bash("driftwire man | groff -k -man -Tutf8 -ww -z 2>&1") == ""


def test_man_shows_every_command_with_its_flags_and_examples():
    page = bash("driftwire man | man --no-hyphenation -l -", MANWIDTH="200", LC_ALL="C.UTF-8")
    assert page.startswith("driftwire(1)")
    top, *rest = re.split(r"^(driftwire [a-z -]+)\n", page, flags=re.M)
    sections = {"driftwire": top, **dict(zip(rest[::2], rest[1::2], strict=True))}
    assert list(sections) == commands()
    for command, text in sections.items():
        assert [it for it in [*flags(command), *examples(command)] if it not in text] == []
