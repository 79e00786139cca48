"""What all the editable sides of a resource have in common: its tags, its rules, its attributes."""

import json
import re
from dataclasses import dataclass

from plan import leaves


@dataclass
class Fact:
    """Something that really differs from what is declared."""

    # What the cloud has, in the words of a finding, or None where it is gone.
    now: str | None
    # Whether the real plan proposes anything about it.
    planned: bool

    def fits(self, finding):
        return self.planned == (finding["plan"] == "reverts") and self.now == finding["actual"]


class Facet:
    """A map from keys to values, in which None stands for an absent key.

    A subclass has `read()`, which asks the cloud, `write(key, old, new)`, which returns the name of
    the call that it made, if there is one to make, and `planned(key, changes)`.
    """

    # How often it is picked, against the resource's other facets.
    weight = 2

    def __init__(self, chance, homes, choices):
        self.chance, self.home, self.choices = chance, chance.choice(homes), choices
        # Its part of the code: the resource's lines and ignore_changes, and other resources.
        self.lines, self.ignored, self.beside = [], [], ""

    def __str__(self):
        return f"{type(self).__name__.lower()}: {self.home}"

    def attach(self, aws, it, type):
        self.aws, self.it, self.address, self.id = aws, it, it.address(type), it.id(type)
        # The plan is empty at this point, so the cloud is as it is declared.
        self.declared = self.read()

    def finish(self):
        self.final = self.read()

    def facts(self, key, changes):
        now = self.final.get(key)
        if now == self.declared.get(key):
            return []
        return [Fact(None if now is None else self.in_words(key, now), self.planned(key, changes))]

    def in_words(self, _key, value):
        """The whole of a finding's `actual` for this value."""
        return str(value).lower() if isinstance(value, bool) else str(value)

    def allows(self, key, facts, findings):
        """Whether findings that are not one for each fact still say all that the records can."""
        return False

    def is_about(self, key, finding):
        """For members of a set, which findings name in their text."""
        text = " ".join(str(finding[field]) for field in ("item", "expected", "actual"))
        return mentions(text, key)


def mentions(text, word):
    return bool(re.search(rf"(?<![\w-]){re.escape(str(word))}(?![\w-])", text))


def moves_member(changes, address, attribute, word):
    """Whether a plan adds, drops or alters the member of a set that mentions a word."""

    def member(values):
        return leaves([it for it in values.get(attribute) or [] if mentions(json.dumps(it), word)])

    change = changes.get(address)
    return bool(change) and member(change.before) != member(change.after)
