"""Reads which functions and strings each function refers to, in a Go program for x86-64 Linux.

It needs the program's symbol table, which conda-forge's build of the AWS provider keeps.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

# `call` and `jmp` with a 32-bit offset, and `lea` of an address relative to the instruction. Bytes
# that only look like one are harmless, since they almost never lead to the start of a function.
REFERENCE = re.compile(
    rb"(?=(?:[\xe8\xe9]|[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(.{4}))", re.S
)
LOADED_SEGMENT, SYMBOL_TABLE, FUNCTION = 1, 2, 2
MAX_METHODS = 16


class Function(NamedTuple):
    name: str
    start: int
    size: int


class GoBinary:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        segments_at, sections_at = struct.unpack_from("<QQ", self.data, 32)
        segment_count, _, section_count = struct.unpack_from("<HHH", self.data, 56)
        segments = self.table("<IIQQQQQQ", segments_at, segment_count * 56)
        self.segments = [
            (address, offset, size)
            for kind, _, offset, address, _, size, _, _ in segments
            if kind == LOADED_SEGMENT
        ]
        sections = list(self.table("<IIQQQQIIQQ", sections_at, section_count * 64))
        tables = [section for section in sections if section[1] == SYMBOL_TABLE]
        if not tables:
            raise SystemExit(f"{path} has no symbol table; use conda-forge's build of the provider")
        _, _, _, _, offset, size, names_section, *_ = tables[0]
        names_at = sections[names_section][4]
        self.by_address = {
            start: Function(self.name(names_at + name), start, length)
            for name, kind, _, _, start, length in self.table("<IBBHQQ", offset, size)
            if kind & 0xF == FUNCTION
        }
        self.by_name = {function.name: function for function in self.by_address.values()}

    def table(self, layout: str, offset: int, size: int) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack(layout, self.data[offset : offset + size])

    def name(self, offset: int) -> str:
        return self.data[offset : self.data.find(b"\0", offset)].decode()

    def read(self, address: int, size: int) -> bytes:
        """The bytes at an address in memory, or none if the file has nothing there."""
        for start, offset, length in self.segments:
            if start <= address < start + length:
                return self.data[offset + address - start : offset + address - start + size]
        return b""

    def references(self, function: Function) -> Iterator[tuple[int, int]]:
        """The end of each instruction that refers to an address, and that address."""
        for found in REFERENCE.finditer(self.read(function.start, function.size)):
            end = function.start + found.end(1)
            yield end, end + int.from_bytes(found[1], "little", signed=True)

    def function_at(self, address: int) -> Function | None:
        """The function at an address. A function value is a pointer to one, so that counts too."""
        pointer = int.from_bytes(self.read(address, 8), "little")
        return self.by_address.get(address) or self.by_address.get(pointer)

    def callees(self, function: Function) -> list[Function]:
        """The functions that it calls, or takes as values."""
        found = (self.function_at(address) for _, address in self.references(function))
        return [callee for callee in found if callee]

    def methods(self, function: Function) -> list[Function]:
        """The methods of the values that it converts to interfaces."""
        found = []
        for _, table in self.references(function):
            data = self.read(table, 8 * MAX_METHODS)
            words = [word for (word,) in struct.iter_unpack("<Q", data[: len(data) // 8 * 8])]
            # An interface's table has two types and a hash, and then its methods.
            if not any(word in self.by_address for word in words[:3]):
                methods = takewhile(self.by_address.__contains__, words[3:])
                found += [self.by_address[method] for method in methods]
        return found
