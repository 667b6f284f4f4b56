"""A folder of checksummed entries that any number of runs may share."""

import hashlib
import os
import sys
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine_pins.formats.text import absolute
from engine_pins.workspace.atomic import draft_path

KEEP_DAYS = 30
"""How long an entry outlives its last use."""

_DAY = 24 * 60 * 60
_LAYOUT = "v1"
_CHECKSUM_BYTES = 4
# The folder may be one that the user shares with other files, so only these names are removed.
_OWN_FILES = (f"*/[0-9a-f]/{'[0-9a-f]' * 39}", "*/[0-9a-f]/.pins-*.tmp")


class Removed(NamedTuple):
    """What pruning took out of the cache."""

    entries: int
    size: int


def cache_folder(environ: Mapping[str, str]) -> Path:
    if moved := environ.get("PINS_CACHE_DIR"):
        return absolute(os.path.expanduser(moved))
    if sys.platform == "linux":
        # As platformdirs does, whose import would be a fifth of `pins check`.
        base = environ.get("XDG_CACHE_HOME", "")
        return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "engine-pins")
    from platformdirs import user_cache_path

    return user_cache_path("engine-pins", appauthor=False)


class Cache:
    """A damaged entry reads as a miss, and the next `put` replaces it. Keys are stored hashed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, kind: str, key: str) -> bytes | None:
        path = self._path(kind, key)
        try:
            with open(path, "rb") as file:
                checksum, data = file.read(_CHECKSUM_BYTES), file.read()
                last_use = os.fstat(file.fileno()).st_mtime
        except OSError:
            return None
        if checksum != _checksum(key, data):
            return None
        # Many file systems keep no access times.
        if time.time() - last_use > _DAY:
            with suppress(OSError):
                os.utime(path)
        return data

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

    def prune(self, keep_days: float = KEEP_DAYS) -> Removed:
        """Remove the entries that have gone unused for longer than this."""
        oldest_kept = time.time() - keep_days * _DAY
        entries = size = 0
        for path in self._own_files():
            # Another run may be pruning too.
            with suppress(FileNotFoundError):
                status = path.lstat()
                if status.st_mtime < oldest_kept:
                    path.unlink()
                    entries += 1
                    size += status.st_size
        return Removed(entries, size)

    def clean(self) -> Removed:
        return self.prune(keep_days=float("-inf"))

    def prune_once_a_day(self) -> None:
        """For a run that can fetch again what goes: offline, old entries may be all there is."""
        marker = self.folder / _LAYOUT / "pruned"
        with suppress(OSError):
            if not marker.exists() or time.time() - marker.stat().st_mtime > _DAY:
                marker.touch()
                self.prune()

    def _own_files(self) -> Iterator[Path]:
        for pattern in _OWN_FILES:
            yield from (self.folder / _LAYOUT).glob(pattern)

    def _path(self, kind: str, key: str) -> str:
        name = hashlib.sha256(_encoded(key)).hexdigest()
        return os.path.join(self.folder, _LAYOUT, kind, name[:1], name[1:40])


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(_encoded(key), 1)).to_bytes(_CHECKSUM_BYTES)


def _encoded(key: str) -> bytes:
    return key.encode("utf-8", "surrogatepass")
