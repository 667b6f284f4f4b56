"""A source archive, repacked once as a zip so that any member can be read without the rest."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from typing import IO, Any, cast

from engine_pins.index import limits
from engine_pins.index.blob import CachedBlob, content_key, download
from engine_pins.index.cache import Cache
from engine_pins.index.releases import File
from engine_pins.index.transport import Transport

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_CHUNK_BYTES = 1024 * 1024


class RepackedTar(CachedBlob):
    """The zip that a tar sdist becomes in the cache."""

    def __init__(self, file: File, transport: Transport, cache: Cache) -> None:
        super().__init__(f"{content_key(file)} repacked", cache)
        self._file = file
        self._transport = transport

    def _produce(self, sink: IO[bytes]) -> None:
        with tempfile.TemporaryFile() as packed:
            download(self._file, self._transport, packed)
            packed.seek(0)
            decompress = _DECOMPRESSORS.get(packed.read(2))
            packed.seek(0)
            try:
                _repack(_Bounded(decompress(packed) if decompress else packed), sink)
            except (tarfile.TarError, lzma.LZMAError, RecursionError) as error:
                raise ValueError("it is not a valid tar archive") from error


class _Bounded:
    """Keeps `tarfile` from unpacking without end, or reading a huge header into memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= limits.MAX_MEMBER_BYTES:
            raise OverflowError("it has a header that is too large")
        _check_unpacked(self.tell() + size)
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        _check_unpacked(position)
        return self._stream.seek(position)


def _repack(stream: _Bounded, sink: IO[bytes]) -> None:
    """Links and devices are left out. No name is used as a path."""
    unpacked, names = 0, set()
    with (
        tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:", errors="replace") as tar,
        zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as repacked,
    ):
        for count, member in enumerate(tar, 1):
            limits.check_member_count(count)
            unpacked += member.size
            _check_unpacked(unpacked)
            name = member.name.removeprefix("./")
            if member.isfile() and name not in names and (content := tar.extractfile(member)):
                names.add(name)
                with repacked.open(name, "w") as copy:
                    while chunk := content.read(_CHUNK_BYTES):
                        copy.write(chunk)


def _check_unpacked(size: int) -> None:
    if size > limits.MAX_SDIST_BYTES:
        raise OverflowError(f"it unpacks to over the limit of {limits.MAX_SDIST_BYTES >> 20} MB")
