"""Random access to a file on an index, through range requests and a cache of fixed blocks."""

import hashlib
import io
import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from typing import IO, Any, Protocol

from engine_pins.findings import CouldNotLook
from engine_pins.index.cache import Cache
from engine_pins.index.releases import File
from engine_pins.index.transport import Transport
from engine_pins.index.urls import is_local, local_path, shown

MAX_DOWNLOAD_BYTES = 4 * 1024**3

_BLOCK = 64 * 1024
_SMALL_FILE_BLOCKS = 4
"""A file this small comes whole, in one request, and has its hash checked."""
_GAP_BLOCKS = 4
"""Fetching a gap this long is cheaper than another request."""
_RANGE_BLOCKS = 128
_RANGE_REFUSALS = (400, 405, 416, 501)
# A range counts the bytes as they are sent, so they must come uncompressed.
_AS_STORED = {"Accept-Encoding": "identity"}

Span = tuple[int, int]
"""A start, and the end that it stops before."""


class Blob(Protocol):
    def size(self) -> int: ...

    def read(self, start: int, end: int) -> bytes: ...

    def prefetch(self, spans: Iterable[Span]) -> None: ...

    def fetch_whole(self) -> None:
        """Replace what the cache holds with bytes that are known to be right."""


def content_key(file: File) -> str:
    """The file's hash, or where the index gives none, a hash of all that identifies it."""
    if file.sha256:
        return file.sha256
    identity: tuple[object, ...] = (shown(file.url), file.size, file.upload_time)
    if is_local(file.url) and os.path.isfile(path := local_path(file.url)):
        status = path.stat()
        identity += (status.st_size, status.st_mtime_ns)
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def download(file: File, transport: Transport, sink: IO[bytes]) -> None:
    """The whole file, checked against its hash."""
    transport.download(file.url, sink, MAX_DOWNLOAD_BYTES, _AS_STORED)
    _verify(file, sink)


class LocalBlob:
    def __init__(self, url: str) -> None:
        self._path = local_path(url)

    def size(self) -> int:
        return self._path.stat().st_size

    def read(self, start: int, end: int) -> bytes:
        with open(self._path, "rb") as file:
            file.seek(start)
            return file.read(end - start)

    def prefetch(self, spans: Iterable[Span]) -> None:
        pass

    def fetch_whole(self) -> None:
        pass


class CachedBlob:
    """Blocks in the cache. A subclass says where the missing ones come from."""

    def __init__(self, key: str, cache: Cache) -> None:
        self._key = key
        self._cache = cache
        self._unsaved: dict[object, bytes] = {}
        """What a full or read-only cache refused."""
        self._lock = threading.RLock()

    def size(self) -> int:
        with self._lock:
            if self._get("size") is None:
                self._fetch_size()
            return int(self._need("size"))

    def read(self, start: int, end: int) -> bytes:
        numbers = _blocks((start, end))
        blocks = {number: self._get(number) for number in numbers}
        if missing := [number for number, block in blocks.items() if block is None]:
            self._fill(missing)
        data = b"".join(block or self._need(number) for number, block in blocks.items())
        return data[start % _BLOCK :][: end - start]

    def prefetch(self, spans: Iterable[Span]) -> None:
        numbers = sorted({number for span in spans for number in _blocks(span)})
        self._fill([n for n in numbers if not self._cache.has("blocks", f"{self._key} {n}")])

    def fetch_whole(self) -> None:
        with self._lock, tempfile.TemporaryFile() as whole:
            self._produce(whole)
            self._put_whole(whole)

    def _produce(self, sink: IO[bytes]) -> None:
        raise NotImplementedError

    def _fetch_size(self) -> None:
        self.fetch_whole()

    def _fetch_blocks(self, first: int, last: int) -> None:
        self.fetch_whole()

    def _fill(self, numbers: list[int]) -> None:
        with self._lock:
            for run in _runs(numbers):
                # Another thread, or a whole download, may have brought them by now.
                if missing := [number for number in run if self._get(number) is None]:
                    self._fetch_blocks(missing[0], missing[-1])

    def _get(self, part: object) -> bytes | None:
        return self._unsaved.get(part) or self._cache.get("blocks", f"{self._key} {part}")

    def _need(self, part: object) -> bytes:
        data = self._get(part)
        if data is None:
            raise EOFError("it is shorter than it says")
        return data

    def _put(self, part: object, data: bytes) -> None:
        if not self._cache.put("blocks", f"{self._key} {part}", data):
            self._unsaved[part] = data

    def _put_blocks(self, first: int, source: IO[bytes]) -> None:
        source.seek(0)
        for number, block in enumerate(iter(lambda: source.read(_BLOCK), b""), first):
            self._put(number, block)

    def _put_whole(self, source: IO[bytes]) -> None:
        self._put_blocks(0, source)
        self._put("size", b"%d" % source.tell())


class RemoteBlob(CachedBlob):
    """Asks only for ranges with both ends, which more servers accept than `bytes=-N`."""

    def __init__(self, file: File, transport: Transport, cache: Cache) -> None:
        super().__init__(content_key(file), cache)
        self._file = file
        self._transport = transport

    def _produce(self, sink: IO[bytes]) -> None:
        download(self._file, self._transport, sink)

    def _fetch_size(self) -> None:
        if self._file.size:
            self._put("size", b"%d" % self._file.size)
        else:
            self._fetch_range(0, _BLOCK)

    def _fetch_blocks(self, first: int, last: int) -> None:
        size = self.size()
        if size <= _SMALL_FILE_BLOCKS * _BLOCK:
            self.fetch_whole()
        else:
            self._fetch_range(first * _BLOCK, min((last + 1) * _BLOCK, size))

    def _fetch_range(self, start: int, end: int) -> None:
        headers = {**_AS_STORED, "Range": f"bytes={start}-{end - 1}"}
        with tempfile.TemporaryFile() as body:
            reply = self._transport.download(
                self._file.url, body, MAX_DOWNLOAD_BYTES, headers, (206, *_RANGE_REFUSALS)
            )
            sent = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", reply.headers.get("Content-Range", ""))
            size = int(sent[2]) if sent and reply.status == 206 else None
            if reply.status == 200 or size == body.tell():
                _verify(self._file, body)
                self._put_whole(body)
            elif sent and size and (int(sent[1]), body.tell()) == (start, min(end, size) - start):
                self._put_blocks(start // _BLOCK, body)
                self._put("size", b"%d" % size)
            else:
                self.fetch_whole()


class BlobReader(io.RawIOBase):
    """A blob as a file, for `zipfile`."""

    def __init__(self, blob: Blob, max_read: int) -> None:
        self._blob = blob
        self._max_read = max_read
        self._size = blob.size()
        self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self._size}.get(whence, 0)
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def read(self, size: Any = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._size, self._position + size)
        if end - self._position > self._max_read:
            raise OverflowError(f"its list of files is over the limit of {self._max_read >> 20} MB")
        data = self._blob.read(self._position, end) if end > self._position else b""
        self._position += len(data)
        return data


def _verify(file: File, content: IO[bytes]) -> None:
    content.seek(0)
    digest = hashlib.sha256()
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    if file.sha256 and digest.hexdigest() != file.sha256:
        raise CouldNotLook(file.filename, "its bytes don't have the hash that the index lists")


def _blocks(span: Span) -> range:
    return range(span[0] // _BLOCK, (span[1] - 1) // _BLOCK + 1)


def _runs(numbers: list[int]) -> Iterator[list[int]]:
    """Ascending block numbers, grouped into those that one request should fetch."""
    run: list[int] = []
    for number in numbers:
        if run and (number - run[-1] > _GAP_BLOCKS + 1 or number - run[0] >= _RANGE_BLOCKS):
            yield run
            run = []
        run.append(number)
    if run:
        yield run
