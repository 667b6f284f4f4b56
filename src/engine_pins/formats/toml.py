"""TOML with errors that name a line, and the lines of its keys."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from engine_pins.findings import InputError
from engine_pins.formats.text import Text, printable, to_lf

MAX_KEY_PARTS = 64

_TOKEN = (
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\]|\\.)*+"'
    r"|'''.*?'{3,5}|'[^']*'|#[^\n]*|[\[\]{}=,\n]|(?:[^\s\"'#\[\]{}=,]| (?=\d\d:))+"
)

KeyPath = tuple[str | int, ...]


def load_toml(text: Text, path: Path) -> dict[str, Any]:
    content = printable(to_lf(text.content))
    # tomllib's memory grows with the square of a dotted key's length.
    long_key = rf"\n[ \t\[]*+(?:[\w\"' -]++\.){{{MAX_KEY_PARTS}}}.*[=\]]"
    if deep := re.search(long_key, f"\n{content}"):
        line = content.count("\n", 0, deep.start()) + 1
        raise InputError.at(path, line, f"this key has over {MAX_KEY_PARTS} parts")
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
    """Where the keys and array items of a valid TOML text are. tomllib keeps no positions."""

    def __init__(self, text: Text) -> None:
        self.comments: dict[int, str] = {}
        """By line, what follows the `#`."""
        self._starts: dict[KeyPath, int] = {}
        self._strings: dict[KeyPath, list[tuple[str, int]]] = {}
        """The strings at or below each key, with their lines."""
        self._lengths: dict[KeyPath, int] = {}
        self._line = 1
        self._tokens = self._read_tokens(printable(to_lf(text.content)))
        table: KeyPath = ()
        for token in self._tokens:
            if token == "[":
                table = self._header()
            elif token != "\n":
                self._assignment(table, token)

    def line(self, key: KeyPath, containing: str | None = None) -> int:
        """The line of the key or its nearest parent, or the line of its value with this text."""
        while key and key not in self._starts:
            key = key[:-1]
        strings = self._strings.get(key, []) if containing else []
        equal = (line for text, line in strings if text == containing)
        partial = (line for text, line in strings if containing and containing in text)
        return next(equal, None) or next(partial, None) or self._starts.get(key, 1)

    def _read_tokens(self, content: str) -> Iterator[str]:
        for match in re.finditer(_TOKEN, content, re.DOTALL):
            if match[0].startswith("#"):
                self.comments[self._line] = match[0][1:]
            else:
                yield match[0]
                self._line += match[0].count("\n")

    def _header(self) -> KeyPath:
        words = list(takewhile(lambda token: token != "]", self._tokens))
        is_array = words[:1] == ["["]
        if is_array:
            next(self._tokens, None)
        table: KeyPath = ()
        for name in _names(words):
            # Below an array of tables, a header means its last table.
            last = (self._lengths[table] - 1,) if table in self._lengths else ()
            table = (*table, *last, name)
        if is_array:
            self._lengths[table] = self._lengths.get(table, 0) + 1
            table = (*table, self._lengths[table] - 1)
        self._mark(table)
        return table

    def _assignment(self, table: KeyPath, first: str) -> None:
        words = [first, *takewhile(lambda token: token != "=", self._tokens)]
        self._value((*table, *_names(words)), next(self._tokens, ""))

    def _value(self, key: KeyPath, first: str) -> None:
        self._mark(key)
        if first in ("[", "{"):
            inside = takewhile(lambda token: token not in ("]", "}"), self._tokens)
            for number, item in enumerate(token for token in inside if token not in (",", "\n")):
                if first == "[":
                    self._value((*key, number), item)
                else:
                    self._assignment(key, item)
        elif first.startswith(("'", '"')):
            for length in range(len(key) + 1):
                self._strings.setdefault(key[:length], []).append((_unquoted(first), self._line))

    def _mark(self, key: KeyPath) -> None:
        for length in range(1, len(key) + 1):
            self._starts.setdefault(key[:length], self._line)


def _names(words: list[str]) -> list[str]:
    """The parts of a dotted key."""
    parts = (re.findall(r"""\A["'].*|[^.]+""", word) for word in words if word != "[")
    return [_unquoted(name) for names in parts for name in names]


def _unquoted(token: str) -> str:
    if token.startswith('"') and "\\" in token:
        with suppress(tomllib.TOMLDecodeError):
            return str(tomllib.loads(f"text = {token}")["text"])
    return token.strip(token[0]) if token.startswith(("'", '"')) else token
