"""The options of an engine's releases, read once for each file and kept in the cache."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

from packaging.version import Version

from engine_pins.findings import PinsError, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.scan.launch.engine import SERVER, Engine, Option, Options, Source

# Raise this when a reader learns something, so that what it cached before is read again.
_READER_VERSION = 1
_BATCH = 4


@dataclass(frozen=True, slots=True)
class Removal:
    last: str
    """The last release that had it."""
    removed_in: str
    option: Option


class Releases:
    def __init__(self, engine: Engine, index: Index, progress: Progress) -> None:
        self.engine = engine
        self.unchecked: list[Unchecked] = []
        self._index = index
        self._progress = progress
        self._options: dict[tuple[str, str], Options] = {}
        self._strays: dict[str, frozenset[str]] = {}

    def options(self, version: str, entry: str = SERVER) -> Options:
        if (version, entry) not in self._options:
            data = self._cached(
                version, entry, lambda s: asdict(self.engine.read_options(s, entry))
            )
            self._options[version, entry] = _options_from(data)
        return self._options[version, entry]

    def reads_variable(self, version: str, name: str) -> bool:
        if name in self.options(version).variables:
            return True
        if version not in self._strays:
            read = self.engine.read_stray_variables
            self._strays[version] = frozenset(self._cached(version, "stray variables", read))
        return name in self._strays[version]

    def removal(self, version: str, find: Callable[[Options], Option | None]) -> Removal | None:
        """The latest removal before `version`. A name may come back, so this can't bisect."""
        if self.unchecked:
            return None
        try:
            return self._walk_back(version, find)
        except PinsError as error:
            what = f"which release of {self.engine.name} removed an option, and what replaced it"
            self.unchecked.append(Unchecked(what, str(error)))
            return None

    def _walk_back(self, version: str, find: Callable[[Options], Option | None]) -> Removal | None:
        earlier = [
            release.version
            for release in self._index.releases(self.engine.name, ignore_cutoff=True)
            if Version(self.engine.oldest) <= release.version < Version(version)
            and not release.version.is_prerelease
            and release.files
        ]
        # The first release of each minor series tells which series to look through.
        firsts = sorted({v.release[:2]: v for v in reversed(earlier)}.values(), reverse=True)
        for position, first in enumerate(firsts):
            if position % _BATCH == 1:
                self._read_ahead(firsts[position : position + _BATCH])
                self._progress(f"Reading earlier {self.engine.name}", position, len(firsts))
            if find(self.options(str(first))):
                end = firsts[position - 1] if position else Version(version)
                return self._last_with([v for v in earlier if first <= v < end], end, find)
        return None

    def _last_with(
        self, series: Sequence[Version], after: Version, find: Callable[[Options], Option | None]
    ) -> Removal | None:
        for candidate in reversed(series):
            if option := find(self.options(str(candidate))):
                return Removal(str(candidate), str(after), option)
            after = candidate
        return None

    def _read_ahead(self, versions: Sequence[Version]) -> None:
        with ThreadPoolExecutor(_BATCH) as pool:
            # A failure shows again, in order, if that release turns out to be needed.
            for version in versions:
                pool.submit(self.options, str(version))

    def _cached(self, version: str, part: str, read: Callable[[Source], Any]) -> Any:
        archive = self._index.open(self.engine.name, version)
        key = f"{archive.key} {part} {_READER_VERSION}"
        data = self._index.cache.get("launch-options", key)
        if data is None:
            data = json.dumps(read(archive)).encode()
            self._index.cache.put("launch-options", key, data)
        return json.loads(data)


def _options_from(data: dict[str, Any]) -> Options:
    def table(entries: dict[str, Any]) -> dict[str, Option]:
        return {name: Option(**fields) for name, fields in entries.items()}

    tables = {name: table(data[name]) for name in ("flags", "shorthands", "variables")}
    configs = {name: table(keys) for name, keys in data["configs"].items()}
    return Options(**{**data, **tables, "configs": configs})
