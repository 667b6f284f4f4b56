"""A folder of checksummed entries that any number of runs may share."""

import hashlib
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from engine_pins.formats.text import absolute
from engine_pins.workspace.atomic import draft_path

_LAYOUT = "v1"
_CHECKSUM_BYTES = 4


def cache_folder(environ: Mapping[str, str]) -> Path:
    if moved := environ.get("PINS_CACHE_DIR"):
        return absolute(os.path.expanduser(moved))
    from platformdirs import user_cache_path

    return user_cache_path("engine-pins", appauthor=False)


class Cache:
    """A damaged entry reads as a miss, and the next `put` replaces it. Keys are stored hashed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, kind: str, key: str) -> bytes | None:
        try:
            with open(self._path(kind, key), "rb") as file:
                checksum, data = file.read(_CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        return data if checksum == _checksum(key, data) else None

    def has(self, kind: str, key: str) -> bool:
        """Whether an entry is there, damaged or not."""
        return os.path.isfile(self._path(kind, key))

    def put(self, kind: str, key: str, data: bytes) -> bool:
        """False if the cache is full or read-only, which is no reason for a run to fail."""
        path = Path(self._path(kind, key))
        draft = draft_path(path, os.urandom(8).hex())
        try:
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "xb") as file:
                file.writelines((_checksum(key, data), data))
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            return False
        return True

    def _path(self, kind: str, key: str) -> str:
        name = hashlib.sha256(_encoded(key)).hexdigest()
        return os.path.join(self.folder, _LAYOUT, kind, name[:1], name[1:40])


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(_encoded(key), 1)).to_bytes(_CHECKSUM_BYTES)


def _encoded(key: str) -> bytes:
    return key.encode("utf-8", "surrogatepass")
