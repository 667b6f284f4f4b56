"""The hunks of a unified diff, as `git diff`, `git format-patch` and `diff -u` write them."""

import re
from typing import NamedTuple

_HEADER = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NO_FILE = "/dev/null"


class Hunk(NamedTuple):
    """One stretch of one file, before and after."""

    path: str
    """As the diff spells it, with any `a/` or `b/`."""
    is_new_file: bool
    section: int
    """The line of its file's header. A series of commits may have several for one file."""
    line: int
    end_line: int
    body: tuple[str, ...]
    """Each line with its mark: a space, `-` or `+`."""

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.body if not line.startswith("+")]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.body if not line.startswith("-")]

    @property
    def context_before(self) -> int:
        return _unchanged_at_start(self.body)

    @property
    def context_after(self) -> int:
        return _unchanged_at_start(self.body[::-1])


def read_hunks(text: str) -> list[Hunk]:
    """Whatever lies between hunks is skipped, as `patch` skips it. Lines end in LF."""
    lines = text.removesuffix("\n").split("\n")
    hunks = []
    path, is_new_file, section = "", False, 0
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if line.startswith("+++ ") and lines[position - 2].startswith("--- "):
            old, new = _file_name(lines[position - 2]), _file_name(line)
            path, is_new_file, section = old if new == _NO_FILE else new, old == _NO_FILE, position
        elif path and (header := _HEADER.match(line)):
            body = _body(lines, position, int(header[1] or 1), int(header[2] or 1))
            kept = tuple(each for each in body if not each.startswith("\\"))
            hunks.append(Hunk(path, is_new_file, section, position, position + len(body), kept))
            position += len(body)
    return hunks


def _body(lines: list[str], start: int, old_count: int, new_count: int) -> list[str]:
    """An editor may have stripped the space from an empty line of context."""
    body: list[str] = []
    while (old_count > 0 or new_count > 0) and start + len(body) < len(lines):
        line = lines[start + len(body)] or " "
        if line[0] not in " -+\\":
            break
        old_count -= line[0] in " -"
        new_count -= line[0] in " +"
        body.append(line)
    return body


def _file_name(header: str) -> str:
    return header[4:].partition("\t")[0].strip().strip('"')


def _unchanged_at_start(body: tuple[str, ...]) -> int:
    return next((at for at, line in enumerate(body) if not line.startswith(" ")), len(body))
