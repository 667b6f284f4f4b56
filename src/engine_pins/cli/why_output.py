"""The answer of `pins why`, as text and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from engine_pins.checks.model import Scope, dependents, pin, place
from engine_pins.checks.next_release import NextRelease
from engine_pins.checks.why import Line, LockedVersion, lines_naming
from engine_pins.cli.render import table
from engine_pins.workspace.files import Files

_Row = tuple[str, str]


def as_text(name: str, answers: Sequence[tuple[LockedVersion, NextRelease]], scope: Scope) -> str:
    """Locks with the same answer are told once."""
    if not answers:
        return _not_locked(name, scope)
    locks: dict[tuple[str, str], list[str]] = {}
    for locked, ahead in answers:
        entry, rows = locked.entry, []
        if needed_by := sorted(dependents(entry)):
            rows.append(("needed by", ", ".join(needed_by)))
        rows += _line_rows(locked.lines, scope.files)
        rows += _next_rows(name, ahead, scope.files)
        shown = pin(entry) if name in pin(entry) else f"{name} @ {entry.url}"
        locks.setdefault((shown, table(rows, "  ")), []).append(locked.checked.name)
    sections = (f"{shown} in {', '.join(names)}\n{rows}" for (shown, rows), names in locks.items())
    return "\n\n".join(map(str.rstrip, sections))


def as_data(locked: LockedVersion, ahead: NextRelease) -> dict[str, Any]:
    return {
        "path": locked.entry.path,
        "line": locked.entry.line,
        "backend": locked.checked.spec.backend,
        "version": locked.entry.version,
        "needed_by": sorted(dependents(locked.entry)),
        "lines": list(map(_line_data, locked.lines)),
        "next": ahead.version,
        "newest": ahead.newest,
        "stopped_by": ahead.obstacles,
    }


def _line_data(line: Line) -> dict[str, Any]:
    return {
        "kind": line.kind,
        "requirement": line.entry.requirement(),
        "path": line.entry.path,
        "line": line.entry.line,
        "reason": line.entry.reason,
        "holds": line.holds,
    }


def _line_rows(lines: Iterable[Line], files: Files) -> Iterator[_Row]:
    for line in lines:
        text = f"{line.entry.requirement()} at {place(line.entry, files)}"
        if line.kind == "stripped":
            yield "stripped", text
        else:
            yield "held by" if line.holds else "named by", f"{line.kind} {text}"
        if line.entry.reason:
            yield "", f"reason: {line.entry.reason}"


def _next_rows(name: str, ahead: NextRelease, files: Files) -> Iterator[_Row]:
    if ahead.is_newest:
        yield "next", "none: this is the newest release"
    if not ahead.version:
        return
    newest = f" (newest: {ahead.newest})" if ahead.newest != ahead.version else ""
    yield "next", ahead.version + newest
    for obstacle in ahead.obstacles:
        message = obstacle.message
        if obstacle.path:
            line = f":{obstacle.line}" if obstacle.line else ""
            message += f" ({files.name(obstacle.path)}{line})"
        yield "stopped by", message
    if not ahead.obstacles and not ahead.gaps:
        yield "stopped by", f"nothing: try `pins compile -P {name}`"


def _not_locked(name: str, scope: Scope) -> str:
    lines = dict.fromkeys(line for checked in scope.locks for line in lines_naming(name, checked))
    rows = list(_line_rows(lines, scope.files))
    if omitting := [checked.name for checked in scope.locks if name in checked.spec.omit]:
        rows.append(("omitted from", ", ".join(omitting)))
    return f"{name} is in no lock\n{table(rows, '  ')}"
