"""Packages that an upgrade takes backward: a release too old to declare its caps suits anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from engine_pins.findings import Change
from engine_pins.formats.entry import Entry, public
from engine_pins.index.client import Index
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.upgrade.plan import Goal

_FEW_RELEASES = 5


def no_retreat(old: Mapping[str, str], solution: Solution, goal: Goal) -> list[Entry]:
    """A floor at each old version. A downgrade has none, nor has a package that the lock forks."""
    if _is_older(goal.version, old.get(goal.package)):
        return []
    return [
        exact_pin(name, version)._replace(specifier=f">={public(version)}")
        for name, version in sorted(old.items())
        if name in solution.versions and len(solution.by_name[name]) == 1
    ]


def is_far_behind(floor: Entry, solution: Solution, index: Index) -> bool:
    """A short step back can be the smallest change. A long one is a search for a missing cap."""
    if solution.meets(floor):
        return False
    chosen = Version(solution.versions[floor.name])
    onward = (item.version for item in index.releases(floor.name) if item.version >= chosen)
    return sum(not floor.allows(version) for version in onward) >= _FEW_RELEASES


def with_retreats(changes: Sequence[Change], package: str) -> tuple[Change, ...]:
    """Say which packages go to an older release, unless the bump itself does."""
    back = [change for change in changes if _is_older(change.new, change.old)]
    if any(change.package == package for change in back):
        return tuple(changes)
    said = {c: replace(c, why=f"goes back: {c.why}" if c.why else "goes back") for c in back}
    return tuple(said.get(change, change) for change in changes)


def _is_older(version: str | None, than: str | None) -> bool:
    """False unless both are single versions. A build label doesn't count."""
    try:
        return Version(public(version or "")) < Version(public(than or ""))
    except InvalidVersion:
        return False
