"""A proxy between driftwire and the emulator. It records each call, and answers LookupEvents."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from trail import Request
from trail.history import look_up, reply
from trail.proxy import Proxy
from trail.wire import recognise


@dataclass
class Passage:
    request: Request
    account: str
    # None for the caller's own credentials.
    role: str | None

    @cached_property
    def call(self):
        return recognise(self.request)

    @property
    def name(self):
        return f"{self.request.signed_for}:{self.call.name}"

    @property
    def parameters(self):
        return self.call.parameters


class Gateway(Proxy):
    def __init__(self, trail):
        super().__init__(trail.emulator_port)
        self.trail = trail
        self.passages = []
        self.is_table_down = False
        self.dynamodb = threading.Lock()

    def answer(self, request):
        passage = Passage(request, self.account(request), self.role(request))
        self.passages.append(passage)
        if request.signed_for == "cloudtrail" and passage.call.name == "LookupEvents":
            return look_up(self.trail.history, passage.account, request)
        if request.signed_for == "dynamodb" and self.is_table_down:
            return reply(400, {"__type": "ResourceNotFoundException"})
        if request.signed_for == "dynamodb":
            # The emulator tests a condition and writes in two steps, where DynamoDB takes one.
            with self.dynamodb:
                return super().answer(request)
        return super().answer(request)

    @contextmanager
    def watch(self):
        """Yields a list. When the block ends, the list holds the calls made during it."""
        start, seen = len(self.passages), []
        yield seen
        seen += self.passages[start:]
