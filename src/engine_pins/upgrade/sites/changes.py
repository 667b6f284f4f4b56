"""What a bump does to the version sites, as values."""

from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.findings import Location, Report


@dataclass(frozen=True)
class SiteEdit:
    """One site that was rewritten. `old` and `new` are short texts, such as `vllm==0.27.1`."""

    package: str
    path: Path
    line: int
    old: str
    new: str
    is_url: bool = False


@dataclass(frozen=True)
class SiteChanges:
    """The edits that a step has staged, and what it leaves to the user."""

    edits: tuple[SiteEdit, ...] = ()
    report: Report = field(default_factory=Report)
    held: tuple[Location, ...] = ()
    """URLs in the locks' inputs that could not be moved. They hold a lock at the old version."""
