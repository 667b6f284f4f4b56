"""One question for uv, and its answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from engine_pins.formats.entry import Entry, Option, by_name
from engine_pins.formats.markers import overlap
from engine_pins.formats.text import absolute
from engine_pins.workspace.inputs import Inputs
from engine_pins.workspace.model import IndexSpec, LockSpec

_INDEX_KINDS: dict[str, Literal["extra", "default", "find-links"]] = {
    "--index-url": "default",
    "--extra-index-url": "extra",
    "--find-links": "find-links",
}


@dataclass(frozen=True)
class Problem:
    spec: LockSpec
    """Gives the target, the indexes, the cut-off and uv's other arguments."""
    requirements: tuple[Entry, ...] = ()
    constraints: tuple[Entry, ...] = ()
    overrides: tuple[Entry, ...] = ()
    options: tuple[Option, ...] = ()
    projects: tuple[Path, ...] = ()
    """Project files that only uv can read, by building them."""
    preferences: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, spec: LockSpec, inputs: Inputs) -> "Problem":
        named = [_index(option) for option in inputs.options if option.name in _INDEX_KINDS]
        return cls(
            replace(spec, indexes=tuple(dict.fromkeys([*spec.indexes, *named]))),
            inputs.requirements,
            inputs.limits,
            inputs.overrides,
            tuple(option for option in inputs.options if option.name not in _INDEX_KINDS),
            tuple(path for path in inputs.unread if path not in spec.generated),
        )

    def limited(self, constraints: Iterable[Entry]) -> "Problem":
        return replace(self, constraints=(*self.constraints, *constraints))


@dataclass(frozen=True)
class Solution:
    entries: tuple[Entry, ...] = ()
    """With the extras in use, and with `via` naming the workspace's own files."""

    @cached_property
    def by_name(self) -> Mapping[str, tuple[Entry, ...]]:
        """A universal resolve can give one name several versions."""
        return by_name(self.entries)

    @cached_property
    def versions(self) -> Mapping[str, str]:
        return {entry.name: entry.version for entry in self.entries if entry.version}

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


def without_version(entry: Entry) -> Entry:
    return entry._replace(specifier="", options="")


def _index(option: Option) -> IndexSpec:
    location = option.value or ""
    if "://" not in location:
        location = absolute(location, option.path.parent).as_uri()
    return IndexSpec(location, kind=_INDEX_KINDS[option.name])
