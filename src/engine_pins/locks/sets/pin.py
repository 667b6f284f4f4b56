"""A line that holds a package to some versions, and who chose it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.entry import Entry

Role = Literal["requirement", "constraint", "repin", "bound", "override", "derived"]
"""A derived pin stands in no input: it is a locked version, or a limit that a bump tries."""

ASKED_FOR = "asked for"
"""The reason that a bump gives for the package that it was asked to move."""


class Place(NamedTuple):
    """A file that fixes a package's version, for the targets that meet the marker."""

    path: Path
    package: str
    marker: str = ""


@dataclass(frozen=True)
class Pin:
    """One line of a lock's inputs. A bare requirement is a pin that allows every version."""

    entry: Entry
    """The package, its range and marker, the place of the line, and its reason."""
    role: Role
    replaces: tuple[Entry, ...] = ()
    """The constraints that a repin stands in for."""
    scope: str = ""
    """The part of the locks that it is confined to, such as an extra in conflict with another."""

    def __str__(self) -> str:
        return str(self.entry)

    @property
    def package(self) -> str:
        return self.entry.name

    @property
    def is_movable(self) -> bool:
        """Whether no person chose it: a bump wrote it, or it only records a version."""
        if self.role == "override":
            return False
        is_plain = bool(self.entry.version) and not self.entry.reason
        return self.entry.auto or (is_plain and self.role in ("constraint", "repin"))

    @property
    def is_auto_bound(self) -> bool:
        """Whether it is a cap or a floor that a bump's scan derived."""
        return self.is_movable and not self.entry.version

    @property
    def owner(self) -> str | None:
        """The package for whose sake a bump wrote it. `auto_comment` stores that."""
        if not self.entry.auto:
            return None
        reason = self.entry.reason or ""
        return self.package if reason == ASKED_FOR else reason.partition(" ")[0]

    @property
    def place(self) -> Place:
        """A marker that a bump made up to tell backends apart is no part of it."""
        marker = self.entry.marker
        if self.entry.auto and all(marker != other.marker for other in self.replaces):
            marker = None
        return Place(self.entry.path, self.package, marker or "")


def auto_comment(reason: str) -> str:
    """The comment on a line that a bump writes. The reason begins with the line's owner."""
    return f"{AUTO_MARK}; {' '.join(reason.split())}"
