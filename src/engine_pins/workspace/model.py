"""The frozen model that every kind of configuration loads into. Paths are absolute."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engine_pins.engines import known_engines
from engine_pins.findings import Location, Report
from engine_pins.formats.entry import Entry
from engine_pins.formats.target import Target

if TYPE_CHECKING:
    from engine_pins.formats.compile_command import CompileCommand
    from engine_pins.workspace.recipe import Recipe

DEFAULT_ENGINES = tuple(known_engines())
"""Each is followed wherever the repository depends on it."""
IndexKind = Literal["extra", "default", "find-links"]
INDEX_KINDS: dict[str, IndexKind] = {
    "--index-url": "default",
    "--default-index": "default",
    "--extra-index-url": "extra",
    "--index": "extra",
    "--find-links": "find-links",
}


@dataclass(frozen=True, slots=True)
class IndexSpec:
    """An index, or a page of links, that the configuration or a command names."""

    url: str = field(repr=False)
    packages: tuple[str, ...] = ()
    """If any: the index serves these alone, and they come from nowhere else."""
    kind: IndexKind = "extra"
    written: str | None = field(default=None, repr=False, compare=False)
    """The URL before `${VAR}` was expanded, which is what a lock may show."""


@dataclass(frozen=True, slots=True)
class StripRule:
    """The packages named in the `by` files are stripped from the constraints file."""

    constraints: Path
    by: tuple[Path, ...]


@dataclass(frozen=True, slots=True)
class Ignore:
    """An `[[ignore]]` table: the findings that it silences, and why."""

    code: str
    reason: str
    package: str | None = None
    path: str | None = None
    """A glob, relative to the root."""


@dataclass(frozen=True)
class LockSpec:
    """How one lock is made: one depset on one backend."""

    depset: str
    backend: str
    output: Path
    origin: Location
    """Where the configuration declares it."""
    target: Target
    source: str = "native"
    """The kind of lock. Only `locks.kinds` reads it, to pick the maker."""
    requirements: tuple[Path, ...] = ()
    """Its own and those that it inherits."""
    inline: tuple[Entry, ...] = ()
    """Requirements that are written in the configuration itself."""
    constraints: tuple[Path, ...] = ()
    """Without other locks of the workspace, which are `parents` or `subset_of`."""
    repins: tuple[Path, ...] = ()
    bounds: tuple[Path, ...] = ()
    overrides: tuple[Path, ...] = ()
    inherited_overrides: tuple[Path, ...] = ()
    """Those of the layers below. They give way to `overrides`."""
    strips: tuple[StripRule, ...] = ()
    strips_everywhere: bool = False
    """Overrides and repins replace every constraint, and not only those that `strips` names."""
    whole_project: bool = False
    """It holds every extra and group of the projects among its requirements."""
    parents: tuple[Path, ...] = ()
    """The locks that it is held to."""
    subset_of: Path | None = None
    after: tuple[Path, ...] = ()
    """Other locks that must be made first, though it needn't agree with them."""
    indexes: tuple[IndexSpec, ...] = ()
    omit: tuple[str, ...] = ()
    exclude_newer: str | None = None
    """A UTC timestamp: `2026-09-15T00:00:00Z`."""
    hashes: bool = True
    uv_args: tuple[str, ...] = ()
    """Arguments that bear on a resolution and that no other field stands for."""
    generated: tuple[Path, ...] = ()
    """Inputs that a script makes. They may be absent, and a bump can't edit them."""
    recipe: "Recipe | None" = None
    """How another tool makes this lock, so that `pins` makes the same bytes."""
    mentions: Mapping[Path, Location] = field(default_factory=dict, compare=False, repr=False)
    """Where the configuration names each input."""

    @property
    def command(self) -> "CompileCommand | None":
        """The `uv pip compile` or `pip-compile` command that makes it, if one does."""
        return self.recipe.command if self.recipe else None

    @property
    def folder(self) -> Path | None:
        """Where the paths in its inputs start, unless that is the workspace's root."""
        return self.recipe.folder if self.recipe else None

    @property
    def is_relaxed(self) -> bool:
        """It is a copy of the lock that it is held to, without the packages that it omits."""
        return bool(self.recipe and self.recipe.relax)

    @property
    def has_generated_inputs(self) -> bool:
        return bool(self.generated or (self.recipe and self.recipe.pre_hooks))

    @property
    def held_to(self) -> tuple[Path, ...]:
        return (*self.parents, self.subset_of) if self.subset_of else self.parents

    @property
    def needs(self) -> tuple[Path, ...]:
        return (*self.held_to, *self.after)


@dataclass(frozen=True)
class Workspace:
    """The locks under one root, and the settings that hold for all of them."""

    root: Path
    locks: tuple[LockSpec, ...] = ()
    """Each after those that it needs."""
    configs: tuple[Path, ...] = ()
    engines: tuple[str, ...] = DEFAULT_ENGINES
    ignores: tuple[Ignore, ...] = ()
    notes: Report = field(default_factory=Report)
    """Warnings and blind spots from loading, for each command to pass on."""
    chosen_config: Path | None = None
    """What `--config` named, with which staged edits are loaded again."""
    was_searched_for: bool = True
    """Folders were searched to load it, so the files that were read don't decide it alone."""

    @cached_property
    def by_output(self) -> Mapping[Path, LockSpec]:
        return {spec.output: spec for spec in self.locks}
