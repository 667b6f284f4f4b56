"""Text that remembers where each character was written, through quoting, variables and files."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from engine_pins.findings import Location
from engine_pins.formats.text import printable, to_lf

# Private-use characters enclose a value known only at run time. Shell and YAML both take them
# for ordinary letters, so they survive when a string is read again as a script.
_OPEN, _CLOSE = "\ue000", "\ue001"


@dataclass(frozen=True, slots=True, eq=False)
class Traced:
    """A string, and the line that each of its characters comes from."""

    text: str = ""
    origins: tuple[Location, ...] = ()
    """One for each character."""

    @classmethod
    def of_file(cls, content: str, path: Path) -> "Traced":
        text = printable(to_lf(content)) + "\n"
        origins: list[Location] = []
        for number, line in enumerate(text.split("\n")[:-1], 1):
            origins += [Location(path, number)] * (len(line) + 1)
        return cls(text, tuple(origins))

    @classmethod
    def at(cls, text: str, origin: Location) -> "Traced":
        return cls(text, (origin,) * len(text))

    @classmethod
    def unknown(cls, label: str, origin: Location) -> "Traced":
        """A value known only at run time. The label is its variable's name, if it has one."""
        return cls.at(_OPEN + (label if re.fullmatch(r"\w+", label) else "") + _CLOSE, origin)

    @classmethod
    def join(cls, parts: Iterable["Traced"], separator: str = "") -> "Traced":
        pieces = [part for part in parts if part]
        if separator:
            pieces[:-1] = [piece + cls.at(separator, piece.origins[-1]) for piece in pieces[:-1]]
        origins = chain.from_iterable(piece.origins for piece in pieces)
        return cls("".join(piece.text for piece in pieces), tuple(origins))

    def __add__(self, other: "Traced") -> "Traced":
        return Traced(self.text + other.text, self.origins + other.origins)

    def __getitem__(self, part: slice) -> "Traced":
        return Traced(self.text[part], self.origins[part])

    def __len__(self) -> int:
        return len(self.text)

    # The same text with the same two ends is the same text: to compare each origin is slow.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traced) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        return self.text, self.origins[:1], self.origins[-1:]

    @property
    def lines(self) -> list[Location]:
        return [next(run) for _, run in groupby(self.origins, id)]

    @property
    def origin(self) -> Location:
        return self.origins[0]

    @property
    def is_known(self) -> bool:
        return _OPEN not in self.text

    @property
    def known_end(self) -> str:
        """What follows the last run-time value."""
        return self.text.rpartition(_CLOSE)[2]

    @property
    def shown(self) -> str:
        return re.sub(f"{_OPEN}(\\w*){_CLOSE}?", lambda m: f"${{{m[1] or '...'}}}", self.text)

    def group(self, match: re.Match[str], group: int | str = 0) -> "Traced":
        return self[match.start(group) : match.end(group)]

    def find_all(self, pattern: str) -> list["Traced"]:
        return [self.group(match) for match in re.finditer(pattern, self.text)]

    def sub(self, pattern: str, new: "str | Callable[[re.Match[str]], Traced]") -> "Traced":
        """Like `re.sub`, for a pattern that matches at least one character."""
        pieces, position = [], 0
        for match in re.finditer(pattern, self.text):
            start = match.start()
            piece = Traced.at(new, self.origins[start]) if isinstance(new, str) else new(match)
            pieces += [self[position:start], piece]
            position = match.end()
        return Traced.join([*pieces, self[position:]]) if pieces else self

    def unescaped(self, characters: str) -> "Traced":
        """Without line continuations, and without the backslash before these characters."""
        return self.sub(rf"\\(?:\n|({characters}))", lambda match: self.group(match, 1))

    def decoded_as(self, value: str) -> "Traced":
        """Trace `value`, which a parser made from this text by unquoting and folding it."""
        if not self:
            return self
        origins, position, origin = [], 0, self.origin
        for character in value:
            found = -1 if character in " \t\n" else self.text.find(character, position)
            if found >= 0:
                position, origin = found + 1, self.origins[found]
            origins.append(origin)
        return Traced(value, tuple(origins))

    def for_parser(self) -> bytes:
        """One byte for each character, so that a parser's offsets are offsets in this text."""
        return re.sub(r"[^\x00-\x7f]", ".", self.text).encode()
