"""The cap or floor on a provider that keeps an importer's imports working."""

from collections.abc import Callable
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.history import Edge, History
from engine_pins.scan.dependencies.pairs import Break, Pair
from engine_pins.scan.dependencies.releases import around
from engine_pins.scan.wording import some


@dataclass(frozen=True, slots=True)
class Bound:
    """A range that a package must keep to, so that an import works."""

    package: str
    specifier: str
    """`<5.17`, `>=2.25`, or a floor and a cap together."""
    nearest_good: str
    """The release at the bound's edge; of two edges, the one nearer to the locked version."""
    reason: str
    """It begins with the importer's name."""
    importer: str = field(default="", compare=False)
    """The package whose import needs it. It is `package` itself where the importer moves."""

    def __str__(self) -> str:
        return f"{self.package}{self.specifier}"

    def admits(self, version: str) -> bool:
        return SpecifierSet(self.specifier).contains(version, prereleases=True)


class BoundSearch:
    """Narrows the provider's releases until the one to be locked is sound.

    With `looks_ahead` the newest must be sound too, since the next refresh would take it.
    """

    def __init__(
        self,
        pair: Pair,
        allowed: SpecifierSet,
        matters: Callable[[Break], bool],
        *,
        looks_ahead: bool,
    ) -> None:
        self._pair, self._matters, self._looks_ahead = pair, matters, looks_ahead
        self._locked = Version(pair.packages.versions[pair.provider])
        index = pair.packages.installation.index
        self._versions = around(index, pair.provider, self._locked, allowed)
        self._edges: list[Edge] = []
        self._unfixable: set[Symbol] = set()
        self._breaks: dict[Version, list[Break]] = {}

    def run(self) -> Bound | None:
        """Raises CouldNotLook."""
        while broken := self._still_broken():
            history = History(self._pair, set(broken), self._matters)
            for symbol, bad in broken.items():
                if bad in self._versions:
                    self._narrow(history, symbol, bad)
        broken_now = {item.symbol for item in self._breaks_in(self._locked)}
        if self._locked not in self._versions and not self._unfixable <= broken_now:
            return None  # Moving would only trade one break for another.
        return self._bound()

    def _breaks_in(self, version: Version) -> list[Break]:
        if version not in self._breaks:
            fit = self._pair.with_version(self._pair.provider, version).fit()
            self._breaks[version] = list(filter(self._matters, fit.breaks))
        return self._breaks[version]

    def _must_be_sound(self) -> list[Version]:
        oldest, newest = self._versions[0], self._versions[-1]
        nearest = min(max(self._locked, oldest), newest)
        return [nearest, newest] if self._looks_ahead else [nearest]

    def _still_broken(self) -> dict[Symbol, Version]:
        broken: dict[Symbol, Version] = {}
        for version in self._must_be_sound():
            for symbol in sorted({item.symbol for item in self._breaks_in(version)}):
                if symbol not in self._unfixable:
                    broken.setdefault(symbol, version)
        return broken

    def _narrow(self, history: History, symbol: Symbol, bad: Version) -> None:
        history.versions = self._versions
        ends = (end for end in self._must_be_sound() if history.works(symbol, end) is not False)
        good = next(ends, None) or history.nearest_good(symbol, bad, sure=True)
        if good is None:
            self._unfixable.add(symbol)
            return
        edge = history.edge(symbol, good, bad)
        self._edges.append(edge)
        if edge.is_removal:
            self._versions = [version for version in self._versions if version < edge.bad]
        else:
            self._versions = [version for version in self._versions if version > edge.bad]

    def _bound(self) -> Bound | None:
        floor = max((edge for edge in self._edges if not edge.is_removal), default=None)
        cap = min((edge for edge in self._edges if edge.is_removal), default=None)
        sides = [edge for edge in (floor, cap) if edge]
        if not sides:
            return None
        nearest = floor if floor and self._locked < floor.good else sides[-1]
        reasons = "; and ".join(map(self._reason, sides))
        return Bound(
            self._pair.provider,
            ",".join(edge.specifier for edge in sides),
            str(nearest.good),
            f"{self._pair.release.layout} imports {reasons}",
            self._pair.importer,
        )

    def _reason(self, edge: Edge) -> str:
        """Names all that is broken just beyond the edge."""
        breaks = [item for item in self._breaks_in(edge.bad) if item.symbol not in self._unfixable]
        when = "gone" if edge.is_removal else "new"
        return f"{names_of(breaks)}, {when} in {self._pair.provider} {max(edge)}"


def names_of(breaks: list[Break]) -> str:
    """`a and b from lib.util`."""
    symbols = [item.symbol for item in sorted(breaks, key=lambda item: (item.module, item.line))]
    modules = {symbol.module for symbol in symbols}
    if len(modules) == 1 and all(symbol.name for symbol in symbols):
        return f"{some(symbol.name for symbol in symbols)} from {symbols[0].module}"
    return some(symbols)
