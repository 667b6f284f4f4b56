"""Requirements with their sources, in one form for pyproject.toml and uv.lock."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from engine_pins.formats.entry import Entry, normalise, specifier_set
from engine_pins.formats.markers import marker_cases
from engine_pins.formats.text import absolute
from engine_pins.formats.uv_record import Table, UvRecord, folder_mode

_GIT_KEYS = ("rev", "tag", "branch", "subdirectory", "path", "lfs")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Declaration(NamedTuple):
    """A requirement, and where it comes from."""

    entry: Entry
    source: str = ""
    """As messages show it. Empty for the indexes at large."""
    mode: str | None = ""
    """One of FOLDER_MODES for a folder. None for a workspace member, whose own files decide."""
    unless: tuple[str, ...] = ()
    """Markers under which another source takes its place."""

    def __str__(self) -> str:
        source = f" from {self.mode or ''} {self.source}" if self.source else ""
        return f"`{self.entry.requirement()}`" + source.replace("  ", " ")

    @property
    def markers(self) -> tuple[str, ...]:
        return (self.entry.marker, *self.unless) if self.entry.marker else self.unless

    def holds(self, true_markers: frozenset[str]) -> bool:
        if self.entry.marker and self.entry.marker not in true_markers:
            return False
        return true_markers.isdisjoint(self.unless)

    def is_dormant(self, python: str | None, extra: str = "") -> bool:
        """Whether it applies in no environment that `python` allows."""
        return not any(map(self.holds, marker_cases(self.markers, python, extra)))


def recorded(tables: Iterable[Table], record: UvRecord) -> list[Declaration]:
    return [with_source(record.entry(table), table, record.path.parent) for table in tables]


def with_source(entry: Entry, source: Table, folder: Path) -> Declaration:
    """`source` has the keys of a uv.lock, and paths that start at the lock's folder."""
    if "index" in source:
        conflict = source.get("conflict", {})
        only_for = conflict.get("extra") or conflict.get("group")
        suffix = f" for {normalise(only_for)}" if only_for else ""
        return Declaration(entry, f"the index {location(source['index'], folder)}{suffix}")
    mode = folder_mode(source)
    if "git" in source:
        place = _repository(source, folder)
    elif "url" in source:
        place = f"{location(source['url'], folder)} {source.get('subdirectory', '')}".strip()
    elif mode or "path" in source:
        place = location(source[mode or "path"], folder)
    else:
        return Declaration(entry)
    # Such a source has one version to offer, so uv drops the range.
    return Declaration(entry._replace(specifier="", url=None), place, mode)


def location(written: object, folder: Path) -> str:
    """One spelling of a URL, without its login, or of a path from the lock's folder."""
    text = str(written)
    if text.startswith("file:"):
        text = re.sub(r"^/(?=\w:)", "", unquote(urlsplit(text).path))
    if "://" not in text:
        return Path(os.path.relpath(absolute(text, folder), folder)).as_posix()
    url = urlsplit(text)
    host = url.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(url.scheme, ""))
    return unquote(url._replace(netloc=host, path=url.path or "/", fragment="").geturl())


def _repository(source: Table, folder: Path) -> str:
    """uv.lock puts into the query what pyproject.toml has as keys."""
    url = urlsplit(str(source["git"]).removeprefix("git+"))
    options = {**dict(parse_qsl(url.query)), **source}
    words = [location(url._replace(query="").geturl(), folder)]
    for key in _GIT_KEYS:
        if value := options.get(key):
            words.append(key if key == "lfs" else f"{key} {str(value).rstrip('/')}")
    return ", ".join(words)


def mean_the_same(
    now: Sequence[Declaration], then: Sequence[Declaration], python: str | None, extra: str = ""
) -> bool:
    """Whether two lists for one package ask the same in every environment that `python` allows.

    uv respells markers and ranges, and merges or splits lines, so the texts can't be compared.
    """
    if any(item.mode is None for item in now):
        now, then = ([item._replace(mode=None) for item in side] for side in (now, then))
    if set(map(_spelling, now)) == set(map(_spelling, then)):
        return True
    markers = [marker for item in (*now, *then) for marker in item.markers]
    cases = marker_cases(markers, python, extra)
    if any(_asked(now, case) != _asked(then, case) for case in cases):
        return False
    return _dormant(now, cases) == _dormant(then, cases)


def _spelling(item: Declaration) -> object:
    entry = item.entry
    clauses = frozenset(entry.specifier.split(","))
    return entry.extras, clauses, (entry.marker or "").replace('"', "'"), *item[1:]


def _asked(items: Sequence[Declaration], true_markers: frozenset[str]) -> object:
    """By source, all the extras and the range that is left. An exact pin stays on its own."""
    groups: dict[object, list[Entry]] = {}
    for item in items:
        if item.holds(true_markers):
            exact = item.entry.version and _range([item.entry])
            groups.setdefault((item.source, item.mode, exact), []).append(item.entry)
    asked = {}
    for key, entries in groups.items():
        asked[key] = {extra for entry in entries for extra in entry.extras}, _range(entries)
    return asked


def _dormant(items: Sequence[Declaration], cases: frozenset[frozenset[str]]) -> object:
    """Lines that apply nowhere. uv keeps them, since an override can replace their markers."""
    dormant = [item for item in items if not any(map(item.holds, cases))]
    return {(item.entry.extras, _range([item.entry]), item.source) for item in dormant}


def _range(entries: Iterable[Entry]) -> object:
    return specifier_set(",".join(entry.specifier for entry in entries)).to_range()
