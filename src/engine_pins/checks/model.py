"""What a check is given, and what it gives back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, Unchecked
from engine_pins.formats.entry import Entry, by_name
from engine_pins.formats.implication import all_of, implies
from engine_pins.formats.lock_notes import LockNotes
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import applies
from engine_pins.formats.target import LATE_PATCH, Target
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs
from engine_pins.workspace.model import LockSpec, Workspace

RUN_COMPILE = "run `pins compile`"


class LockFinding(NamedTuple):
    """A finding as one lock shows it. Those with the same code and message are one cause.

    So the message doesn't name the lock: `{locks}` in it stands for all that show it.
    """

    finding: Finding
    lock: Path
    gives_way_to: tuple[str, ...] = ()
    """It says only that something changed: an exact finding with one of these codes says what."""


class Gap(NamedTuple):
    """One thing that was not checked. Those with the same reason are listed together."""

    what: str
    why: str
    could_not_look: bool = False
    until_deep: bool = False
    """`--deep` checks it."""


Result = LockFinding | Gap | Unchecked


@dataclass(frozen=True, eq=False)
class CheckedLock:
    """One lock, with all that it is judged against."""

    name: str
    """Its path, as messages show it."""
    spec: LockSpec
    lock: Lock
    notes: LockNotes
    inputs: Inputs
    held: tuple[Entry, ...] = ()
    """The pins of the locks that it must agree with."""
    is_standalone: bool = False
    """Its inputs are not known."""
    is_patch_unknown: bool = False
    """It was made by some patch release of its Python, and doesn't say which."""

    @cached_property
    def installed(self) -> Mapping[str, tuple[Entry, ...]]:
        """By name, the entries that the target can install."""
        header = self.lock.header
        is_as_compiled = header and header.target == self.spec.target and not self.lock.was_edited
        if self.notes.is_graph or (is_as_compiled and not self.is_universal):
            return self.lock.by_name  # uv has judged their markers.
        installed = {}
        for name, entries in self.lock.by_name.items():
            if applying := tuple(filter(self.applies, entries)):
                installed[name] = applying
        return installed

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return tuple(entry for entries in self.installed.values() for entry in entries)

    @cached_property
    def overrides(self) -> Mapping[str, tuple[Entry, ...]]:
        """By name, whatever their markers: in uv, one whose marker is false removes a package."""
        return by_name(self.inputs.overrides)

    @cached_property
    def is_universal(self) -> bool:
        """Resolved for every environment. Other locks were made for one, even if unnamed."""
        return self.notes.is_graph or self.has_uv_option("--universal")

    @cached_property
    def _targets(self) -> tuple[Target, ...]:
        """With an unknown patch level, the first and one past any that a marker names."""
        target = self.spec.target
        if not self.is_patch_unknown:
            return (target,)
        return target, replace(target, python=f"{target.python}.{LATE_PATCH}")

    def has_uv_option(self, *names: str) -> bool:
        return any(argument.partition("=")[0] in names for argument in self.spec.uv_args)

    def applies(self, entry: Entry) -> bool:
        """Whether its marker can hold where the lock is installed."""
        if self.spec.target.python or not entry.marker:
            return self.can_hold(entry.marker)
        return self.can_hold(entry.marker, self.notes.environment)

    def surely_applies(self, entry: Entry) -> bool:
        """Whether the lock must have been made with it."""
        return self.applies(entry) if self.is_universal else self.implies(None, entry.marker)

    def can_hold(self, marker: str | None, other: str | None = None) -> bool:
        """Whether some environment of its target meets both markers."""
        both = all_of(marker, other)
        return not both or any(applies(both, target) for target in self._targets)

    def implies(self, given: str | None, claim: str | None) -> bool:
        return not claim or all(implies(given, claim, target) for target in self._targets)

    def excluded_by(self, rule: Entry) -> Iterator[tuple[Entry, bool]]:
        """Each locked version that the rule forbids, and whether the rule surely applies to it."""
        for locked in self.installed.get(rule.name, ()):
            if not locked.version or rule.allows(locked.version):
                continue
            if self.notes.is_graph:
                if self.implies(all_of(locked.marker, self.notes.environment), rule.marker):
                    yield locked, True
            elif self.can_hold(rule.marker, locked.marker):
                yield locked, self.is_universal or self.implies(locked.marker, rule.marker)

    def error(self, at: Entry, code: str, message: str, hint: str = RUN_COMPILE) -> LockFinding:
        return LockFinding(at.finding(code, "error", message, hint), self.lock.path)

    def warning(self, at: Entry, code: str, message: str, hint: str) -> LockFinding:
        return LockFinding(at.finding(code, "warning", message, hint), self.lock.path)


@dataclass(frozen=True)
class Scope:
    """The locks of one run."""

    workspace: Workspace
    files: Files
    locks: tuple[CheckedLock, ...]
    absent: tuple[CheckedLock, ...] = ()
    """Locks that the workspace declares and that are missing or blank. They have no entries."""
    whole: bool = True
    """The run is about the workspace, not about some locks that were named."""
    is_deep: bool = False

    @cached_property
    def by_output(self) -> Mapping[Path, CheckedLock]:
        return {checked.lock.path: checked for checked in self.locks}


def undecided(rule: Entry) -> Gap:
    """For a line whose marker the lock's target leaves open."""
    why = "the lock doesn't say which Python version or platform it was made for"
    return Gap(f"`{rule.requirement()}`", why)


def dependents(*entries: Entry) -> set[str]:
    """The packages that need these entries. A `via` with a space in it names a file."""
    return {via for entry in entries for via in entry.via if " " not in via}


def place(entry: Entry, files: Files) -> str:
    return f"{files.name(entry.path)}:{entry.line}"


def pin(entry: Entry) -> str:
    """A locked entry without its extras, which differ from lock to lock."""
    return str(entry._replace(extras=()))
