"""What each shared library of a wheel needs from others, and what it offers them."""

import re
import tempfile
import zlib
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from engine_pins.index.archive import Archive, PackedMember
from engine_pins.scan.memory import remembered
from engine_pins.scan.native.tables import (
    DynamicSymbol,
    Tables,
    appended_from,
    find_tables,
    segments,
)
from engine_pins.scan.native.unpacking import from_the_start, the_end
from engine_pins.scan.view.installation import Installation, stop_if_abandoned

_SHARED_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_LIBRARY_NAME = re.compile(rb"\0(lib[\w.+-]+\.so(?:\.\w+)*)(?=\0)")
_BUNDLED_COPY = re.compile(r"(.+?)(?:[-.][0-9a-f]{8})+\.so")
# A function or variable in one of torch's namespaces, or such a class's type or method table.
_TORCH_SYMBOL = re.compile(
    rb"_Z(?:T[VIST]|GV)?N[KRO]*(?:3c10|4c10d|2at|5torch|6caffe2)[^\0]*|(?:aoti_)?torch_[^\0]+"
)
_LONGEST_HEAD = 32 * 1024**2
_TOOLKIT_FOLDER = "nvidia/"


class Linkage(NamedTuple):
    """Of one shared library. Only torch's symbols are kept."""

    libraries: list[str]
    """The names of those that it links to, and perhaps its own."""
    imports: list[str]
    exports: list[str]


def shared_libraries(archive: Archive) -> list[str]:
    if not archive.file.is_wheel:
        return []
    return [path for path in archive.names if ".so" in path and _SHARED_LIBRARY.search(path)]


def read_linkages(installation: Installation, archive: Archive) -> dict[str, Linkage | None]:
    """By path, with None for a damaged library. Raises CouldNotLook."""
    # CUDA's own libraries are what the others are judged against.
    paths = [path for path in shared_libraries(archive) if not path.startswith(_TOOLKIT_FOLDER)]
    if not paths:
        return {}

    def read_all() -> dict[str, Linkage | None]:
        linkages = {}
        for path in paths:
            stop_if_abandoned()
            linkages[path] = read_linkage(archive.packed(path))
        return linkages

    found = remembered(installation, "linkage", archive.key, read_all)
    return {path: fields and Linkage(*fields) for path, fields in found.items()}


def read_linkage(member: PackedMember) -> Linkage | None:
    try:
        tables = _from_its_ends(member) or _from_all_of_it(member)
    except zlib.error:
        return None
    if tables is None:
        return None
    imports, exports = [], []
    for symbol in tables.symbols:
        if name := _TORCH_SYMBOL.match(tables.strings, symbol.name_offset):
            if not symbol.is_undefined:
                exports.append(name[0].decode(errors="replace"))
            elif not symbol.is_weak:
                imports.append(name[0].decode(errors="replace"))
    return Linkage(_libraries(tables.strings), imports, exports)


def _libraries(strings: bytes) -> list[str]:
    """A wheel's own copy of a library has a hash in its name, and the old name is left unused."""
    names = [name.decode() for name in _LIBRARY_NAME.findall(strings)]
    bundled = {copy[1] for name in names if (copy := _BUNDLED_COPY.match(name))}
    return [name for name in names if name.partition(".so")[0] not in bundled]


def _from_its_ends(member: PackedMember) -> Tables | None:
    pieces = from_the_start(member)
    head = next(pieces, b"")
    loaded = segments(head)
    if not loaded:
        return None
    tail: bytes | None = b""
    appended = appended_from(loaded)
    if appended is not None and appended < member.size:
        tail = the_end(member, member.size - appended)
    if tail is None:
        return None
    while not (tables := find_tables(head, tail)):
        piece = next(pieces, None)
        if piece is None or len(head) > min(loaded[0].file_size, _LONGEST_HEAD):
            return None
        head += piece
    return tables


def _from_all_of_it(member: PackedMember) -> Tables | None:
    with tempfile.TemporaryFile() as file:
        file.writelines(from_the_start(member))
        file.seek(0)
        if file.read(4) != b"\x7fELF":
            return Tables([], b"")  # A linker script, or a link that was packed as its text.
        try:
            return _tables_of(ELFFile(file))
        except (ELFError, ValueError, OverflowError):
            return None


def _tables_of(library: ELFFile) -> Tables | None:
    table = next(library.iter_sections("SHT_DYNSYM"), None)
    if not isinstance(table, SymbolTableSection):
        return None
    strings = table.stringtable.data()
    symbols = []
    if _TORCH_SYMBOL.search(strings):
        for symbol in table.iter_symbols():
            is_weak = symbol["st_info"]["bind"] == "STB_WEAK"
            is_undefined = symbol["st_shndx"] == "SHN_UNDEF"
            symbols.append(DynamicSymbol(symbol["st_name"], is_undefined, is_weak))
    return Tables(symbols, strings)
