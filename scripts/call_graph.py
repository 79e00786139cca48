"""Finds the AWS calls that the provider makes for each resource type.

It follows the call graph of the provider's binary, from each resource's Create, Read, Update and
Delete to the AWS SDK. That depends on how Go compiles it, so the caller must check the counts.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from api_models import Call
from go_binary import Function, GoBinary

PROVIDER = "github.com/hashicorp/terraform-provider-aws/internal/"
REGISTRY = re.compile(r".*/service/\w+\.\(\*servicePackage\)\.(SDK|Framework)Resources")
SDK_CALL = re.compile(
    r"github.com/aws/aws-sdk-go-v2/service/(\w+)\."
    r"(?:\(\*Client\)\.([A-Z]\w+)|New(\w+)Paginator|\(\*(\w+)Paginator\)\.NextPage)(?:-fm)?"
)
# A type's name is stored with `mov qword [rax+16], LENGTH` just before its address is taken.
NAME_LENGTH = re.compile(rb"\x48\xc7[\x40-\x47]\x10(.)\0\0\0", re.S)
READ_HANDLER = re.compile(r".*Read(-fm|\.func\d+)?")
DELETE_HANDLER = re.compile(r".*(Delete|Deregister|Remove|Disable)(-fm|\.func\d+)?")
READ_CALL = re.compile(r"(Admin|Batch)?(Get|Describe|List|Head|Search|Lookup|Read|Query|Scan)")


class Calls(NamedTuple):
    """The calls of one resource type."""

    writes: set[Call]
    deletes: set[Call]
    reads: set[Call]
    # The calls with which its service reads the tags of any type.
    tag_reads: set[Call]


class Provider:
    def __init__(self, binary: GoBinary) -> None:
        self.binary = binary
        self.callees = cache(binary.callees)
        self.types = dict(self.constructors())
        # A handler may call a constructor for its schema, and that runs none of its handlers.
        self.all_constructors = set(self.types.values())

    def constructors(self) -> Iterator[tuple[str, Function]]:
        """Each resource type, with the function that makes its schema and handlers."""
        for registry in self.binary.by_address.values():
            if not REGISTRY.fullmatch(registry.name):
                continue
            constructor = None
            for end, address in self.binary.references(registry):
                function = self.binary.function_at(address)
                if function and function.name.startswith(PROVIDER):
                    constructor = function
                elif constructor and self.binary.read(address, 4) == b"aws_":
                    lengths = NAME_LENGTH.findall(self.binary.read(end - 15, 8))
                    for length in lengths:
                        yield self.binary.read(address, length[0]).decode(), constructor

    def handlers(self, constructor: Function) -> list[Function]:
        """The functions that the constructor puts in its resource, and the resource's methods."""
        found = self.callees(constructor) + self.binary.methods(constructor)
        return [each for each in found if is_resource_code(each) and each != constructor]

    def calls(self, handlers: list[Function]) -> set[Call]:
        """Each call that the handlers can reach."""
        calls = set()
        seen = set(handlers) | self.all_constructors
        waiting = list(handlers)
        while waiting:
            for callee in self.callees(waiting.pop()):
                if call := SDK_CALL.fullmatch(callee.name):
                    name = call[2] or call[3] or call[4]
                    if name != "Options":
                        calls.add(Call(call[1], name))
                elif callee not in seen and is_resource_code(callee):
                    seen.add(callee)
                    waiting.append(callee)
        return calls

    def calls_of(self, constructor: Function) -> Calls:
        handlers = self.handlers(constructor)
        readers = [handler for handler in handlers if READ_HANDLER.fullmatch(handler.name)]
        deleters = [handler for handler in handlers if DELETE_HANDLER.fullmatch(handler.name)]
        writers = [handler for handler in handlers if handler not in readers + deleters]
        package = ".".join(constructor.name.split(".")[:2])
        list_tags = self.binary.by_name.get(f"{package}.(*servicePackage).ListTags")
        return Calls(
            writes={call for call in self.calls(writers) if not is_read(call)},
            deletes={call for call in self.calls(deleters) if not is_read(call)},
            reads=self.calls(readers),
            tag_reads=self.calls([list_tags] if list_tags else []),
        )


def is_read(call: Call) -> bool:
    return bool(READ_CALL.match(call.name))


def is_resource_code(function: Function) -> bool:
    """The provider's shared packages only make clients and retry, and lead to every service."""
    return function.name.startswith(PROVIDER + "service/")
