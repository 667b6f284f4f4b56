"""Lines of requirements files that `pins` can read, but that uv refuses."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine_pins.checks.model import LockFinding, Result, Scope
from engine_pins.findings import Finding
from engine_pins.formats.pasted import Pasted, find_pasted
from engine_pins.formats.requirements import RequirementsFile, parse_requirements
from engine_pins.formats.text import to_lf

_SPACE_AFTER_BACKSLASH = r"\\[ \t]+\r?\n"


class _Refusal(NamedTuple):
    """What is wrong with a line, and how to mend it."""

    line: int
    message: str
    hint: str
    column: int | None = None


def check_lines(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        paths: dict[Path, str] = {}
        if checked.lock.format == "requirements":
            paths[checked.lock.path] = "not-installable"
        # `pins` gives uv clean copies of the inputs of its own locks.
        if checked.spec.command:
            inputs = checked.inputs
            for entry in (*inputs.requirements, *inputs.constraints, *inputs.overrides):
                if entry.end:
                    paths.setdefault(entry.path, "bad-input")
        for path, code in paths.items():
            for refusal in scope.files.parsed(path, _refusals):
                line, message, hint, column = refusal
                finding = Finding(code, "error", message, None, path, line, hint, column=column)
                yield LockFinding(finding, checked.lock.path)


def _refusals(data: bytes, path: Path) -> list[_Refusal]:
    if data.isascii() and not _may_be_broken(data):
        return []
    file = parse_requirements(data, path)
    return [*_lost_continuations(file), *_pasted(to_lf(file.text.content))]


def _may_be_broken(data: bytes) -> bool:
    """Spares a sound lock a second reading: each of its hashes follows a backslash."""
    continued = data.count(b"\\\n    --hash") or data.count(b"\\\r\n    --hash")
    return data.count(b"--hash") != continued or b"\\ " in data


def _lost_continuations(file: RequirementsFile) -> Iterator[_Refusal]:
    for line in dict.fromkeys(option.line for option in file.options if option.name == "--hash"):
        message = "this `--hash` belongs to no requirement, so uv refuses the file"
        yield _Refusal(line, message, "end the line above with a backslash")
    content = file.text.content
    for match in re.finditer(_SPACE_AFTER_BACKSLASH, content):
        if "#" not in content[content.rfind("\n", 0, match.start()) + 1 : match.start()]:
            message = "a space follows the backslash, so pip and uv refuse the file"
            yield _Refusal(file.text.line_at(match.start()), message, "remove the space")


def _pasted(content: str) -> Iterator[_Refusal]:
    for number, line in enumerate(content.split("\n"), 1):
        comment = re.search(r"(?:^|\s)#", line)
        code = line[: comment.end() - 1] if comment else line
        for pasted in find_pasted(code):
            if _stops_uv(pasted, line):
                message = f"uv refuses the character {pasted} here"
                yield _Refusal(number, message, pasted.hint, pasted.offset + 1)
                break


def _stops_uv(pasted: Pasted, line: str) -> bool:
    """It takes an odd space within a requirement, but not before one, an option or a comment."""
    if pasted.typed != " ":
        return not pasted.typed
    before, after = line[: pasted.offset], line[pasted.offset + 1 :]
    return not before.strip() or after.startswith(("#", "--"))
