"""The edits of a bump, as values. The summary, the JSON and the report are views of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class SetVersion:
    """A line gets another version. `old` and `new` are whole entries, such as `click==8.5.0`."""

    kind: Literal["declared", "repin", "pin", "site"]
    """`declared` is the bumped package's own entry, and `pin` another one, edited in place."""
    package: str
    path: Path
    line: int | None
    """None for a repin that is new to its file."""
    old: str
    new: str
    reason: str | None = None


@dataclass(frozen=True)
class SetUrl:
    """A wheel's URL, an index's URL or a git tag follows the version."""

    package: str
    path: Path
    line: int
    old: str
    new: str
    kind: Literal["url"] = "url"
    reason: None = None


@dataclass(frozen=True)
class AddBound:
    """A cap or a floor that keeps an import working."""

    package: str
    path: Path
    new: str
    reason: str
    kind: Literal["bound"] = "bound"
    line: None = None
    old: None = None


@dataclass(frozen=True)
class DropPin:
    """A line of an earlier bump that is no longer needed."""

    kind: Literal["repin", "bound"]
    package: str
    path: Path
    line: int
    old: str
    reason: str
    new: None = None


Move = SetVersion | SetUrl | AddBound | DropPin
