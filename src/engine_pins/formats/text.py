"""Bytes to text and back, keeping the encoding, the byte order mark and the newlines."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import webencodings

from engine_pins.findings import InputError

MAX_FILE_BYTES = 32 * 1024 * 1024

# Stray bytes in UTF-8 become surrogates, so that they are written back unchanged.
_KEEP_STRAY_BYTES = "surrogateescape"


class Edit(NamedTuple):
    """Replace the characters from `start` up to `end` with `text`."""

    start: int
    end: int
    text: str


class Text(NamedTuple):
    """A file's characters, and what it takes to save them as the file was saved."""

    content: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        first = re.search(r"\r\n|\r|\n", self.content)
        return first[0] if first else "\n"

    def encode(self, content: str | None = None) -> bytes:
        """This text, or other content in its place, in the file's own encoding."""
        content = self.content if content is None else content
        if self.encoding != "utf-8":
            # A comment that came from another file may hold stray bytes, which UTF-16 can't.
            content = printable(content)
        return self.mark + content.encode(self.encoding, _KEEP_STRAY_BYTES)

    def edited(self, edits: Iterable[Edit]) -> bytes:
        return self.encode(splice(self.content, edits))

    def line_at(self, offset: int) -> int:
        return self.content.count(self.newline[-1], 0, offset) + 1


def splice(content: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for start, end, text in sorted(set(edits)):
        pieces += [content[position:start], text]
        position = max(position, end)
    return "".join([*pieces, content[position:]])


def to_lf(content: str) -> str:
    return content.replace("\r\n", "\n").replace("\r", "\n") if "\r" in content else content


def printable(content: str) -> str:
    """Text in which the bytes that did not decode are replacement characters."""
    return content if content.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", content)


def decode(data: bytes, path: Path) -> Text:
    """Decode as the byte order mark says, or as UTF-8 without one."""
    try:
        content, encoding = webencodings.decode(data, webencodings.UTF8, _KEEP_STRAY_BYTES)
    except UnicodeError as error:
        raise InputError.at(path, None, "this is not valid UTF-16", "save it as UTF-8") from error
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        message = "this is not text, or is UTF-32 or UTF-16 without its mark: it has a NUL byte"
        raise InputError.at(path, line, message, "save it as UTF-8")
    mark = "\ufeff".encode(encoding.name)
    text = Text(content, encoding.name, mark if data.startswith(mark) else b"")
    if text.encoding != "utf-8" and text.encode() != data:
        raise InputError.at(path, None, "this is not valid UTF-16", "save it as UTF-8")
    return text


def read_bytes(path: Path) -> bytes:
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise InputError.at(path, None, "this is a folder, not a file")
        with open(path, "rb") as file:
            # A pipe or a device reports no size.
            data = file.read(min(status.st_size or MAX_FILE_BYTES, MAX_FILE_BYTES) + 1)
    except FileNotFoundError as error:
        raise InputError.at(path, None, "no such file") from error
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise InputError.at(path, None, f"can't read this file: {why}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError.at(path, None, f"this file is over the limit of {MAX_FILE_BYTES >> 20} MB")
    return data


def read_text(path: Path) -> Text:
    return decode(read_bytes(path), path)


def absolute(path: Path | str, base: Path | None = None) -> Path:
    """An absolute path without `..`. Symlinks stay, so that messages show the user's own names."""
    return Path(os.path.abspath(base / path if base else path))


def relative(path: Path, root: Path) -> str:
    """The path as messages and locks show it."""
    try:
        return path.relative_to(root).as_posix()
    except ValueError:
        return path.as_posix()
