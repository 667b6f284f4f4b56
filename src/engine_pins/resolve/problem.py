"""One question for uv, and its answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from engine_pins.formats.entry import Entry, Option, by_name
from engine_pins.formats.markers import overlap
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs
from engine_pins.workspace.model import LockSpec


@dataclass(frozen=True)
class Problem:
    """What to resolve, under which limits, and the versions to stay at where they can."""

    spec: LockSpec
    """Gives the target, the indexes, the cut-off and uv's other arguments."""
    requirements: tuple[Entry, ...] = ()
    constraints: tuple[Entry, ...] = ()
    overrides: tuple[Entry, ...] = ()
    options: tuple[Option, ...] = ()
    projects: tuple[Path, ...] = ()
    """Project files that only uv can read, by building them."""
    preferences: tuple[Entry, ...] = ()
    files: Files | None = field(default=None, compare=False)
    """Where the lock's indexes are read from. Without them, from the disk."""

    @classmethod
    def of(cls, spec: LockSpec, inputs: Inputs, files: Files | None = None) -> "Problem":
        return cls(
            spec,
            inputs.requirements,
            inputs.limits,
            inputs.overrides,
            inputs.options,
            tuple(path for path in inputs.unread if path not in spec.generated),
            files=files,
        )

    def limited(self, constraints: Iterable[Entry]) -> "Problem":
        return replace(self, constraints=(*self.constraints, *constraints))


@dataclass(frozen=True)
class Solution:
    """The releases that uv chose."""

    entries: tuple[Entry, ...] = ()
    """With the extras in use, and with `via` naming the workspace's own files."""

    @cached_property
    def by_name(self) -> Mapping[str, tuple[Entry, ...]]:
        """A universal resolve can give one name several versions."""
        return by_name(self.entries)

    @cached_property
    def versions(self) -> Mapping[str, str]:
        return {entry.name: entry.version for entry in self.entries if entry.version}

    @cached_property
    def unforked(self) -> dict[str, str]:
        """The versions of the packages that have only one."""
        return {name: v for name, v in self.versions.items() if len(self.by_name[name]) == 1}

    def dependents(self, name: str) -> list[str]:
        """The releases that need this package."""
        sources = {source for entry in self.by_name.get(name, ()) for source in entry.via}
        return sorted(sources.intersection(self.versions))

    def with_pin(self, pin: Entry) -> "Solution":
        """With one package at another version, which may leave no true solution."""
        moved = [e._replace(specifier=pin.specifier) for e in self.by_name.get(pin.name, ())]
        others = [entry for entry in self.entries if entry.name != pin.name]
        return Solution((*others, *(moved[-1:] or [pin])))

    def meets(self, limit: Entry) -> bool:
        """A limit on a package that isn't needed is met."""
        return all(
            limit.allows(entry.version)
            for entry in self.by_name.get(limit.name, ())
            if entry.version and (not limit.marker or overlap(entry.marker, limit.marker))
        )


def exact_pin(name: str, version: str) -> Entry:
    """A pin that no file holds."""
    return Entry(Path(), 0, name, specifier=f"=={version}")


def any_goes_back(old: Iterable[Entry], new: Iterable[Entry]) -> bool:
    """Whether some package has left its version for an older one."""
    from packaging.version import Version

    now = by_name(entry for entry in new if entry.version)
    for pin in old:
        versions = [entry.version or "" for entry in now.get(pin.name, ())]
        has_moved = pin.version and versions and pin.version not in versions
        if has_moved and max(map(Version, versions)) < Version(pin.version or ""):
            return True
    return False


def without_version(entry: Entry) -> Entry:
    return entry._replace(specifier="", options="")
