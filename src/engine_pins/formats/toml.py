"""TOML with errors that name a line, and the lines of its keys."""

import re
import tomllib
from pathlib import Path
from typing import Any

from engine_pins.findings import InputError
from engine_pins.formats.text import Text, printable, to_lf

_KEY = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_DOTTED = rf"{_KEY}(?:[ \t]*\.[ \t]*{_KEY})*"

KeyPath = tuple[str | int, ...]


def load_toml(text: Text, path: Path) -> dict[str, Any]:
    content = printable(to_lf(text.content))
    try:
        return tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        number = re.search(r"line (\d+)", place)
        line = int(number[1]) if number else content.rstrip().count("\n") + 1
        raise InputError.at(path, line, f"this is not valid TOML: {message}") from error
    except (RecursionError, ValueError) as error:
        raise InputError.at(path, 1, "this TOML has a value too deep or long to read") from error


class KeyLines:
    """Where the keys of a valid TOML text are. tomllib keeps no positions."""

    def __init__(self, text: Text) -> None:
        self._lines = to_lf(text.content).split("\n")
        self._starts: dict[KeyPath, int] = {}
        table: KeyPath = ()
        lengths: dict[KeyPath, int] = {}
        for number, line in enumerate(self._lines, 1):
            if header := re.match(rf"\s*(\[\[?)\s*({_DOTTED})\s*\]\]?\s*(?:#|$)", line):
                table = key = _split(header[2])
                if header[1] == "[[":
                    lengths[key] = lengths.get(key, 0) + 1
                    table = key = (*key, lengths[key] - 1)
            elif assignment := re.match(rf"\s*({_DOTTED})\s*=", line):
                key = (*table, *_split(assignment[1]))
            else:
                continue
            for length in range(1, len(key) + 1):
                self._starts.setdefault(key[:length], number)

    def line(self, key: KeyPath, containing: str | None = None) -> int:
        """The line of the key or its nearest parent, or the line of its value with this text."""
        known = key
        while known and known not in self._starts:
            known = known[:-1]
        start = self._starts.get(known, 1)
        if containing is None and known != key and isinstance(key[-1], str):
            containing = key[-1]
        if containing:
            end = min((line for line in self._starts.values() if line > start), default=None)
            lines = list(enumerate(self._lines[start - 1 : end and end - 1], start))
            for needle in (f'"{containing}"', f"'{containing}'", containing):
                if found := next((number for number, line in lines if needle in line), None):
                    return found
        return start


def _split(dotted: str) -> KeyPath:
    return tuple(part.strip("\"'") for part in re.findall(_KEY, dotted))
