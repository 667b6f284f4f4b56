"""Why a package is in the locks at its version, as far as the workspace's files tell."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine_pins.checks.model import RUN_COMPILE, CheckedLock, Scope
from engine_pins.findings import InputError, did_you_mean
from engine_pins.formats.entry import Entry


@dataclass(frozen=True, slots=True)
class Line:
    """A line of the workspace that names the package."""

    kind: str
    """`requirement`, `constraint`, `repin`, `bound`, `override`, `lock` or `stripped`."""
    entry: Entry

    @property
    def holds(self) -> bool:
        """Whether it keeps the package from moving up. A requirement's floor only asks for it."""
        if self.kind == "stripped":
            return False
        clauses = [clause for clause in self.entry.specifier.split(",") if clause]
        if self.kind == "requirement":
            clauses = [clause for clause in clauses if not clause.startswith(">")]
        return bool(clauses or self.entry.url)


@dataclass(frozen=True, slots=True)
class LockedVersion:
    """One version of the package in one lock, with the lines that bear on it."""

    checked: CheckedLock
    entry: Entry
    lines: tuple[Line, ...]


def locked_versions(name: str, scope: Scope) -> list[LockedVersion]:
    """Empty for a package that only the inputs name. One that nothing names is an InputError."""
    found = []
    for checked in scope.locks:
        for entry in checked.installed.get(name, ()):
            lines = [
                it for it in lines_naming(name, checked) if _bears_on(it.entry, entry, checked)
            ]
            found.append(LockedVersion(checked, entry, tuple(lines)))
    is_named = any(name in it.spec.omit or any(lines_naming(name, it)) for it in scope.locks)
    if not found and not is_named:
        known = {other for checked in scope.locks for other in checked.installed}
        hint = RUN_COMPILE if scope.absent else did_you_mean(name, known)
        raise InputError.at(None, None, f"{name} is in no lock", hint)
    return found


def lines_naming(name: str, checked: CheckedLock) -> Iterator[Line]:
    inputs = checked.inputs
    kinds = {
        "requirement": inputs.requirements,
        "override": inputs.overrides,
        "repin": inputs.repins,
        "bound": inputs.bounds,
        "constraint": inputs.constraints,
        "lock": checked.held,
        "stripped": inputs.stripped,
    }
    is_pinned = False
    for kind, entries in kinds.items():
        if kind == "lock" and is_pinned:
            continue  # A parent lock only repeats a pin that a line of the inputs makes.
        for entry in entries:
            if entry.name == name and checked.applies(entry):
                is_pinned |= entry.version is not None
                yield Line(kind, entry)


def _bears_on(rule: Entry, locked: Entry, checked: CheckedLock) -> bool:
    """False for a line under a marker that this version was not locked for."""
    if checked.implies(locked.marker, rule.marker):
        return True
    is_met = not locked.version or rule.allows(locked.version)
    return is_met and checked.can_hold(locked.marker, rule.marker)
