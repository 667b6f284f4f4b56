"""Lines of requirements files that `pins` can read, but that uv refuses."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope
from engine_pins.checks.spans import lines_of
from engine_pins.findings import Finding
from engine_pins.formats.entry import Option
from engine_pins.formats.pasted import Pasted, find_pasted
from engine_pins.workspace.files import Files


class _Refusal(NamedTuple):
    """What is wrong with a line, and how to mend it."""

    line: int
    message: str
    hint: str
    column: int | None = None

    def finding(self, code: str, path: Path) -> Finding:
        line, message, hint, column = self
        return Finding(code, "error", message, None, path, line, hint, column=column)


def check_lines(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        lock = checked.lock
        if lock.format == "requirements":
            for refusal in _refusals(lock.path, lock.options, scope.files):
                yield LockFinding(refusal.finding("not-installable", lock.path), lock.path)
        for path in _read_by_uv(checked):
            for refusal in _refusals(path, scope.files.requirements(path).options, scope.files):
                yield LockFinding(refusal.finding("bad-input", path), lock.path)


def _read_by_uv(checked: CheckedLock) -> list[Path]:
    """The requirements files of a command. For its own locks, `pins` gives uv clean copies."""
    if not checked.spec.command:
        return []
    inputs = checked.inputs
    entries = (*inputs.requirements, *inputs.constraints, *inputs.overrides)
    return sorted({entry.path for entry in entries if entry.end})


def _refusals(path: Path, options: Iterable[Option], files: Files) -> Iterator[_Refusal]:
    for number in sorted({option.line for option in options if option.name == "--hash"}):
        message = "this `--hash` belongs to no requirement, so uv refuses the file"
        yield _Refusal(number, message, "end the line above with a backslash")
    data = files.read(path)
    if data.isascii() and b"\\ " not in data:
        return
    for number, line in enumerate(lines_of(path, files), 1):
        comment = re.search(r"(?:^|\s)#", line)
        code = line[: comment.end() - 1] if comment else line
        if not comment and re.search(r"\\[ \t]+$", line):
            message = "a space follows the backslash, so pip and uv refuse the file"
            yield _Refusal(number, message, "remove the space")
        elif refused := [pasted for pasted in find_pasted(code) if _stops_uv(pasted, line)]:
            first = refused[0]
            message = f"uv refuses the character {first} here"
            yield _Refusal(number, message, first.hint, first.offset + 1)


def _stops_uv(pasted: Pasted, line: str) -> bool:
    """It takes an odd space within a requirement, but not before one, an option or a comment."""
    if pasted.typed != " ":
        return not pasted.typed
    before, after = line[: pasted.offset], line[pasted.offset + 1 :]
    return not before.strip() or after.startswith(("#", "--"))
