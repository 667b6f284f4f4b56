"""Where exactly a word stands in its file. A traced word knows only its line."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError, Location
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import to_lf

_NEXT_FLAG = re.compile(r"""["']?(?:[ \t,]|\\?\n)+(?:- +)?["']?--[a-z]""")
_COMMAND_END = re.compile(r"""["']?[ \t]*(?:[&;|].*|\d?>.*)?\n(?!\s*\{[{%])""")


class Span(NamedTuple):
    """Part of one line. Columns count from 1, and the end is exclusive."""

    column: int
    end_column: int
    text: str
    is_certain: bool
    """False if the line has the same text twice."""


class Written:
    """The text of the files that findings point into."""

    def __init__(self, read: Callable[[Path], str]) -> None:
        self._read = read
        self._lines: dict[Path, list[str]] = {}

    def span(self, word: Traced) -> Span | None:
        """None for a word that is put together from parts."""
        line = self._rest(word.origin, 1)
        # A key of an options file or a dictionary is written without dashes.
        for text in filter(None, (word.text, word.text.removeprefix("--"))):
            start = r"(?<![-\w])" if re.match(r"[-\w]", text) else ""
            end = r"(?![-\w])" if re.search(r"[-\w]\Z", text) else ""
            matches = list(re.finditer(start + re.escape(text) + end, line))
            if matches:
                return Span(matches[0].start() + 1, matches[0].end() + 1, text, len(matches) == 1)
        return None

    def has_nothing_after(self, flag: Traced, *, is_last: bool) -> bool:
        """Whether the text itself gives a flag no value, so that no variable or template can."""
        span = self.span(flag)
        if span is None or not span.is_certain:
            return False
        text = self._rest(flag.origin, 3)
        following = _COMMAND_END if is_last else _NEXT_FLAG
        return bool(following.match(text, span.end_column - 1))

    def _rest(self, where: Location, count: int) -> str:
        if where.path not in self._lines:
            try:
                self._lines[where.path] = to_lf(self._read(where.path)).split("\n")
            except InputError:
                self._lines[where.path] = []
        first = (where.line or 1) - 1
        return "\n".join(self._lines[where.path][first : first + count]) + "\n"
