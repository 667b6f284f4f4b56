"""Why a package is in the locks at its version, as far as the workspace's files tell."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine_pins.checks.model import CheckedLock, Scope
from engine_pins.findings import InputError, did_you_mean
from engine_pins.formats.entry import Entry, normalise


@dataclass(frozen=True, slots=True)
class Line:
    """A line of the workspace that names the package."""

    kind: str
    """`requirement`, `constraint`, `repin`, `bound`, `override`, `lock` or `stripped`."""
    entry: Entry

    @property
    def holds(self) -> bool:
        """A requirement's floor doesn't: it only asks for the package."""
        clauses = filter(None, self.entry.specifier.split(","))
        narrows = any(self.kind != "requirement" or clause[0] != ">" for clause in clauses)
        return self.kind != "stripped" and (narrows or bool(self.entry.url))


@dataclass(frozen=True, slots=True)
class Presence:
    """One version of the package in one lock."""

    checked: CheckedLock
    locked: Entry
    needed_by: tuple[str, ...]
    """Packages. Requirements files are among the `lines`."""
    lines: tuple[Line, ...]


def presences(package: str, scope: Scope) -> list[Presence]:
    """Empty for a package that only the inputs name. One that nothing names is an InputError."""
    name = normalise(package)
    found = [
        Presence(checked, locked, _needed_by(locked), _lines_for(locked, checked))
        for checked in scope.locks
        for locked in checked.installed.get(name, ())
    ]
    is_named = any(name in it.spec.omit or any(lines_naming(name, it)) for it in scope.locks)
    if not found and not is_named:
        known = {other for checked in scope.locks for other in checked.installed}
        hint = "run `pins compile`" if scope.absent else did_you_mean(name, known)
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
        # A parent lock only repeats a pin that a line of the inputs makes.
        for entry in () if kind == "lock" and is_pinned else entries:
            if entry.name == name and checked.applies(entry):
                is_pinned |= entry.version is not None
                yield Line(kind, entry)


def _lines_for(locked: Entry, checked: CheckedLock) -> tuple[Line, ...]:
    """Without those under a marker that this version was not locked for."""

    def is_for_another(rule: Entry) -> bool:
        if checked.implies(locked.marker, rule.marker):
            return False
        is_met = not locked.version or rule.allows(locked.version)
        return not (is_met and checked.can_hold(locked.marker, rule.marker))

    lines = lines_naming(locked.name, checked)
    return tuple(line for line in lines if not is_for_another(line.entry))


def _needed_by(locked: Entry) -> tuple[str, ...]:
    return tuple(via for via in locked.via if " " not in via)
