"""What a bump was asked to do, and what it would do."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.findings import Finding, Report
from engine_pins.upgrade.moves import Move


@dataclass(frozen=True, slots=True)
class Goal:
    """The command line of a bump."""

    package: str
    """Normalised."""
    version: str
    """A version, or `latest`."""
    move: frozenset[str] = frozenset()
    """Packages whose deliberate pins may be rewritten."""
    only: tuple[str, ...] = ()
    """The backends, depsets or locks to bump. Without any, all."""
    exclude_newer: str | None = None
    """A new cut-off, as a UTC timestamp."""
    scan: bool = True
    fix: bool = False
    run_hooks: bool = False
    """Run the pre-hooks that `pins` can't see through. They may write anywhere."""

    def command(self, move: Iterable[str] = (), only: Iterable[str] = ()) -> str:
        """This bump with more pins lifted, or on other backends."""
        words = ["pins", "bump", self.package, self.version]
        for name in tuple(only) or self.only:
            words += ["--only", name]
        for name in sorted(self.move.union(move)):
            words += ["--move", name]
        if self.exclude_newer:
            words += ["--exclude-newer", self.exclude_newer.removesuffix("T00:00:00Z")]
        if self.fix:
            words.append("--fix")
        return shlex.join(words)


@dataclass(frozen=True, slots=True)
class Plan:
    """All that a bump has staged and found."""

    package: str
    old: tuple[str, ...]
    """The versions that the workspace had."""
    new: str
    report: Report = field(default_factory=Report)
    moves: tuple[Move, ...] = ()
    files: tuple[Path, ...] = ()
    """The files that it changes; `report.written` has them once they are written."""
    blocked: bool = False
    """It can't be done as asked, so nothing is to be written."""
    scanned: bool = False
    fixed: tuple[Finding, ...] = ()
    """What `--fix` mends."""
    next_command: str | None = None
    """The command that lifts the blockers."""
