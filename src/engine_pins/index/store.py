"""Archives and their metadata, by the hash of their file."""

import hashlib
import tempfile

from engine_pins.findings import CouldNotLook
from engine_pins.index.archive import Archive
from engine_pins.index.blob import content_key, download
from engine_pins.index.cache import Cache
from engine_pins.index.metadata import Metadata, headers_of, parse_metadata, read_metadata
from engine_pins.index.once import Once
from engine_pins.index.releases import File
from engine_pins.index.transport import TooLarge, Transport
from engine_pins.index.urls import shown

MAX_METADATA_BYTES = 16 * 1024 * 1024

_LARGEST_WEB_PAGE = 2 * 1024 * 1024
_NO_METADATA_FILE = (403, 404, 410)


class Store:
    """What a run has read of files, each at most once. Thread-safe."""

    def __init__(self, transport: Transport, cache: Cache) -> None:
        self._transport = transport
        self._cache = cache
        self._archives: Once[Archive] = Once()
        self._metadata: Once[Metadata] = Once()
        self._digests: Once[str] = Once()

    def archive(self, file: File) -> Archive:
        return self._archives.get(file, lambda: Archive(file, self._transport, self._cache))

    def metadata(self, file: File) -> Metadata:
        return self._metadata.get(file, lambda: self._load_metadata(file))

    def sha256(self, file: File) -> str:
        """As listed, or else from the file itself. That isn't kept: the file may be replaced."""
        return file.sha256 or self._digests.get(file, lambda: self._hash_download(file))

    def _hash_download(self, file: File) -> str:
        with tempfile.TemporaryFile() as content:
            download(file, self._transport, content)
            content.seek(0)
            return hashlib.file_digest(content, "sha256").hexdigest()

    def verify_served(self, file: File) -> None:
        """Raises CouldNotLook if a web page comes in the file's place now, whatever is cached."""
        starts = [(file.url, self._start_of(file.url))]
        if file.metadata_sha256 is not None:
            url = _metadata_url(file)
            starts.append((url, self._start_of(url, *_NO_METADATA_FILE)))
        for url, start in starts:
            is_archive = start.startswith(b"PK") or not url.partition("?")[0].endswith(".whl")
            if start.lstrip().startswith((b"<", b"{")) or not is_archive:
                raise CouldNotLook(shown(url), "it is not that file, but perhaps a sign-in page")

    def _start_of(self, url: str, *tolerate: int) -> bytes:
        try:
            headers = {"Range": "bytes=0-255"}
            return self._transport.get(url, _LARGEST_WEB_PAGE, headers, (206, *tolerate)).body
        except TooLarge:
            return b"PK"

    def _load_metadata(self, file: File) -> Metadata:
        key = content_key(file)
        data = self._cache.get("metadata", key)
        if data is None:
            data = self._metadata_file(file) or read_metadata(self.archive(file))
            self._cache.put("metadata", key, data)
        return parse_metadata(data, built=file.is_wheel)

    def _metadata_file(self, file: File) -> bytes | None:
        """The PEP 658 file, if the index has one that matches its hash."""
        if file.metadata_sha256 is None or self._transport.access.offline:
            return None
        url = _metadata_url(file)
        body = self._transport.get(url, MAX_METADATA_BYTES, tolerate=_NO_METADATA_FILE).body
        matches = file.metadata_sha256 in ("", hashlib.sha256(body).hexdigest())
        return headers_of(body) if matches and b"metadata-version:" in body.lower() else None


def _metadata_url(file: File) -> str:
    path, mark, query = file.url.partition("?")
    return f"{path}.metadata{mark}{query}"
