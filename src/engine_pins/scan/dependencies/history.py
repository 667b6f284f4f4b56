"""Searches a provider's releases for where an import starts or stops working."""

from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.index.client import Index
from engine_pins.index.releases import admits_python
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.pairs import Pair
from engine_pins.scan.view.answers import UNREADABLE


class Edge(NamedTuple):
    """Two neighbouring releases."""

    good: Version
    bad: Version

    @property
    def is_removal(self) -> bool:
        return self.good < self.bad


def installable(index: Index, name: str, allowed: SpecifierSet | None = None) -> list[Version]:
    """The final releases within the cut-off that a resolver could take, ascending."""
    target = index.target
    return [
        release.version
        for release in index.releases(name)
        if not release.yanked and not release.version.is_prerelease
        if allowed is None or allowed.contains(release.version)
        if release.wheels_for(target)
        or (release.sdist and admits_python(release.sdist.requires_python, target.python))
    ]


def farther(start: int, count: int, step: int) -> Iterator[int]:
    """Positions at doubling distances from `start`, up to the first or the last of `count`."""
    end = 0 if step < 0 else count - 1
    distance = 1
    while distance < abs(end - start):
        yield start + step * distance
        distance *= 2
    if end != start:
        yield end


class History:
    def __init__(
        self,
        pair: Pair,
        versions: Sequence[Version],
        symbols: Collection[Symbol],
        *,
        at_top_only: bool = False,
    ) -> None:
        """All the symbols are judged in each release that is opened, so their searches share it."""
        self._pair, self._versions, self._symbols = pair, versions, symbols
        self._at_top_only = at_top_only

    def within(self, versions: Sequence[Version]) -> "History":
        return History(self._pair, versions, self._symbols, at_top_only=self._at_top_only)

    def works(self, symbol: Symbol, version: Version) -> bool | None:
        fit = self._pair.fit(str(version), self._symbols)
        breaks = (item for item in fit.breaks if not (self._at_top_only and item.in_function))
        if any(symbol in (item.symbol, item.cause) for item in breaks):
            return False
        return None if symbol in fit.unknown else True

    def nearest_good(self, symbol: Symbol, bad: Version, *, sure: bool) -> Version | None:
        """Unless it must be `sure`, a release that may well have the symbol will do."""
        start, count = self._versions.index(bad), len(self._versions)
        sides = zip_longest(farther(start, count, -1), farther(start, count, 1))
        for version in (self._versions[at] for both in sides for at in both if at is not None):
            works = self.works(symbol, version)
            if works or (works is None and not sure and self._is_readable(symbol, version)):
                return version
        return None

    def edge(self, symbol: Symbol, good: Version, bad: Version) -> Edge:
        good_at, bad_at = self._versions.index(good), self._versions.index(bad)
        while abs(good_at - bad_at) > 1:
            middle = (good_at + bad_at) // 2
            if self.works(symbol, self._versions[middle]) is False:
                bad_at = middle
            else:
                good_at = middle
        return Edge(self._versions[good_at], self._versions[bad_at])

    def _is_readable(self, symbol: Symbol, version: Version) -> bool:
        return self._pair.fit(str(version), self._symbols).unknown[symbol] != UNREADABLE
