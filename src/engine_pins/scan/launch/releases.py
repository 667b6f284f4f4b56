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
from engine_pins.engines.metrics import read_metrics
from engine_pins.engines.options import Option, Options, ReleaseFiles
from engine_pins.findings import PinsError, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress

# Raise this when a reader learns something, so that what it cached before is read again.
_READER_VERSION = 5
_BATCH = 4

Find = Callable[[Options], Option | None]
_LookUp = Callable[[str], Option | None]
_Metrics = dict[str, str | None]
_Fetch = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Removal:
    """When a name left the engine, and what it was until then."""

    last: str
    """The last release that had it."""
    removed_in: str
    option: Option


class Releases:
    """Reads a release when it is first asked about."""

    def __init__(self, engine: Engine, index: Index, progress: Progress) -> None:
        self.engine = engine
        self.unchecked: list[Unchecked] = []
        self._index = index
        self._progress = progress
        self._parts: dict[tuple[str, str], Any] = {}
        self._options: dict[tuple[str, str], Options] = {}

    def options(self, version: str, entry: str = SERVER) -> Options:
        def read(files: ReleaseFiles) -> dict[str, Any]:
            return asdict(self.engine.load_reader().read_options(files, entry))

        if (version, entry) not in self._options:
            self._options[version, entry] = _options_from(self._cached(version, entry, read))
        return self._options[version, entry]

    def reads_variable(self, version: str, name: str) -> bool:
        def read(files: ReleaseFiles) -> Sequence[str]:
            return self.engine.load_reader().read_stray_variables(files)

        if name in self.options(version).variables:
            return True
        return name in self._cached(version, "stray variables", read)

    def may_have(self, version: str, name: str) -> bool:
        """A quick look that spares reading the options of a release that never says `name`."""

        def read(files: ReleaseFiles) -> str:
            declarations = self.engine.load_reader().read_declarations(files)
            return " ".join(sorted(set(_words_in(declarations))))

        words = self._cached(version, "words", read)
        # A parser makes `--no-x` and `--disable-x` of other names.
        stem = re.sub(r"\A_*(?:no_)?(?:enable_|disable_)?", "", " ".join(_words_in(name)))
        return all(word in words for word in stem.split())

    def metrics(self, version: str, *, everywhere: bool = False) -> _Metrics:
        def read(files: ReleaseFiles) -> _Metrics:
            return read_metrics(files, self.engine.name, everywhere=everywhere)

        metrics: _Metrics = self._cached(version, "all metrics" if everywhere else "metrics", read)
        return metrics

    def exists(self, version: str) -> bool:
        return Version(version) in self._published

    def removal(self, version: str, name: str, find: Find) -> Removal | None:
        """The latest removal of an option before `version`."""

        def look_up(earlier: str) -> Option | None:
            return find(self.options(earlier)) if self.may_have(earlier, name) else None

        return self._latest_removal(version, look_up, lambda earlier: self.may_have(earlier, ""))

    def metric_removal(self, version: str, name: str) -> Removal | None:
        def look_up(earlier: str) -> Option | None:
            metrics = self.metrics(earlier)
            return Option(name, advice=metrics[name]) if name in metrics else None

        return self._latest_removal(version, look_up, self.metrics)

    @cached_property
    def _published(self) -> list[Version]:
        return [each.version for each in self._index.releases(self.engine.name, ignore_cutoff=True)]

    def _latest_removal(self, version: str, look_up: _LookUp, fetch: _Fetch) -> Removal | None:
        """A name may come back, so this can't bisect."""
        if self.unchecked:
            return None
        try:
            return self._walk_back(Version(version), look_up, fetch)
        except PinsError as error:
            what = f"which release of {self.engine.name} removed an option, and what replaced it"
            self.unchecked.append(Unchecked(what, str(error)))
            return None

    def _walk_back(self, version: Version, look_up: _LookUp, fetch: _Fetch) -> Removal | None:
        oldest = Version(self.engine.oldest)
        earlier = [v for v in self._published if oldest <= v < version and not v.is_prerelease]
        # The last release of each series tells which series to look through. For what the
        # oldest series dropped, no series before it can.
        by_series = {each.release[: self.engine.series_length]: each for each in earlier}
        lasts = sorted({*by_series.values(), *earlier[:1]}, reverse=True)
        after = version
        for position, last in enumerate(lasts):
            if position % _BATCH == 1:
                self._read_ahead(lasts[position : position + _BATCH], fetch)
            if not look_up(str(last)):
                after = last
                continue
            for candidate in reversed([each for each in earlier if last <= each < after]):
                if option := look_up(str(candidate)):
                    return Removal(str(candidate), str(after), option)
                after = candidate
        return None

    def _read_ahead(self, versions: Sequence[Version], fetch: _Fetch) -> None:
        label = f"Reading earlier releases of {self.engine.name}"
        with ThreadPoolExecutor(_BATCH) as pool:
            # A failure shows again, in order, if that release turns out to be needed.
            reads = [pool.submit(fetch, str(version)) for version in versions]
            for done, _ in enumerate(as_completed(reads), 1):
                self._progress(label, done, len(reads))

    def _cached(self, version: str, part: str, read: Callable[[ReleaseFiles], Any]) -> Any:
        if (version, part) not in self._parts:
            archive = self._index.open(self.engine.name, version)
            key = f"{archive.key} {part} {_READER_VERSION}"
            data = self._index.cache.get("launch-options", key)
            if data is None:
                data = json.dumps(read(archive)).encode()
                self._index.cache.put("launch-options", key, data)
            self._parts[version, part] = json.loads(data)
        return self._parts[version, part]


def _words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("-", "_"))


def _options_from(data: dict[str, Any]) -> Options:
    def table(entries: dict[str, Any]) -> dict[str, Option]:
        return {name: Option(**fields) for name, fields in entries.items()}

    tables = {name: table(data[name]) for name in ("flags", "shorthands", "keywords", "variables")}
    configs = {name: table(keys) for name, keys in data["configs"].items()}
    return Options(**{**data, **tables, "configs": configs})
