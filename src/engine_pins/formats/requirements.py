"""A lossless reader for pip's requirements format.

Every line keeps its span in the decoded text, so that an edit changes its own characters alone.
Plain lines are read by pattern; `packaging` is imported only for the rest, which keeps
`pins strip` and `pins check` quick.
"""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, InputError, bad_input
from engine_pins.formats.comments import Notes, annotations_end, read_notes, read_via
from engine_pins.formats.entry import Entry, Option
from engine_pins.formats.pasted import find_pasted, with_plain_spaces
from engine_pins.formats.requirement_line import (
    SHARED_LINES,
    BadLine,
    parse_options,
    parse_requirement,
)
from engine_pins.formats.text import Text, decode, read_bytes

MAX_LINES = 500_000
MAX_LINE_LENGTH = 500_000
MAX_PROBLEMS = 100

# A comment line never continues; any other line does when it ends in a backslash.
_LOGICAL_LINE = re.compile(r"(?:(?![ \t]*#).*\\[ \t]*\n)*+.*\n?")
_CONTINUATION = r"\\[ \t]*(?:\n|\Z)"
_VARIABLE = r"\$\{([A-Z0-9_]+)\}"
_BARE = Notes()


class RequirementsFile(NamedTuple):
    """One file's lines: those that could be read, and a problem for each of the others."""

    path: Path
    text: Text
    entries: tuple[Entry, ...]
    options: tuple[Option, ...]
    problems: tuple[Finding, ...]

    def valid(self) -> "RequirementsFile":
        if self.problems:
            raise InputError(*self.problems)
        return self


def read_requirements(path: Path) -> RequirementsFile:
    """Raises one InputError for all the lines that can't be read."""
    return parse_requirements(read_bytes(path), path).valid()


def parse_requirements(data: bytes, path: Path) -> RequirementsFile:
    """Read every line that can be read, and list the others as problems."""
    return parse_requirements_text(decode(data, path), path)


def parse_requirements_text(text: Text, path: Path) -> RequirementsFile:
    content = _plain_whitespace(text.content)
    if content.count("\n") > MAX_LINES:
        raise InputError.at(path, None, f"this file is over the limit of {MAX_LINES:,} lines")
    entries: list[Entry] = []
    options: list[Option] = []
    problems: list[Finding] = []
    above: list[str] = []
    start, number = 0, 1
    while (line := _LOGICAL_LINE.match(content, start)) and line.end() > start:
        end = block_end = line.end()
        if end - start > MAX_LINE_LENGTH:
            message = f"this line is over the limit of {MAX_LINE_LENGTH:,} characters"
            raise InputError.at(path, number, message)
        code, comment = _split_comment(line[0])
        try:
            if _is_option(code):
                options += _options(code, path, number, start, end)
            elif code:
                block_end = annotations_end(content, end)
                parsed = parse_requirement(code, expand_variables(code))
                notes = (
                    read_notes(above, comment, at_top=not entries) if above or comment else _BARE
                )
                via = read_via(comment, content[end:block_end])
                entries.append(Entry(path, number, *parsed, *notes, via, start, end, block_end))
        except BadLine as error:
            written = _split_comment(text.content[start:end])[0]
            problems.append(_problem(error, written, path, number))
            if len(problems) == MAX_PROBLEMS:
                problems.append(bad_input(path, number, "too many broken lines: stopped reading"))
                break
        if code or comment is None:
            above = []
        else:
            above.append(comment)
        start, number = block_end, number + content.count("\n", start, block_end)
    return RequirementsFile(path, text, tuple(entries), tuple(options), tuple(problems))


def parse_entry(text: str, path: Path, line: int, reason: str | None = None) -> Entry:
    """One requirement that is written inside another format, such as a TOML string."""
    text = with_plain_spaces(text).strip()
    try:
        parsed = parse_requirement(text, expand_variables(text))
    except BadLine as error:
        raise InputError(_problem(error, text, path, line)) from error
    return Entry(path, line, *parsed, reason=reason)


def _problem(error: BadLine, code: str, path: Path, line: int) -> Finding:
    if pasted := find_pasted(code):
        message = f"this line has the character {pasted[0]}, which pip and uv can't read"
        return bad_input(path, line, message, pasted[0].hint)
    return bad_input(path, line, str(error), error.hint)


def _plain_whitespace(content: str) -> str:
    """With LF newlines and ordinary spaces, and with every other character at its own offset."""
    if "\r" in content:
        content = content.replace("\r\n", " \n").replace("\r", "\n")
    return with_plain_spaces(content)


@lru_cache(maxsize=SHARED_LINES)
def _split_comment(line: str) -> tuple[str, str | None]:
    """A logical line's code, joined, and what follows its `#`."""
    code, comment = line.strip(), None
    if code.startswith("#"):
        return "", code[1:]
    if "#" in code and (mark := re.search(r"\s#", code)):
        code, comment = code[: mark.start() + 1], _joined(code[mark.end() :])
    return _joined(code).strip(), comment


def _joined(text: str) -> str:
    text = text.replace("\\\n", "")  # Far quicker than the pattern, on a lock's hashes.
    return re.sub(_CONTINUATION, "", text) if "\\" in text else text


def _is_option(code: str) -> bool:
    return code.startswith("-") and not code.startswith(("-e", "--ed"))


def _options(code: str, path: Path, line: int, start: int, end: int) -> list[Option]:
    return [
        Option(path, line, name, value and expand_variables(value), value, start, end)
        for name, value in parse_options(code)
    ]


def expand_variables(text: str) -> str:
    """As pip does: only `${UPPER_CASE}`, and only where the variable is set."""
    if "${" not in text:
        return text
    return re.sub(_VARIABLE, lambda match: os.environ.get(match[1]) or match[0], text)
