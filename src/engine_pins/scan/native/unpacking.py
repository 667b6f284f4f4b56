"""The start or the end of a wheel's member, without the hundreds of megabytes between them."""

import zlib
from collections.abc import Iterator

from engine_pins.index.archive import PackedMember

UNKNOWN = b"\xff"
"""Stands for a byte that was not read. No name in a library has it."""

_FIRST_FETCH = 32 * 1024
_LONGEST_FETCH = 4 * 1024**2
_LONGEST_PIECE = 8 * 1024**2
_CHEAP_TO_UNPACK = 1024**2
_USUAL_RATIO = 6
_BLOCK_SEARCH = 128 * 1024
"""Compressors start a new block more often than this."""
_BLOCK_TRIAL = 400
"""Enough for a block's header."""
_UNKNOWN_WINDOW = UNKNOWN * 2**zlib.MAX_WBITS
# A deflate block that holds one UNKNOWN. Its odd length lets a few of them fill any gap of bits.
_FILLER, _FILLER_BITS = 0b0000000_111111111_01_0, 19
_BLOCK_WITH_OWN_CODES = 0b100


def from_the_start(member: PackedMember) -> Iterator[bytes]:
    """The unpacked bytes, in pieces that grow. Raises zlib.error."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    start, length, left = 0, _FIRST_FETCH, member.size
    while start < member.packed_size:
        packed = member.read(start, start + length)
        start += length
        length = min(max(length, start // 2), _LONGEST_FETCH)
        while packed and left > 0 and not inflater.eof:
            if member.is_deflated:
                piece = inflater.decompress(packed, _LONGEST_PIECE)
                packed = inflater.unconsumed_tail
            else:
                piece, packed = packed[:left], b""
            left -= len(piece)
            yield piece


def the_end(member: PackedMember, length: int) -> bytes | None:
    """The last bytes, or None if it is as cheap to unpack from the start.

    Deflate copies from the 32 KB before each place. What is copied from before the first block
    that was fetched comes out as UNKNOWN, and that soon fades where the kind of content changes.
    """
    if not member.is_deflated:
        return member.read(member.size - length, member.size)
    if member.packed_size < _CHEAP_TO_UNPACK:
        return None
    fetched = length // _USUAL_RATIO + _BLOCK_SEARCH
    while fetched < member.packed_size // 2:
        packed = member.read(member.packed_size - fetched, member.packed_size)
        unpacked = _from_the_first_block(packed, member.size)
        if unpacked is None:
            return None
        if len(unpacked) >= length:
            return unpacked[-length:]
        fetched += max(fetched // 2, _BLOCK_SEARCH)
    return None


def _from_the_first_block(packed: bytes, limit: int) -> bytes | None:
    """Blocks start at any bit and have no mark, so try each place that could be one."""
    for position, byte in enumerate(packed[:_BLOCK_SEARCH]):
        bits = byte | packed[position + 1] << 8
        for bit in range(8):
            if bits >> bit & 0b111 != _BLOCK_WITH_OWN_CODES:
                continue
            opening = _opening(byte, bit)
            try:
                _inflate(opening + packed[position + 1 : position + _BLOCK_TRIAL], limit)
                unpacked, is_complete = _inflate(opening + packed[position + 1 :], limit)
            except zlib.error:
                continue
            if is_complete:
                return unpacked
    return None


def _opening(byte: int, bit: int) -> bytes:
    """The byte from this bit on, behind fillers. Shifting it would misalign stored blocks."""
    count = bit * _FILLER_BITS % 8
    fillers = sum(_FILLER << _FILLER_BITS * number for number in range(count))
    length = count * _FILLER_BITS
    return (fillers | byte >> bit << length).to_bytes(length // 8 + 1, "little")


def _inflate(packed: bytes, limit: int) -> tuple[bytes, bool]:
    """With whether the stream ended where the member does."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS, _UNKNOWN_WINDOW)
    unpacked = inflater.decompress(packed, limit)
    return unpacked, inflater.eof and len(inflater.unused_data) < _BLOCK_TRIAL
