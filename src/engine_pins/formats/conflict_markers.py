"""The versions of a file that a merge left between its conflict markers."""

import re
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.text import to_lf

_MARKER = r"(?m)^(?:<{7,}|={7,}|>{7,}|\|{7,})(?=\s|\Z)"
_MAY_FOLLOW = {"<": "|=", "|": "=", "=": ">", ">": "<"}


class Sides(NamedTuple):
    """The whole file as each side has it, with what merged cleanly in all of them."""

    ours: str
    theirs: str
    base: str | None
    """Only git's `diff3` and `zdiff3` styles show it."""


def first_marker_line(content: str) -> int | None:
    if "<<<<<<<" not in content and ">>>>>>>" not in content:
        return None
    content = to_lf(content)
    marker = re.search(_MARKER, content)
    return content.count("\n", 0, marker.start()) + 1 if marker else None


def split_sides(content: str, path: Path) -> Sides:
    """With LF newlines. Raises InputError for a marker that lacks its partners."""
    ours: list[str] = []
    theirs: list[str] = []
    base: list[str] = []
    # The state is the character of the last marker.
    sections = {"<": [ours], "|": [base], "=": [theirs], ">": [ours, theirs, base]}
    state, size, start, is_base_whole = ">", 0, 0, True
    for number, line in enumerate(to_lf(content).splitlines(keepends=True), 1):
        marker = re.match(_MARKER, line)
        # Longer markers in the base are an older conflict, as a criss-cross merge leaves.
        if marker and state == "|" and len(marker[0]) > size:
            is_base_whole = False
        elif marker and line[0] in _MAY_FOLLOW[state]:
            is_base_whole &= (state, line[0]) != ("<", "=")
            state, size, start = line[0], len(marker[0]), number
        elif marker:
            raise _unpaired(path, number)
        else:
            for side in sections[state]:
                side.append(line)
    if state != ">":
        raise _unpaired(path, start)
    return Sides("".join(ours), "".join(theirs), "".join(base) if is_base_whole else None)


def _unpaired(path: Path, line: int) -> InputError:
    hint = f"`git checkout --merge {path.name}` brings the conflict back; then run `pins compile`"
    return InputError.at(path, line, "this conflict marker has lost its partners", hint)
