"""Searches a provider's releases for where an import starts or stops working."""

from collections.abc import Callable, Collection
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from packaging.version import Version

from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.pairs import Break, Fit, Pair
from engine_pins.scan.dependencies.releases import around, close_in, farther
from engine_pins.scan.view.answers import UNREADABLE


class Edge(NamedTuple):
    """Two neighbouring releases."""

    good: Version
    bad: Version

    @property
    def is_removal(self) -> bool:
        return self.good < self.bad

    @property
    def specifier(self) -> str:
        """The one that keeps to the good side: `<5.17`, `>=2.25`."""
        text = max(self).public
        while text.endswith(".0"):
            text = text.removesuffix(".0")
        return f"<{text}" if self.is_removal else f">={text}"


class History:
    """Some symbols that an importer takes, through the provider's releases."""

    def __init__(
        self,
        pair: Pair,
        symbols: Collection[Symbol],
        matters: Callable[[Break], bool] = lambda _: True,
    ) -> None:
        """All the symbols are judged in each release that is opened, so their searches share it."""
        self._pair, self._symbols, self._matters = pair, symbols, matters
        self._pairs: dict[Version, Pair] = {}
        self._fits: dict[Version, Fit] = {}

    @cached_property
    def versions(self) -> list[Version]:
        """Those to search, ascending. It is all of them until a caller sets fewer."""
        index = self._pair.packages.installation.index
        return around(index, self._pair.provider, self.locked)

    @property
    def locked(self) -> Version:
        return Version(self._pair.packages.versions[self._pair.provider])

    def once_had(self, symbol: Symbol) -> bool:
        """Whether an earlier release surely has it."""
        for position in farther(self.versions.index(self.locked), len(self.versions), -1):
            if self._with_release(self.versions[position]).packages.surely_has(symbol):
                return True
        return False

    def works(self, symbol: Symbol, version: Version) -> bool | None:
        fit = self._fit(version)
        for item in fit.breaks:
            if symbol in (item.symbol, item.cause) and self._matters(item):
                return False
        return None if symbol in fit.unknown else True

    def nearest_good(self, symbol: Symbol, bad: Version, *, sure: bool) -> Version | None:
        """Unless it must be `sure`, a release that may well have the symbol will do."""
        start, count = self.versions.index(bad), len(self.versions)
        for both_ways in zip_longest(farther(start, count, -1), farther(start, count, 1)):
            for version in (self.versions[at] for at in both_ways if at is not None):
                works = self.works(symbol, version)
                if works is None and not sure:
                    works = self._fit(version).unknown[symbol] != UNREADABLE
                if works:
                    return version
        return None

    def edge(self, symbol: Symbol, good: Version, bad: Version) -> Edge:
        def is_bad(version: Version) -> bool:
            return self.works(symbol, version) is False

        return Edge(*close_in(self.versions, good, bad, is_bad))

    def _fit(self, version: Version) -> Fit:
        if version not in self._fits:
            self._fits[version] = self._with_release(version).fit(self._symbols)
        return self._fits[version]

    def _with_release(self, version: Version) -> Pair:
        if version not in self._pairs:
            self._pairs[version] = self._pair.with_version(self._pair.provider, version)
        return self._pairs[version]
