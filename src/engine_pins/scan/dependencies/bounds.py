"""The caps and floors that keep an engine's imports working."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.history import Edge, History, installable
from engine_pins.scan.dependencies.importer import Importer, read_importer
from engine_pins.scan.dependencies.imports import (
    broken_import,
    by_cause,
    declared_ranges,
    short_limit,
    unread_files,
)
from engine_pins.scan.dependencies.pairs import Break, Fit, Pair
from engine_pins.scan.view.answers import CAUSES, UNREADABLE
from engine_pins.scan.view.installation import Installation, blind_spot
from engine_pins.scan.wording import counted, some

_NAMED = 2
"""Dependencies named in the count of unknowns."""


@dataclass(frozen=True, slots=True)
class Bound:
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


@dataclass(frozen=True, slots=True)
class DerivedBounds:
    bounds: tuple[Bound, ...] = ()
    report: Report = field(default_factory=Report)
    undecided: frozenset[str] = frozenset()
    """Dependencies for which the absence of a bound proves nothing."""


def derive_bounds(
    index: Index,
    engine: str,
    versions: Mapping[str, str],
    allowed: Mapping[str, SpecifierSet],
    extras: Collection[str] = (),
    progress: Progress = no_progress,
) -> DerivedBounds:
    """Check each direct dependency as locked in `versions`, and at the newest that is allowed."""
    try:
        declared = declared_ranges(index, engine, versions[engine], extras)
        base = Installation(index, versions, declared)
        base.open_scanned(progress)
        importer = read_importer(base, base.require(engine), progress)
    except CouldNotLook as error:
        return DerivedBounds((), Report(unchecked=(blind_spot(error),)), frozenset(versions))

    bounds: list[Bound] = []
    reports = [Report(unchecked=tuple(unread_files(importer)))]
    fits: dict[str, Fit] = {}
    undecided = set(declared) - set(base.scanned)
    for done, name in enumerate(base.scanned, 1):
        progress(f"Checking the imports of {importer.layout}", done, len(base.scanned))
        try:
            pair = Pair(base, importer, name, base.require(name).top_levels)
            if importer.may_hide(base.require(name).top_levels):
                undecided.add(name)
            if not pair.is_used:
                continue
            fits[name] = pair.fit(versions[name])
            result = _derive(pair, fits[name], declared[name] & allowed.get(name, SpecifierSet()))
        except CouldNotLook as error:
            result = DerivedBounds((), Report(unchecked=(blind_spot(error),)), frozenset({name}))
        bounds += result.bounds
        reports.append(result.report)
        undecided |= result.undecided
    reports.append(_unknown_names(importer, fits))
    return DerivedBounds(tuple(bounds), Report.merge(reports), frozenset(undecided))


def _unknown_names(importer: Importer, fits: Mapping[str, Fit]) -> Report:
    """Counts alone: `pins scan --dependencies` has the examples."""
    providers = Counter(name for name, fit in fits.items() for _ in fit.unknown)
    if not providers:
        return Report()
    causes = Counter(CAUSES[why] for fit in fits.values() for why in fit.unknown.values())
    checked = counted(sum(fit.checked for fit in fits.values()), "name")
    shares = providers.most_common()
    if len(shares) > _NAMED + 1:
        shares[_NAMED:] = [("others", sum(number for _, number in shares[_NAMED:]))]
    where = ", ".join(f"{number} from {name}" for name, number in shares)
    what = f"{providers.total()} of the {checked} that {importer.layout} imports ({where})"
    why = ", ".join(f"{number} {cause}" for cause, number in causes.most_common())
    return Report(unchecked=(Unchecked(what, why),))


def _derive(pair: Pair, fit: Fit, allowed: SpecifierSet) -> DerivedBounds:
    base, name = pair.base, pair.provider
    locked = Version(base.versions[name])
    candidates = installable(base.index, name, allowed)
    # A lock says 2.6.0 where the index has 2.6.0+cpu.
    versions = sorted({locked, *(v for v in candidates if Version(v.public) != locked)})
    search = _Search(pair, versions, locked)
    bound = search.run()

    findings = [
        broken_import(pair, str(locked), cause, breaks)
        for cause, breaks in by_cause(fit.breaks).items()
        if breaks[0].in_function and not bound
    ]
    findings += search.warnings()
    is_undecided = search.unfixable or UNREADABLE in fit.unknown.values()
    return DerivedBounds(
        (bound,) if bound else (),
        Report(tuple(findings)),
        frozenset({name} if is_undecided else ()),
    )


class _Search:
    """Narrows a range of releases until both its newest and the one to be locked are sound."""

    def __init__(self, pair: Pair, versions: list[Version], locked: Version) -> None:
        self.pair, self.versions, self.locked = pair, versions, locked
        self.edges: dict[Symbol, list[Edge]] = {}
        self.unfixable: dict[Symbol, Version] = {}
        self.breaks: dict[Symbol, list[Break]] = {}

    def run(self) -> Bound | None:
        while found := self._new_breaks():
            history = History(self.pair, self.versions, set(found), at_top_only=True)
            for symbol, bad in found.items():
                self._narrow(history, symbol, bad)
        at_the_lock = {b.symbol: self.locked for b in self._breaks_at_top(self.locked)}
        if self.locked not in self.versions and not self.unfixable.keys() <= at_the_lock.keys():
            # Moving would only trade one break for another.
            self.unfixable = at_the_lock
            return None
        return self._bound()

    def warnings(self) -> list[Finding]:
        findings = []
        breaks = [item for symbol in self.unfixable for item in self.breaks[symbol]]
        for cause, group in by_cause(breaks).items():
            finding = broken_import(self.pair, str(self.unfixable[group[0].symbol]), cause, group)
            message = f"{finding.message}; no allowed release of {self.pair.provider} fixes it"
            findings.append(replace(finding, severity="warning", message=message))
        return findings

    def _breaks_at_top(self, version: Version) -> list[Break]:
        return [item for item in self.pair.fit(str(version)).breaks if not item.in_function]

    def _ends(self) -> list[Version]:
        nearest = min(max(self.locked, self.versions[0]), self.versions[-1])
        return list(dict.fromkeys((nearest, self.versions[-1])))

    def _new_breaks(self) -> dict[Symbol, Version]:
        found: dict[Symbol, Version] = {}
        for version in self._ends():
            at_top = self._breaks_at_top(version)
            for symbol in sorted({item.symbol for item in at_top} - {*self.unfixable, *found}):
                found[symbol] = version
                self.breaks[symbol] = [item for item in at_top if item.symbol == symbol]
        return found

    def _narrow(self, history: History, symbol: Symbol, bad: Version) -> None:
        if bad not in self.versions:
            return
        history = history.within(self.versions)
        ends = (end for end in self._ends() if history.works(symbol, end) is not False)
        good = next(ends, None) or history.nearest_good(symbol, bad, sure=True)
        if good is None:
            self.unfixable[symbol] = bad
            return
        edge = history.edge(symbol, good, bad)
        self.edges.setdefault(symbol, []).append(edge)
        self.versions = [
            v for v in self.versions if (v < edge.bad) == edge.is_removal and v != edge.bad
        ]

    def _bound(self) -> Bound | None:
        edges = [edge for group in self.edges.values() for edge in group]
        floor = max((edge for edge in edges if not edge.is_removal), default=None)
        cap = min((edge for edge in edges if edge.is_removal), default=None)
        sides = [edge for edge in (floor, cap) if edge]
        if not sides:
            return None
        nearest = floor if floor and self.locked < floor.good else sides[-1]
        reasons = "; and ".join(map(self._reason, sides))
        return Bound(
            self.pair.provider,
            ",".join(map(short_limit, sides)),
            str(nearest.good),
            f"{self.pair.importer.layout} imports {reasons}",
        )

    def _reason(self, edge: Edge) -> str:
        """Names all that is broken just beyond the edge."""
        breaks = [b for b in self._breaks_at_top(edge.bad) if b.symbol not in self.unfixable]
        symbols = [
            item.symbol for item in sorted(breaks, key=lambda item: (item.module, item.line))
        ]
        modules = {symbol.module for symbol in symbols}
        if len(modules) == 1 and all(symbol.name for symbol in symbols):
            what = f"{some(symbol.name for symbol in symbols)} from {symbols[0].module}"
        else:
            what = some(symbols)
        provider = self.pair.provider
        when = (
            f"gone in {provider} {edge.bad}"
            if edge.is_removal
            else f"new in {provider} {edge.good}"
        )
        return f"{what}, {when}"
