"""What a loader is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, Location, Severity
from engine_pins.formats.entry import Entry
from engine_pins.formats.text import absolute
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.recipe import Recipe


@dataclass(frozen=True)
class Draft:
    """A lock that a compile command makes. Its layers are known only once all locks are."""

    source: str
    output: Path
    origin: Location
    recipe: Recipe
    depset: str | None = None
    backend: str | None = None
    """Without them, the lock is named after its file and its target."""
    inline: tuple[Entry, ...] = ()
    after: tuple[Path, ...] = ()
    subset_of: Path | None = None
    mentions: Mapping[Path, Location] = field(default_factory=dict)


@dataclass
class Search:
    """One search for other tools' locks. It gathers the problems, so that one run shows all."""

    files: Files
    paths: Sequence[Path]
    """The files that some loader wants to see."""
    config: Path | None = None
    """What `--config` named."""
    claimed: set[Path] = field(default_factory=set)
    """The locks that an earlier loader has described or skipped."""
    findings: list[Finding] = field(default_factory=list)
    skipped: dict[Path, Finding] = field(default_factory=dict)
    """Locks that can't be remade, each with the cause."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def error(self, place: Location, message: str, hint: str | None = None) -> None:
        self.findings.append(_bad_input("error", place, message, hint))

    def warn(self, place: Location, message: str, hint: str | None = None) -> None:
        self.findings.append(_bad_input("warning", place, message, hint))

    def skip(self, lock: Path, place: Location, why: object) -> None:
        message = f"`pins` can't remake this lock: {why}"
        hint = "describe the lock in depsets/*.toml instead"
        self.skipped[lock] = _bad_input("error", place, message, hint)
        self.claimed.add(lock)


class Loader(NamedTuple):
    """Finds the locks that one tool describes."""

    load: Callable[[Search], Sequence[Draft | LockSpec]]
    wants: Callable[[str], bool] = lambda name: False
    """By its name, whether a file anywhere in the repository should be in `Search.paths`."""
    at_root: tuple[str, ...] = ()
    """Files that it wants from the root, even where git ignores them."""
    marks_root: Callable[[Path], bool] = lambda folder: False
    """Whether the files in a folder make it the root of a workspace."""
    marks_checkout: Callable[[Path], bool] = lambda path: False
    """Whether a file anywhere in a git checkout makes the checkout's top such a root."""


def path_of(word: str, folder: Path) -> Path:
    """A path in a command that may have been written on Windows."""
    return absolute(word.replace("\\", "/"), folder)


def _bad_input(severity: Severity, place: Location, message: str, hint: str | None) -> Finding:
    return Finding("bad-input", severity, message, None, place.path, place.line, hint)
