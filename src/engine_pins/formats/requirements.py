"""A lossless reader for pip's requirements format.

Every line keeps its span in the decoded text, so that an edit changes its own characters alone.
Plain lines are read by pattern; `packaging` is imported only for the rest, which keeps
`pins strip` and `pins check` quick.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, InputError, bad_input
from engine_pins.formats.comments import Notes, annotation_kind, read_notes, read_via
from engine_pins.formats.entry import Entry, Option
from engine_pins.formats.requirement_line import BadLine, parse_options, parse_requirement
from engine_pins.formats.text import Text, decode, read_bytes

# A comment line never continues; any other line does when it ends in a backslash.
_LOGICAL_LINE = re.compile(
    r"(?:(?![ \t]*#)[^\r\n]*\\[ \t]*(?:\r\n|\r|\n))*+[^\r\n]*(?:\r\n|\r|\n|\Z)"
)
# The same for text without carriage returns, where `.` is several times faster than a class.
_LOGICAL_LF_LINE = re.compile(r"(?:(?![ \t]*#).*\\[ \t]*\n)*+.*(?:\n|\Z)")
_CONTINUATION = r"\\[ \t]*(?:\r\n|\r|\n|\Z)"
_VARIABLE = r"\$\{([A-Z0-9_]+)\}"


class RequirementsFile(NamedTuple):
    path: Path
    text: Text
    entries: tuple[Entry, ...]
    options: tuple[Option, ...]
    problems: tuple[Finding, ...]

    def valid(self) -> "RequirementsFile":
        if self.problems:
            raise InputError(*self.problems)
        return self


class _Line(NamedTuple):
    number: int
    start: int
    end: int
    code: str
    """Joined, without its comment. Empty on a comment line or a blank one."""
    comment: str | None
    """What follows the `#`."""
    indented: bool


def read_requirements(path: Path) -> RequirementsFile:
    """Raises one InputError for all the lines that can't be read."""
    return parse_requirements(read_bytes(path), path).valid()


def parse_requirements(data: bytes, path: Path) -> RequirementsFile:
    """Read every line that can be read, and list the others as problems."""
    return parse_requirements_text(decode(data, path, coding_comment=True), path)


def parse_requirements_text(text: Text, path: Path) -> RequirementsFile:
    entries: list[Entry] = []
    options: list[Option] = []
    problems: list[Finding] = []
    lines = list(_logical_lines(text.content))
    above: list[_Line] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if not line.code:
            above = [] if line.comment is None else above
            if line.comment is not None:
                above.append(line)
            continue
        annotations = _annotations(lines, index)
        index += len(annotations)
        try:
            if line.code.startswith("-") and not re.match(r"-e|--e(?:d[a-z]*)\b", line.code):
                options += _options(line, path)
            else:
                entries.append(_entry(line, above, annotations, path))
        except BadLine as error:
            problems.append(bad_input(path, line.number, str(error), error.hint))
        above = []
    return RequirementsFile(path, text, tuple(entries), tuple(options), tuple(problems))


def parse_entry(text: str, path: Path, line: int, reason: str | None = None) -> Entry:
    """One requirement that is written inside another format, such as a TOML string."""
    try:
        parsed = parse_requirement(text.strip(), expand_variables(text.strip()))
    except BadLine as error:
        raise InputError.at(path, line, str(error), error.hint) from error
    return Entry(path, line, *parsed, reason=reason)


def _logical_lines(content: str) -> Iterator[_Line]:
    number = 1
    has_returns = "\r" in content
    for match in (_LOGICAL_LINE if has_returns else _LOGICAL_LF_LINE).finditer(content):
        if not (raw := match[0]):
            break
        code, comment = raw.strip(), None
        if code.startswith("#"):
            code, comment = "", code[1:]
        else:
            if "#" in code and (mark := re.search(r"\s#", code)):
                code, comment = code[: mark.start() + 1], code[mark.end() :].replace("\\\n", "")
            code = code.replace("\\\n", "")
            code = (re.sub(_CONTINUATION, "", code) if "\\" in code else code).strip()
        yield _Line(number, match.start(), match.end(), code, comment, raw[0] in " \t")
        number += raw.count("\n") + (raw.count("\r") - raw.count("\r\n") if has_returns else 0)


def _annotations(lines: list[_Line], start: int) -> list[_Line]:
    """The `# via` and `# from` lines, with their continuations, that begin at `start`."""
    end = start
    while end < len(lines):
        line = lines[end]
        if line.code or line.comment is None:
            break
        kind = annotation_kind(line.comment, indented=line.indented)
        if kind is None or (kind == "continuation" and end == start):
            break
        end += 1
    return lines[start:end]


def _entry(line: _Line, above: list[_Line], annotations: list[_Line], path: Path) -> Entry:
    parsed = parse_requirement(line.code, expand_variables(line.code))
    via = read_via(line.comment, [annotation.comment or "" for annotation in annotations])
    notes = Notes()
    if above or line.comment:
        at_top = bool(above) and above[0].number <= 3
        notes = read_notes([item.comment or "" for item in above], line.comment, at_top=at_top)
    block_end = annotations[-1].end if annotations else line.end
    return Entry(path, line.number, *parsed, *notes, via, line.start, line.end, block_end)


def _options(line: _Line, path: Path) -> list[Option]:
    written = parse_options(line.code)
    return [
        Option(
            path, line.number, name, value and expand_variables(value), value, line.start, line.end
        )
        for name, value in written
    ]


def expand_variables(text: str) -> str:
    """As pip does: only `${UPPER_CASE}`, and only where the variable is set."""
    if "${" not in text:
        return text
    return re.sub(_VARIABLE, lambda match: os.environ.get(match[1]) or match[0], text)
