"""The members of a wheel or an sdist, read in memory and never unpacked to disk."""

import json
import struct
import zipfile
import zlib
from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

from engine_pins.findings import CouldNotLook
from engine_pins.index import limits
from engine_pins.index.blob import Blob, BlobReader, LocalBlob, RemoteBlob, content_key
from engine_pins.index.cache import Cache
from engine_pins.index.releases import File
from engine_pins.index.transport import Transport
from engine_pins.index.urls import is_local

_Result = TypeVar("_Result")

# The lengths of the name and of the extra field, which end a member's own header.
_LOCAL_HEADER = struct.Struct("<26xHH")
_MAX_HEADER_BYTES = _LOCAL_HEADER.size + 2 * 0xFFFF
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError)


class _Member(NamedTuple):
    start: int
    end: int
    method: int
    size: int
    crc: int


class PackedMember(NamedTuple):
    """A member as it lies in the archive, for one that is too large to fetch whole."""

    size: int
    """Unpacked."""
    packed_size: int
    """It may count a few bytes that follow the member."""
    is_deflated: bool
    read: Callable[[int, int], bytes]
    """The packed bytes from a start up to an end. No checksum covers them."""


class Archive:
    """`names` are files, not folders. An sdist's are relative to its one top folder."""

    def __init__(self, file: File, transport: Transport, cache: Cache) -> None:
        self.file = file
        self.key = content_key(file)
        self._blob = _blob(file, transport, cache)
        self._cache = cache
        self._fetched_whole = False
        names, numbers = json.loads(cache.get("listings", self.key) or self._carefully(self._list))
        self.names: tuple[str, ...] = tuple(names)
        # A scan holds hundreds of archives, so the members' numbers lie in one flat array.
        self._numbers = array("Q", numbers)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def read(self, name: str) -> bytes:
        """Raises KeyError for a name that is not in `names`."""
        member = self._member(name)
        if member.size > limits.MAX_MEMBER_BYTES:
            why = f"it unpacks to over the limit of {limits.MAX_MEMBER_BYTES >> 20} MB"
            raise CouldNotLook(f"{name} in {self.file.filename}", why)
        return self._carefully(lambda: self._unpack(name, member))

    def packed(self, name: str) -> PackedMember:
        member = self._member(name)

        def fetch(start: int, end: int) -> bytes:
            return self._carefully(lambda: self._blob.read(start, min(end, member.end)))

        def header_size() -> int:
            header = fetch(member.start, member.start + _LOCAL_HEADER.size)
            return _LOCAL_HEADER.size + int(sum(_LOCAL_HEADER.unpack(header)))

        first = member.start + self._carefully(header_size)
        return PackedMember(
            member.size,
            member.end - first,
            member.method != zipfile.ZIP_STORED,
            lambda start, end: fetch(first + start, first + end),
        )

    def prefetch(self, names: Iterable[str]) -> None:
        """Fetch these members in as few requests as pays. Unknown names are skipped."""
        members = [self._member(name) for name in names if name in self]
        spans = [(m.start, m.end) for m in members if m.size <= limits.MAX_MEMBER_BYTES]
        self._carefully(lambda: self._blob.prefetch(spans))

    def fingerprint(self, name: str) -> tuple[int, int]:
        """The member's size and CRC-32, which cost no download."""
        member = self._member(name)
        return member.size, member.crc

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def _member(self, name: str) -> _Member:
        width = len(_Member._fields)
        start = self._positions[name] * width
        return _Member(*self._numbers[start : start + width])

    def _list(self) -> bytes:
        with zipfile.ZipFile(BlobReader(self._blob, limits.MAX_LISTING_BYTES)) as archive:
            infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
            ends = [*(info.header_offset for info in infos[1:]), archive.start_dir]
        limits.check_member_count(len(infos))
        members = {}
        for info, end in zip(infos, ends, strict=False):
            if not 0 <= info.header_offset < end <= archive.start_dir:
                raise zipfile.BadZipFile("its members overlap")
            name = info.filename if self.file.is_wheel else info.filename.partition("/")[2]
            if name and not name.endswith("/"):
                # However its header lies, no member needs more than this.
                end = min(end, info.header_offset + _MAX_HEADER_BYTES + 2 * info.file_size)
                members[name] = (
                    info.header_offset,
                    end,
                    info.compress_type,
                    info.file_size,
                    info.CRC,
                )
        numbers = [number for member in members.values() for number in member]
        listing = json.dumps([list(members), numbers]).encode()
        self._cache.put("listings", self.key, listing)
        return listing

    def _unpack(self, name: str, member: _Member) -> bytes:
        raw = self._blob.read(member.start, member.end)
        packed = memoryview(raw)[_LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(raw)) :]
        if member.method == zipfile.ZIP_STORED:
            data = bytes(packed[: member.size])
        elif member.method == zipfile.ZIP_DEFLATED:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, member.size + 1)
        else:
            raise ValueError(f"{name} is compressed with a method other than deflate")
        if (len(data), zlib.crc32(data)) != (member.size, member.crc):
            raise zipfile.BadZipFile(f"{name} is damaged")
        return data

    def _carefully(self, read: Callable[[], _Result]) -> _Result:
        """No hash covers a range, so before blaming the archive, fetch it whole and check that."""
        try:
            try:
                return read()
            except _DAMAGE:
                if self._fetched_whole:
                    raise
                self._blob.fetch_whole()
                self._fetched_whole = True
                self._list()  # The cached list came by a range too.
                return read()
        except (*_DAMAGE, OSError, OverflowError, ValueError, NotImplementedError) as error:
            raise CouldNotLook(self.file.filename, f"can't read this archive: {error}") from error


def _blob(file: File, transport: Transport, cache: Cache) -> Blob:
    if not file.filename.endswith((".whl", ".zip")):
        from engine_pins.index.sdist import RepackedTar

        return RepackedTar(file, transport, cache)
    return LocalBlob(file.url) if is_local(file.url) else RemoteBlob(file, transport, cache)
