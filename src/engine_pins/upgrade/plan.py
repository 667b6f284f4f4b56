"""What a bump was asked to do, and what it would do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from engine_pins.findings import Report


@dataclass(frozen=True, slots=True)
class Goal:
    package: str
    """Normalised."""
    version: str
    """A version, or `latest`."""
    move: frozenset[str] = frozenset()
    """Packages whose deliberate pins may be rewritten."""
    exclude_newer: str | None = None
    """A new cut-off, as a UTC timestamp."""
    scan: bool = True
    run_hooks: bool = False
    """Run the pre-hooks that `pins` can't see through. They may write anywhere."""


@dataclass(frozen=True, slots=True)
class Record:
    """One entry that the bump adds to an input file, rewrites there, or drops from it."""

    kind: Literal["declared", "repin", "pin", "bound"]
    """`declared` is the bumped package's own entry; `pin` is another one, edited in place."""
    package: str
    path: Path
    old: str | None
    new: str | None
    """Whole entries, such as `click==8.5.0`. `new` is None for one that is dropped."""
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    package: str
    old: tuple[str, ...]
    """The versions that the workspace had."""
    new: str
    report: Report = field(default_factory=Report)
    records: tuple[Record, ...] = ()
    files: tuple[Path, ...] = ()
    """The files that it changes; `report.written` has them once they are written."""
    blocked: bool = False
    """It can't be done as asked, so nothing is to be written."""
    scanned: bool = False
