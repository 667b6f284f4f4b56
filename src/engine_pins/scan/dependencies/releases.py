"""A package's releases, what they declare, and how to search them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.formats.entry import normalise
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index
from engine_pins.index.releases import admits_python


def declared_ranges(
    index: Index, name: str, version: str, extras: Collection[str] = ()
) -> dict[str, SpecifierSet]:
    """Its direct dependencies on the index's target."""
    ranges: dict[str, SpecifierSet] = {}
    for requirement in index.metadata(name, version).requires:
        other = normalise(requirement.name)
        if other != name and applies(requirement.marker, index.target, extras):
            ranges[other] = ranges.get(other, SpecifierSet()) & requirement.specifier
    return ranges


@lru_cache(maxsize=1024)
def installable(
    index: Index, name: str, allowed: SpecifierSet | None = None, *, wheels_only: bool = False
) -> Sequence[Version]:
    """The final releases within the cut-off that a resolver could take, ascending."""
    target, versions = index.target, []
    for release in index.releases(name, within=allowed):
        if release.yanked or release.version.is_prerelease:
            continue
        sdist = None if wheels_only else release.sdist
        builds = sdist and admits_python(sdist.requires_python, target.python)
        if builds or release.wheels_for(target):
            versions.append(release.version)
    return versions


def farther(start: int, count: int, step: int) -> Iterator[int]:
    """Positions at doubling distances from `start`, up to the first or the last of `count`."""
    end = 0 if step < 0 else count - 1
    distance = 1
    while distance < abs(end - start):
        yield start + step * distance
        distance *= 2
    if end != start:
        yield end


def close_in(
    versions: Sequence[Version], good: Version, bad: Version, is_bad: Callable[[Version], bool]
) -> tuple[Version, Version]:
    """Two neighbours between a good release and a bad one, of which the first is good."""
    good_at, bad_at = versions.index(good), versions.index(bad)
    while abs(good_at - bad_at) > 1:
        middle = (good_at + bad_at) // 2
        if is_bad(versions[middle]):
            bad_at = middle
        else:
            good_at = middle
    return versions[good_at], versions[bad_at]


def around(
    index: Index, name: str, locked: Version, allowed: SpecifierSet | None = None
) -> list[Version]:
    """The installable releases with the locked one among them, ascending."""
    # A lock says 2.6.0 where the index has 2.6.0+cpu.
    others = [v for v in installable(index, name, allowed) if Version(v.public) != locked]
    return sorted({locked, *others})
