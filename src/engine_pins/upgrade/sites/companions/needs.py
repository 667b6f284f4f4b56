"""What a bump changes in the engine's own requirements."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from engine_pins.formats.entry import normalise, public
from engine_pins.formats.markers import applies
from engine_pins.formats.target import Target
from engine_pins.index.client import Index
from engine_pins.upgrade.released import release_at_or_before
from engine_pins.upgrade.sites.changes import Step
from engine_pins.workspace.sites.versions import as_version

_WHERE_ENGINES_RUN = Target(platform="linux")


class Need(NamedTuple):
    """What the old release and the new one ask of a package. Several ranges are alternatives."""

    old: Sequence[SpecifierSet]
    new: Sequence[SpecifierSet]

    @property
    def old_pin(self) -> str | None:
        return _pin(self.old)

    @property
    def new_pin(self) -> str | None:
        return _pin(self.new)


def read_needs(index: Index, step: Step, extras: Collection[str]) -> dict[str, Need]:
    """Raises CouldNotLook."""
    new = _requirements(index, step.package, step.new, extras)
    old: dict[str, list[SpecifierSet]] = {}
    newest = max(step.old, key=as_version, default=None)
    if version := newest and release_at_or_before(index, step.package, newest):
        old = _requirements(index, step.package, version, extras)
    return {name: Need(old.get(name, ()), new.get(name, ())) for name in {*old, *new}}


def _requirements(
    index: Index, package: str, version: str, extras: Collection[str]
) -> dict[str, list[SpecifierSet]]:
    requires = index.metadata(package, version).requires
    active = list(extras)
    for extra in active:
        # An extra may be made of the package's other extras.
        for item in requires:
            if normalise(item.name) == package and applies(
                item.marker, _WHERE_ENGINES_RUN, [extra]
            ):
                active += item.extras.difference(active)
    ranges = defaultdict(list)
    for item in requires:
        if normalise(item.name) != package and applies(item.marker, _WHERE_ENGINES_RUN, active):
            ranges[normalise(item.name)].append(item.specifier)
    return ranges


def _pin(ranges: Sequence[SpecifierSet]) -> str | None:
    """The one version that all the alternatives pin."""
    clauses = [clause for allowed in ranges for clause in allowed]
    if any(clause.operator != "==" or "*" in clause.version for clause in clauses):
        return None
    versions = {public(clause.version) for clause in clauses}
    return versions.pop() if len(versions) == 1 else None
