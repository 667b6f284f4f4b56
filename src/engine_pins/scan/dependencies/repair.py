"""The ways to mend a pair: move the importer, or bound the provider."""

from collections.abc import Callable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.scan.dependencies.bounds import Bound, BoundSearch, names_of
from engine_pins.scan.dependencies.history import Edge
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.pairs import Break, Pair
from engine_pins.scan.dependencies.reach import Distance, Reach
from engine_pins.scan.dependencies.releases import around, close_in, declared_ranges, farther


@dataclass(frozen=True)
class Repair:
    """The ways to mend one package's imports of another."""

    bounds: tuple[Bound, ...]
    """Best first. Any one of them is enough."""
    failure: Finding
    """What to report if none of them resolves."""


def find_bounds(pair: Pair, lock: ScannedLock, reach: Reach) -> list[Bound]:
    """Those that move a package forward come first. Raises CouldNotLook."""
    bounds = []
    is_engine = pair.importer in lock.engines
    if not is_engine:
        bounds.append(_move_importer(pair, lock, reach))
    if pair.provider_version:
        allowed = provider_range(pair, lock)
        matters = is_error_in(pair.importer, reach)
        bounds.append(BoundSearch(pair, allowed, matters, looks_ahead=is_engine).run())

    def goes_back(bound: Bound) -> bool:
        return Version(bound.nearest_good) < Version(lock.versions[bound.package])

    return sorted(filter(None, bounds), key=goes_back)


def is_error_in(importer: str, reach: Reach) -> Callable[[Break], bool]:
    def is_error(item: Break) -> bool:
        return not item.in_function and reach.distance(importer, item.module) is Distance.LOADED

    return is_error


def errors_of(pair: Pair, reach: Reach) -> list[Break]:
    return list(filter(is_error_in(pair.importer, reach.among(pair.packages)), pair.fit().breaks))


def provider_range(pair: Pair, lock: ScannedLock) -> SpecifierSet:
    """What the deliberate pins, the importer and the engines let the provider be."""
    allowed = lock.allowed.get(pair.provider, SpecifierSet())
    is_declared = False
    for name in {pair.importer, *lock.engines} & set(pair.packages.readable):
        declared = lock.declared_by(name)
        is_declared |= pair.provider in declared
        allowed &= declared.get(pair.provider, SpecifierSet())
    if not is_declared and pair.importer in lock.engines:
        # It comes by way of others, as from a meta-package, and moves only as far as they allow.
        for name in pair.packages.readable:
            allowed &= lock.declared_by(name).get(pair.provider, SpecifierSet())
    return allowed


def _move_importer(pair: Pair, lock: ScannedLock, reach: Reach) -> Bound | None:
    """To its nearest release that works: a newer one if there is any."""
    locked = Version(lock.versions[pair.importer])
    versions = around(lock.index, pair.importer, locked, lock.allowed.get(pair.importer))

    def is_bad(version: Version) -> bool:
        return bool(errors_of(pair.with_version(pair.importer, version), reach))

    def takes_the_provider(version: Version) -> bool:
        wanted = declared_ranges(lock.index, pair.importer, str(version)).get(pair.provider)
        return not wanted or wanted.contains(pair.provider_version or "0", prereleases=True)

    for step in (1, -1):
        tried = (versions[at] for at in farther(versions.index(locked), len(versions), step))
        good = next((version for version in tried if not is_bad(version)), None)
        if good is None:
            continue
        edge = Edge(*close_in(versions, good, locked, is_bad))
        beyond = versions[versions.index(edge.good) :: step]
        nearest = next(filter(takes_the_provider, beyond), None)
        if nearest and not is_bad(nearest):
            what = names_of(errors_of(pair, reach))
            reason = f"{pair.release.layout} imports {what}, which {pair.lacker} lacks"
            return Bound(pair.importer, edge.specifier, str(nearest), reason, pair.importer)
    return None
