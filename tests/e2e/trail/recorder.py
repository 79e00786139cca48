"""The trail: a proxy that makes a record of each write."""

import threading
from contextlib import contextmanager
from datetime import timedelta

from .proxy import Proxy
from .record import is_logged, record
from .wire import identify


class Trail(Proxy):
    def __init__(self, emulator_port):
        super().__init__(emulator_port)
        self.records, self.faults = [], []
        # Unlike `records`, this keeps what has been taken.
        self.history = []
        self.age = timedelta()
        self.lock = threading.Lock()

    def answer(self, request):
        reply = super().answer(request)
        self.note(request, reply)
        return reply

    def note(self, request, reply=None):
        """Records a call. Without a reply, it is taken to have succeeded."""
        with self.lock:
            try:
                if (call := identify(request)) and is_logged(call):
                    self.records.append(record(call, reply, self.account(request), self.age))
                    self.history.append(self.records[-1])
            except Exception as fault:
                # Raised in a server's thread, it would be lost, and the record with it.
                fault.add_note(f"while recording {request.method} {request.url}")
                self.faults.append(fault)

    def take(self):
        with self.lock:
            records, self.records = self.records, []
            faults, self.faults = self.faults, []
        if faults:
            raise faults[0]
        return records

    @contextmanager
    def ago(self, **age):
        """Backdates the calls made in the block. The arguments are those of timedelta."""
        self.age = timedelta(**age)
        try:
            yield
        finally:
            self.age = timedelta()
