"""Prints src/catalog/provider_calls.tsv: the AWS calls that the provider makes for each type.

It follows the call graph of the provider's binary, from each resource's Create, Read, Update and
Delete to the AWS SDK. That depends on how Go compiles it, so the counts are checked at the end.

The columns are the type, its event source, and the calls that write, delete and read it.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from botocore.session import Session  # type: ignore[import-untyped]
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
# The services that CloudTrail does not log under the name that they sign requests with.
EVENT_SOURCES = {"applicationautoscaling": "autoscaling"}

# A service's event source, and the name of a call.
Call = tuple[str, str]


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
                        calls.add((event_source(call[1]), name))
                elif callee not in seen and is_resource_code(callee):
                    seen.add(callee)
                    waiting.append(callee)
        return calls


def is_resource_code(function: Function) -> bool:
    """The provider's shared packages only make clients and retry, and lead to every service."""
    return function.name.startswith(PROVIDER + "service/")


@cache
def signing_names() -> dict[str, str]:
    """Each service's signing name, by the name of its package in the SDK for Go."""
    session = Session()
    models = (session.get_service_data(name) for name in session.get_available_services())
    return {
        re.sub(r"\W", "", about["serviceId"]).lower(): about.get("signingName")
        or about["endpointPrefix"]
        for about in (model["metadata"] for model in models)
    }


def event_source(package: str) -> str:
    """botocore drops a service that AWS has closed, and those were named like their packages."""
    return EVENT_SOURCES.get(package) or signing_names().get(package, package)


def columns(provider: Provider, constructor: Function) -> tuple[set[Call], set[Call], set[Call]]:
    """The calls that create or update a resource, those that delete it, and those that read it."""
    handlers = provider.handlers(constructor)
    readers = [handler for handler in handlers if READ_HANDLER.fullmatch(handler.name)]
    deleters = [handler for handler in handlers if DELETE_HANDLER.fullmatch(handler.name)]
    writers = [handler for handler in handlers if handler not in readers + deleters]

    def writes(handlers: list[Function]) -> set[Call]:
        return {call for call in provider.calls(handlers) if not READ_CALL.match(call[1])}

    return writes(writers), writes(deleters), provider.calls(readers)


def row(kind: str, calls: tuple[set[Call], ...]) -> str:
    """A call is written with its source only if that is not the type's main one."""
    sources = Counter(source for column in calls for source, _ in sorted(column))
    main = next((source for source, _ in sources.most_common(1)), "")
    names = (
        " ".join(name if source == main else f"{source}:{name}" for source, name in sorted(column))
        for column in calls
    )
    return "\t".join([kind, main, *names])


def main() -> None:
    plugins = Path(os.environ["DRIFTWIRE_TOOLS"], "terraform-tools/plugins")
    (path,) = plugins.glob("registry.terraform.io/hashicorp/aws/*/*/terraform-provider-aws*")
    provider = Provider(GoBinary(path))
    table = {kind: columns(provider, function) for kind, function in provider.types.items()}
    with_write = sum(bool(writes) for writes, _, _ in table.values())
    with_read = sum(bool(reads) for _, _, reads in table.values())
    if min(with_write, with_read) < 0.98 * len(table) or len(table) < 1600:
        raise SystemExit(
            f"Found {len(table)} types, {with_write} with a write and {with_read} with a read. "
            "That is too few, so this provider must have been compiled differently."
        )
    print(*(row(kind, table[kind]) for kind in sorted(table)), sep="\n")


if __name__ == "__main__":
    main()
