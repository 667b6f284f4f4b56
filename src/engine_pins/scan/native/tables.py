"""Finds an ELF library's dynamic symbols and their names in a part of the file.

pyelftools finds them through the dynamic section or the section headers. Both lie behind the
code, and a deflated member can't be entered there. So the tables are told by their shape, and
taken only if they agree with each other.
"""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from engine_pins.scan.native.unpacking import UNKNOWN

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_FILE_HEADER = struct.Struct("<32xQ14xHH")
_SEGMENT = struct.Struct("<IIQ16xQQ")
_SYMBOL = struct.Struct("<IBxH16x")
_LOAD, _WRITABLE, _WEAK, _UNDEFINED = 1, 2, 2, 0

# A null symbol, then for each: name, binding and type, visibility, section, address and size.
_SYMBOL_TABLE = re.compile(
    rb"\0{24}(?:...[\0-\x07][\x03\x06\x10-\x1a\x20-\x2a\xa0-\xa6]...(?:.{5}\0{3})(?:.{4}\0{4})){3,}+",
    re.DOTALL,
)
_STRING_TABLE = re.compile(rb"\0(?:[ -~]++\0++){3,}+")
_STRING_START = re.compile(rb"\0[ -~]")
_CUT_SHORT = re.compile(rb"[ -~]*+" + UNKNOWN)
_STRAY_STRINGS = 4
"""The bytes before a string table may look like this many of its strings."""
_SAMPLE = 200


class Segment(NamedTuple):
    """A part of the file that the loader maps."""

    flags: int
    offset: int
    file_size: int
    memory_size: int


class DynamicSymbol(NamedTuple):
    """An entry of the symbol table."""

    name_offset: int
    is_undefined: bool
    is_weak: bool


class Tables(NamedTuple):
    """What the loader reads to link a library."""

    symbols: list[DynamicSymbol]
    strings: bytes


def segments(head: bytes) -> list[Segment]:
    """Empty for a file of another kind, or one that doesn't list them at its start."""
    if not head.startswith(_ELF_64_LITTLE_ENDIAN):
        return []
    try:
        first, width, count = _FILE_HEADER.unpack_from(head)
        entries = [_SEGMENT.unpack_from(head, first + width * number) for number in range(count)]
    except (struct.error, OverflowError):
        return []
    return [Segment(*fields) for kind, *fields in entries if kind == _LOAD]


def appended_from(loaded: list[Segment]) -> int | None:
    """Where the part begins that patchelf added, and moved the strings to."""
    start = None
    for segment in reversed(loaded):
        # The linker's own last segment ends in zeroed memory that the file doesn't hold.
        if not segment.flags & _WRITABLE or segment.memory_size != segment.file_size:
            break
        start = segment.offset
    return start


def find_tables(head: bytes, tail: bytes) -> Tables | None:
    for match in _SYMBOL_TABLE.finditer(head):
        if match.end() + _SYMBOL.size > len(head):
            return None
        symbols = []
        for name_offset, kind, section in _SYMBOL.iter_unpack(match[0]):
            if name_offset:
                symbols.append(
                    DynamicSymbol(name_offset, section == _UNDEFINED, kind >> 4 == _WEAK)
                )
        if not symbols:
            continue
        last_name = max(symbol.name_offset for symbol in symbols)
        for part in (tail, head[match.end() :] + UNKNOWN):
            for strings in _string_tables(part, last_name):
                if _agree(symbols, strings):
                    return Tables(symbols, strings)
    return None


def _string_tables(data: bytes, longer_than: int) -> Iterator[bytes]:
    for match in _STRING_TABLE.finditer(data):
        if match.end() - match.start() <= longer_than or _CUT_SHORT.match(data, match.end()):
            continue
        for start in islice(_STRING_START.finditer(data, *match.span()), _STRAY_STRINGS):
            if match.end() - start.start() > longer_than:
                yield data[start.start() : match.end()]


def _agree(symbols: list[DynamicSymbol], strings: bytes) -> bool:
    """Nearly every name starts a string. The others share the end of a longer one."""
    sample = symbols[:: len(symbols) // _SAMPLE + 1]
    starting = sum(strings[symbol.name_offset - 1] == 0 for symbol in sample)
    return starting * 3 > len(sample) * 2
