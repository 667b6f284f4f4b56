"""A lock of any format, as one value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from engine_pins.findings import Change, InputError
from engine_pins.formats.conflict_markers import first_marker_line
from engine_pins.formats.entry import Entry, Option, by_name, normalise
from engine_pins.formats.lock_header import Header, contents_digest, read_header
from engine_pins.formats.requirements import parse_requirements_text
from engine_pins.formats.target import Target
from engine_pins.formats.text import decode

LockFormat = Literal["requirements", "pylock", "uv"]

# No requirement has a single `=` after its name.
_FIRST_TOML_KEY = (
    r"(?:\s|#[^\r\n]*+)*+(version(?=\s*=\s*\d)|lock-version|created-by|environments)\s*=(?!=)"
)


@dataclass(frozen=True)
class Lock:
    """The entries of one lock file, whatever its format."""

    path: Path
    format: LockFormat
    entries: tuple[Entry, ...]
    options: tuple[Option, ...] = ()
    header: Header | None = field(default=None)
    """Present where `pins` wrote the lock."""
    left_out: tuple[str, ...] = ()
    """The packages that were resolved with the rest, and omitted."""

    @cached_property
    def by_name(self) -> Mapping[str, tuple[Entry, ...]]:
        """An entry that names no package goes by its URL."""
        grouped = by_name(self.entries)
        for entry in grouped.pop("", ()):
            url = entry.url or ""
            grouped[url] = (*grouped.get(url, ()), entry)
        return grouped

    @cached_property
    def was_edited(self) -> bool:
        """Whether `pins` wrote it, and its entries have changed since."""
        return self.header is not None and self.header.contents != contents_digest(self.entries)

    def versions(self, target: Target) -> dict[str, str]:
        """The version of each package that the target installs."""
        from engine_pins.formats.markers import applies

        return {
            entry.name: entry.version
            for entry in self.entries
            if entry.version and applies(entry.marker, target)
        }


def lock_format(path: Path) -> LockFormat:
    if re.fullmatch(r"pylock\.(?:.+\.)?toml", path.name):
        return "pylock"
    return "uv" if path.name == "uv.lock" else "requirements"


def parse_lock(data: bytes, path: Path) -> Lock:
    """Read a lock in the format that its name, or else its content, shows."""
    format = lock_format(path)
    text = decode(data, path)
    if line := first_marker_line(text.content):
        hint = "run `pins compile`, which keeps what both sides moved"
        raise InputError.at(path, line, "a merge left conflict markers in this lock", hint)
    if format == "requirements" and (key := re.match(_FIRST_TOML_KEY, text.content)):
        format = "uv" if key[1] == "version" else "pylock"
    if format == "requirements":
        file = parse_requirements_text(text, path).valid()
        header = read_header(text.content)
        left_out = tuple(dict(header.omitted)) if header else _named_at_the_end(text.content)
        return Lock(path, format, file.entries, file.options, header, left_out)

    from engine_pins.formats.toml_locks import pylock_entries, uv_lock_entries

    entries = (pylock_entries if format == "pylock" else uv_lock_entries)(text, path)
    return Lock(path, format, entries, header=read_header(text.content))


def _named_at_the_end(content: str) -> tuple[str, ...]:
    """uv and pip-compile end a lock with a comment that lists the packages that they left out."""
    start = content.rfind("The following packages")
    if start < 0:
        return ()
    return tuple(map(normalise, re.findall(r"(?m)^# ([\w.-]+)(?:==\S+)?\s*$", content[start:])))


def lock_changes(old: Lock | None, new: Lock | None, path: Path) -> list[Change]:
    """Each package that was added or removed, or whose version, marker or hashes differ."""
    before, after = old.by_name if old else {}, new.by_name if new else {}
    return [
        Change(name, _shown(before.get(name, ())), _shown(after.get(name, ())), path)
        for name in sorted({*before, *after})
        if _meaning(before.get(name, ())) != _meaning(after.get(name, ()))
    ]


def _shown(entries: tuple[Entry, ...]) -> str | None:
    versions = (entry.version or entry.url or entry.specifier or "any" for entry in entries)
    return ", ".join(dict.fromkeys(versions)) or None


def _meaning(entries: tuple[Entry, ...]) -> set[tuple[object, ...]]:
    return {
        (entry.specifier, entry.url, (entry.marker or "").replace("'", '"'), *sorted(entry.hashes))
        for entry in entries
    }
