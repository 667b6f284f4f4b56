"""A set of releases as if they were installed together, each opened when it is first needed."""

import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property
from typing import TypeVar

from engine_pins.findings import CouldNotLook, Unchecked
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.view.layout import Layout, ModuleFile

_PARALLEL_REQUESTS = 8
_worker = threading.local()
_Result = TypeVar("_Result")


class Installation:
    """Says which package has a module."""

    def __init__(self, index: Index, versions: Mapping[str, str], scanned: Collection[str]) -> None:
        """Only the `scanned` packages answer for a name. The others are read to follow a lead."""
        self.index = index
        self.versions = dict(versions)
        self.scanned = tuple(name for name in scanned if name in versions)
        self.failures: dict[str, Unchecked] = {}
        """The packages that couldn't be opened."""
        self._layouts: dict[tuple[str, str], Layout] = {}
        self._providers: dict[str, list[Layout]] = {}

    def with_versions(self, changed: Mapping[str, str], scanned: Collection[str]) -> "Installation":
        other = Installation(self.index, {**self.versions, **changed}, scanned)
        other._layouts = self._layouts
        other.failures = {name: why for name, why in self.failures.items() if name not in changed}
        return other

    def open_scanned(self, progress: Progress = no_progress) -> None:
        for done, _ in enumerate(in_parallel(self.layout, self.scanned), 1):
            progress("Listing packages", done, len(self.scanned))
        layouts = [layout for layout in map(self.layout, self.scanned) if layout]
        wheels = [layout for layout in layouts if layout.archive.file.is_wheel]
        roots = {root for wheel in wheels for root in wheel.added_roots}
        for wheel in wheels:
            wheel.take_roots(roots)

    def require(self, name: str) -> Layout:
        """Raises CouldNotLook."""
        key = name, self.versions[name]
        if key not in self._layouts:
            self._layouts[key] = Layout(*key, self.index.open(*key))
        return self._layouts[key]

    def layout(self, name: str) -> Layout | None:
        """None, with an entry in `failures`, for a package that can't be opened."""
        if name not in self.failures:
            try:
                return self.require(name)
            except CouldNotLook as error:
                self.failures[name] = blind_spot(error)
        return None

    @cached_property
    def scanned_top_levels(self) -> frozenset[str]:
        layouts = filter(None, map(self.layout, self.scanned))
        return frozenset(top_level for layout in layouts for top_level in layout.top_levels)

    def providers(self, top_level: str) -> list[Layout]:
        """The packages that put files there: scanned ones, and others whose name suggests it."""
        if top_level in sys.stdlib_module_names:
            return []
        if top_level not in self._providers:
            related = (name for name in self.versions if _words(name) & _words(top_level))
            layouts = map(self.layout, dict.fromkeys((*self.scanned, *related)))
            self._providers[top_level] = [
                layout for layout in layouts if layout and top_level in layout.top_levels
            ]
        return self._providers[top_level]

    def has_lost(self, name: str, top_level: str) -> bool:
        """Whether a module that a package once had is gone, and not split off into a dependency."""
        if self.providers(top_level):
            return False
        needs = self.index.metadata(name, self.versions[name]).requires
        kin = _words(name) | _words(top_level)
        return not any(_words(need.name) & kin for need in needs if "extra" not in str(need.marker))

    def find(self, module: str) -> ModuleFile | None:
        providers = self.providers(module.partition(".")[0])
        files = [layout.modules[module] for layout in providers if module in layout.modules]
        return min(files, key=lambda file: file.kind == "namespace", default=None)

    def owner(self, dotted: str) -> str | None:
        """The scanned package that answers for a module or a name in one."""
        if dotted.partition(".")[0] not in self.scanned_top_levels:
            return None
        while dotted and not (file := self.find(dotted)):
            dotted = dotted.rpartition(".")[0]
        return file.layout.name if dotted and file and file.layout.name in self.scanned else None


def in_parallel(look_up: Callable[[str], _Result], names: Iterable[str]) -> Iterator[_Result]:
    """For work that waits on the index."""
    abandoned = threading.Event()

    def join_pool() -> None:
        _worker.abandoned = abandoned

    pool = ThreadPoolExecutor(_PARALLEL_REQUESTS, initializer=join_pool)
    try:
        yield from pool.map(look_up, names)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For a long job of `in_parallel` to call often, so that an interrupt need not wait for it."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned and abandoned.is_set():
        raise CancelledError


def blind_spot(error: CouldNotLook) -> Unchecked:
    """A package that no index has, such as one from a URL, is unchecked but is no failure."""
    return replace(error.unchecked, could_not_look=not isinstance(error, UnknownPackage))


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(re.split(r"[-_.]", name.lower())) - {"", "py", "python"}
