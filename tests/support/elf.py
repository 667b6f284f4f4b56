"""Small ELF shared libraries: the tables that a loader reads, around some filling."""

import struct

LOAD, READ, WRITE = 1, 4, 2
DYNSYM, STRTAB = 11, 3
GLOBAL_FUNCTION, WEAK_FUNCTION = 0x12, 0x22
HEADERS = 512
ALWAYS = ["__gmon_start__", "__cxa_finalize", "malloc"]


def library(needs=(), imports=(), exports=(), weak=(), filling=b"", patched=False):
    """In a `patched` one the strings are at the end, where patchelf puts them."""
    strings, symbols = b"\0", bytes(24)
    kinds = [(GLOBAL_FUNCTION, 0, [*ALWAYS, *imports]), (WEAK_FUNCTION, 0, weak)]
    for kind, section, names in (*kinds, (GLOBAL_FUNCTION, 9, exports)):
        for name in names:
            symbols += struct.pack("<IBxHQQ", len(strings), kind, section, section * 64, 0)
            strings += name.encode() + b"\0"
    strings += b"".join(name.encode() + b"\0" for name in ("libc.so.6", *needs))

    body = symbols + (b"X" * len(strings) if patched else strings) + bytes(8)
    segments = [(READ, 0, HEADERS + len(body), 0), (READ | WRITE, HEADERS + len(body), 8, 64)]
    body += bytes(8) + filling
    strings_at = HEADERS + len(symbols)
    if patched:
        strings_at = HEADERS + len(body)
        segments.append((READ | WRITE, strings_at, len(strings), 0))
        body += strings + bytes(8)

    section = struct.Struct("<4xI16xQQI12xQ").pack
    sections = bytes(64) + section(DYNSYM, HEADERS, len(symbols), 2, 24)
    sections += section(STRTAB, strings_at, len(strings), 0, 0)
    identity = b"\x7fELF\x02\x01\x01".ljust(16, b"\0")
    places = 64, 64 + 56 * len(segments)
    head = identity + struct.pack(
        "<HHI8xQQ4x6H", 3, 62, 1, *places, 64, 56, len(segments), 64, 3, 2
    )
    for flags, offset, size, zeroed in segments:
        head += struct.pack("<IIQ16xQQ8x", LOAD, flags, offset, size, size + zeroed)
    return (head + sections).ljust(HEADERS, b"\0") + body
