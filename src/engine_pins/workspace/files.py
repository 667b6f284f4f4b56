"""The workspace's files as one run sees them: the disk, under edits that aren't written yet."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from engine_pins.formats.locks import Lock, parse_lock
from engine_pins.formats.requirements import RequirementsFile, parse_requirements
from engine_pins.formats.text import Text, decode, read_bytes, relative

_Parsed = TypeVar("_Parsed")


class Files:
    """Reads each file once, and remembers what it read, so that a write can see a later edit."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.seen: dict[Path, bytes | None] = {}
        """What was on disk; None for a file that was absent."""
        self.seeds: dict[Path, bytes] = {}
        """What a pre-hook wrote over a lock, for uv to start from. The lock itself is as it was."""
        self.watch: Callable[[Path], object] = lambda path: None
        """Hears of each file that a result depends on. Code that reads one by itself calls it."""
        self._staged: dict[Path, bytes] = {}
        self._parsed: dict[tuple[Path, object], tuple[bytes, Any]] = {}

    def fork(self) -> "Files":
        """A view whose further edits don't reach this one."""
        fork = Files(self.root)
        fork.seen, fork.seeds, fork.watch = self.seen, self.seeds, self.watch
        fork._staged, fork._parsed = dict(self._staged), dict(self._parsed)
        return fork

    def seeded(self, lock: Path) -> "Files":
        """A view in which the lock holds the pins that a resolve starts from."""
        if lock not in self.seeds:
            return self
        view = self.fork()
        view.stage(lock, self.seeds[lock])
        return view

    def name(self, path: Path) -> str:
        return relative(path, self.root)

    def exists(self, path: Path) -> bool:
        self.watch(path)
        return path in self._staged or path.exists()

    def read(self, path: Path) -> bytes:
        if path in self._staged:
            return self._staged[path]
        self.watch(path)
        data = self.seen.get(path)
        if data is None:
            data = self.seen[path] = read_bytes(path)
        return data

    def text(self, path: Path) -> Text:
        return self.parsed(path, decode)

    def requirements(self, path: Path) -> RequirementsFile:
        """One file, without those that it includes."""
        return self.parsed(path, parse_requirements).valid()

    def lock(self, path: Path) -> Lock | None:
        if self.exists(path):
            return self.parsed(path, parse_lock)
        self.seen.setdefault(path, None)
        return None

    def parsed(self, path: Path, parse: Callable[[bytes, Path], _Parsed]) -> _Parsed:
        data = self.read(path)
        cached = self._parsed.get((path, parse))
        if cached is None or cached[0] is not data:
            cached = self._parsed[path, parse] = (data, parse(data, path))
        value: _Parsed = cached[1]
        return value

    def stage(self, path: Path, data: bytes) -> None:
        if path not in self.seen:
            self.seen[path] = read_bytes(path) if path.exists() else None
        self._staged[path] = data

    def forget_all_but(self, kept: Collection[Path]) -> None:
        """Read the other files afresh: a script that the run started may have rewritten them."""
        for path in self.seen.keys() - {*kept, *self._staged}:
            del self.seen[path]

    @property
    def changed(self) -> dict[Path, bytes]:
        """The staged files that differ from the disk."""
        staged = sorted(self._staged.items())
        return {path: data for path, data in staged if data != self.seen.get(path)}
