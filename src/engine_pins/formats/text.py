"""Bytes to text and back, keeping the encoding, the byte order mark and the newlines."""

import codecs
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError

MAX_FILE_BYTES = 32 * 1024 * 1024

# UTF-32's marks come first, because they begin with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Edit(NamedTuple):
    """Replace the characters from `start` up to `end` with `text`."""

    start: int
    end: int
    text: str


class Text(NamedTuple):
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
        try:
            return self.mark + content.encode(self.encoding, _error_handler(self.encoding))
        except UnicodeError:
            # Only comments that came from another file can lie outside the encoding.
            return self.mark + content.encode(self.encoding, "replace")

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


def decode(data: bytes, path: Path, *, coding_comment: bool = False) -> Text:
    """Decode by byte order mark, by coding comment if asked, else as UTF-8.

    Stray bytes in UTF-8 are kept as surrogates, so that they are written back unchanged.
    """
    mark, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    if coding_comment and not mark:
        encoding = _declared_encoding(data) or encoding
    try:
        content = data[len(mark) :].decode(encoding, _error_handler(encoding))
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError.at(path, line, f"this is not valid {encoding} text") from error
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise InputError.at(path, line, "this is not text: it has a NUL byte", "save it as UTF-8")
    return Text(content, encoding, mark)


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
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _declared_encoding(data: bytes) -> str | None:
    """What a coding comment names, unless it is prose, such as `# encoding: tiktoken`."""
    comments = [line for line in data[:4096].splitlines()[:2] if line.startswith(b"#")]
    declared = re.search(rb"coding[:=][ \t]*([-\w.]+)", b"\n".join(comments)) if comments else None
    if not declared:
        return None
    encoding, sample = declared[1].decode(), b"# a==1 \\n +-~{\n"
    try:
        handler = _error_handler(encoding)
        reads_ascii = sample.decode(encoding) == sample.decode()
        is_lossless = (
            reads_ascii and data.decode(encoding, handler).encode(encoding, handler) == data
        )
    except (LookupError, ValueError):
        return None
    return encoding if is_lossless else None


def _error_handler(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
