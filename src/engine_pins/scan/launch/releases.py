"""The options of an engine's releases, read once for each file and kept in the cache."""

import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from packaging.version import Version

from engine_pins.engines.engine import SERVER, Engine
from engine_pins.engines.options import Option, Options, ReleaseFiles
from engine_pins.findings import PinsError, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress

# Raise this when a reader learns something, so that what it cached before is read again.
_READER_VERSION = 2
_BATCH = 4

Find = Callable[[Options], Option | None]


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
        self._words: dict[str, str] = {}
        self._strays: dict[str, frozenset[str]] = {}

    def options(self, version: str, entry: str = SERVER) -> Options:
        if (version, entry) not in self._options:
            data = self._cached(
                version, entry, lambda s: asdict(self.engine.load_reader().read_options(s, entry))
            )
            self._options[version, entry] = _options_from(data)
        return self._options[version, entry]

    def reads_variable(self, version: str, name: str) -> bool:
        if name in self.options(version).variables:
            return True
        if version not in self._strays:
            read = self.engine.load_reader().read_stray_variables
            self._strays[version] = frozenset(self._cached(version, "stray variables", read))
        return name in self._strays[version]

    def may_have(self, version: str, name: str) -> bool:
        """A quick look that spares reading the options of a release that never says `name`."""

        def read(source: ReleaseFiles) -> str:
            return " ".join(
                sorted({*_words_in(self.engine.load_reader().read_declarations(source))})
            )

        if version not in self._words:
            self._words[version] = self._cached(version, "words", read)
        # A parser makes `--no-x` and `--disable-x` of other names.
        stem = re.sub(r"\A_*(?:no_)?(?:enable_|disable_)?", "", " ".join(_words_in(name)))
        return all(word in self._words[version] for word in stem.split())

    def removal(self, version: str, name: str, find: Find) -> Removal | None:
        """The latest removal before `version`. A name may come back, so this can't bisect."""
        if self.unchecked:
            return None
        try:
            return self._walk_back(version, name, find)
        except PinsError as error:
            what = f"which release of {self.engine.name} removed an option, and what replaced it"
            self.unchecked.append(Unchecked(what, str(error)))
            return None

    @cached_property
    def _versions(self) -> list[Version]:
        releases = self._index.releases(self.engine.name, ignore_cutoff=True)
        oldest = Version(self.engine.oldest)
        return [r.version for r in releases if r.version >= oldest and not r.version.is_prerelease]

    def _walk_back(self, version: str, name: str, find: Find) -> Removal | None:
        earlier = [v for v in self._versions if v < Version(version)]
        # The last release of each minor series tells which series to look through. For what
        # the oldest series dropped, no series before it can.
        lasts = sorted({*{v.release[:2]: v for v in earlier}.values(), *earlier[:1]}, reverse=True)
        for position, last in enumerate(lasts):
            if position % _BATCH == 1:
                self._read_ahead(lasts[position : position + _BATCH])
            if self.may_have(str(last), name) and find(self.options(str(last))):
                end = lasts[position - 1] if position else Version(version)
                return self._last_with([v for v in earlier if last <= v < end], end, find)
        return None

    def _last_with(self, series: Sequence[Version], after: Version, find: Find) -> Removal | None:
        for candidate in reversed(series):
            if option := find(self.options(str(candidate))):
                return Removal(str(candidate), str(after), option)
            after = candidate
        return None

    def _read_ahead(self, versions: Sequence[Version]) -> None:
        unread = [str(v) for v in versions if str(v) not in self._words]
        label = f"Reading earlier releases of {self.engine.name}"
        with ThreadPoolExecutor(_BATCH) as pool:
            # A failure shows again, in order, if that release turns out to be needed.
            reads = [pool.submit(self.may_have, version, "") for version in unread]
            for done, _ in enumerate(as_completed(reads), 1):
                self._progress(label, done, len(reads))

    def _cached(self, version: str, part: str, read: Callable[[ReleaseFiles], Any]) -> Any:
        archive = self._index.open(self.engine.name, version)
        key = f"{archive.key} {part} {_READER_VERSION}"
        data = self._index.cache.get("launch-options", key)
        if data is None:
            data = json.dumps(read(archive)).encode()
            self._index.cache.put("launch-options", key, data)
        return json.loads(data)


def _words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("-", "_"))


def _options_from(data: dict[str, Any]) -> Options:
    def table(entries: dict[str, Any]) -> dict[str, Option]:
        return {name: Option(**fields) for name, fields in entries.items()}

    tables = {name: table(data[name]) for name in ("flags", "shorthands", "variables")}
    configs = {name: table(keys) for name, keys in data["configs"].items()}
    return Options(**{**data, **tables, "configs": configs})
