"""What a bump asks of the locks, whatever their kind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import all_of, implies
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index, Release, UnknownPackage
from engine_pins.locks.sets.pin import Pin, Place
from engine_pins.resolve.chains import tidy
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec


@dataclass(frozen=True)
class Trial:
    """The locks' inputs, varied for one resolve. The locked versions are always preferred."""

    lifted: frozenset[Pin] = frozenset()
    """Pins that allow every version this time."""
    limits: tuple[Entry, ...] = ()
    """Further constraints."""
    removed: frozenset[Pin] = frozenset()
    """Overrides that are left out. One that is only lifted still erases the ranges of others."""


class LockSet(Protocol):
    """Locks that must be resolved together: one backend's layers, or one uv project.

    The defaults that are given here suit a set of one lock, whose pins are edited in place.
    """

    specs: tuple[LockSpec, ...]
    top: LockSpec
    """The lock that holds all that the others do."""
    index: Index
    """As these locks see it."""
    pins: Sequence[Pin]
    """Every line of the inputs that applies to the target."""
    overrides: Sequence[Entry]
    """Also those for other targets, each of which removes its package from this one."""
    locked: Solution
    """Empty where the locks have yet to be made."""
    environment: str | None = None
    """A marker for where the locks are to install, beyond what their target says."""

    def __hash__(self) -> int:
        return hash(self.top.output)

    @property
    def name(self) -> str:
        return f"{self.top.depset} on {self.top.backend}"

    def attempt(self, trial: Trial) -> Solution | NoSolution:
        """Resolve, and stage nothing."""

    def explain(self, trial: Trial, failure: NoSolution, wanted: Entry) -> list[Finding]:
        """Why this trial can't have the release that is wanted."""

    def hold(self, solution: Solution, files: Files) -> Mapping[Path, Mapping[str, str]]:
        """Make the next compile keep this solution. Returns the versions to ask of each lock."""

    def bounds_file(self, importer: str) -> Path | None:
        """Where to write a bound that this package needs."""

    def homes(self, pin: Pin, solution: Solution) -> list[Place]:
        """Where to write a new version for this pin."""
        return [pin.place]

    def is_bound_by(self, place: Place) -> bool:
        """Whether a new version of the package in this input or lock would reach these locks."""
        return any(pin.place == place for pin in self.pins)

    def reads(self, path: Path) -> bool:
        """Whether a bound in this file would reach these locks."""
        return any(pin.entry.path == path for pin in self.pins)

    def new_versions(self, solution: Solution) -> Mapping[Place, str]:
        """What the solution changes in locks that another set may share."""
        return {}

    def locked_entries(self, package: str) -> Sequence[Entry]:
        """With the version of one that comes from a URL too, where the lock records it."""
        return self.locked.by_name.get(package, ())

    def holds(self, package: str) -> bool:
        """Whether the package is in these locks, or would be."""
        is_required = any(pin.package == package and pin.role == "requirement" for pin in self.pins)
        return is_required or package in self.locked.by_name

    def releases(self, package: str) -> Sequence[Release]:
        """Ascending."""
        try:
            return self.index.releases(package)
        except UnknownPackage:
            return ()

    def needs(self, package: str, version: str, extras: Sequence[str] = ()) -> list[Entry]:
        """What a release requires on the target. Empty where its metadata doesn't say."""
        return _needs(self.index, package, version, tuple(extras), self.environment)

    def needs_of(self, package: str, solution: Solution) -> Iterator[tuple[str, Entry]]:
        """Each package of the solution that requires this one, with its requirement."""
        for dependent in solution.dependents(package):
            extras = solution.by_name[dependent][-1].extras
            for need in self.needs(dependent, solution.versions[dependent], extras):
                if need.name == package:
                    yield dependent, need


@lru_cache(maxsize=4096)
def _needs(
    index: Index, package: str, version: str, extras: tuple[str, ...], environment: str | None
) -> list[Entry]:
    try:
        metadata = index.metadata(package, version)
    except UnknownPackage:
        return []
    needs = []
    for item in metadata.requires if metadata.reliable else ():
        marker = str(item.marker) if item.marker else None
        if marker and not applies(all_of(marker, environment), index.target, extras):
            continue
        if marker and environment and implies(environment, marker, index.target):
            marker = None
        name, own_extras = normalise(item.name), tuple(sorted(item.extras))
        needs.append(Entry(Path(), 0, name, own_extras, tidy(item.specifier), marker))
    return needs
