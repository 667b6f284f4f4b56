"""Archives and their metadata, by the hash of their file."""

import hashlib
import tempfile

from engine_pins.index.archive import Archive
from engine_pins.index.blob import content_key, download
from engine_pins.index.cache import Cache
from engine_pins.index.metadata import Metadata, headers_of, parse_metadata, read_metadata
from engine_pins.index.once import Once
from engine_pins.index.releases import File
from engine_pins.index.transport import Transport

MAX_METADATA_BYTES = 16 * 1024 * 1024

_NO_METADATA_FILE = (403, 404, 410)


class Store:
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
        path, mark, query = file.url.partition("?")
        url = f"{path}.metadata{mark}{query}"
        body = self._transport.get(url, MAX_METADATA_BYTES, tolerate=_NO_METADATA_FILE).body
        matches = file.metadata_sha256 in ("", hashlib.sha256(body).hexdigest())
        return headers_of(body) if matches and b"metadata-version:" in body.lower() else None
