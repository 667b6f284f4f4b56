"""What a loader knows of a lock before the other locks of the workspace are known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.findings import Finding, Location
from engine_pins.formats.entry import Entry
from engine_pins.formats.text import absolute
from engine_pins.workspace.model import Source
from engine_pins.workspace.recipe import Recipe


@dataclass(frozen=True)
class Draft:
    source: Source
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
class Remarks:
    """What the loaders have to say, gathered so that it all comes in one run."""

    findings: list[Finding] = field(default_factory=list)
    skipped: dict[Path, Finding] = field(default_factory=dict)
    """Locks that can't be followed, each with the cause."""

    def error(self, place: Location, message: str, hint: str | None = None) -> None:
        self.findings.append(Finding("bad-input", "error", message, None, *_at(place), hint))

    def warn(self, place: Location, message: str, hint: str | None = None) -> None:
        self.findings.append(Finding("bad-input", "warning", message, None, *_at(place), hint))

    def skip(self, lock: Path, place: Location, why: object) -> None:
        message = f"`pins` can't remake this lock: {why}"
        hint = "describe the lock in depsets/*.toml instead"
        self.skipped[lock] = Finding("bad-input", "error", message, None, *_at(place), hint)


def path_of(word: str, folder: Path) -> Path:
    """A path in a command that may have been written on Windows."""
    return absolute(word.replace("\\", "/"), folder)


def _at(place: Location) -> tuple[Path, int | None]:
    return place.path, place.line
