"""What a TOML lock says besides its entries."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import all_of, python_marker
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import applies
from engine_pins.formats.target import Target
from engine_pins.formats.text import Text


class LockNotes(NamedTuple):
    """The defaults describe a lock in requirements format."""

    environment: str | None = None
    """A marker that holds wherever the lock is installed."""
    is_graph: bool = False
    """Markers stand on dependencies, so an entry may be needed in fewer places than it says."""
    has_conflicts: bool = False
    """Extras or groups that exclude each other each have a version, under no marker."""
    hashes_are_optional: bool = False
    """Its installer takes one entry without hashes beside others with them."""
    names_dependents: bool = True
    """An entry's `via` also names the input files that ask for it."""
    overrides: tuple[Entry, ...] = ()
    excluded: frozenset[str] = frozenset()
    """Packages that were dropped on purpose."""
    replaced: frozenset[tuple[str, str]] = frozenset()
    """Each package and dependency whose declaration an override or exclusion for it replaced."""
    restated: frozenset[str] = frozenset()
    """Packages whose dependencies the project stated itself, in place of their metadata."""
    revisions: Mapping[str, str] = {}
    """By commit, the tag or branch that was asked for."""


def read_lock_notes(lock: Lock, text: Text) -> LockNotes:
    if lock.format == "uv":
        return _uv_notes(text, lock.path)
    return _pylock_notes(text, lock.path) if lock.format == "pylock" else LockNotes()


def _uv_notes(text: Text, path: Path) -> LockNotes:
    from engine_pins.formats.uv_record import UvRecord, by_scope

    record = UvRecord(path, _top(text, "package", path), {})
    overrides, excluded, replaced = [], set(), set()
    for scope, table in by_scope(record.manifest.get("overrides")):
        entry = record.entry(table)
        if scope:
            replaced.add((scope.partition(" ")[0], entry.name))
        else:
            overrides.append(entry)
    for scope, name in by_scope(record.manifest.get("excludes")):
        if scope:
            replaced.add((scope.partition(" ")[0], normalise(str(name))))
        else:
            excluded.add(normalise(str(name)))
    stated = record.manifest.get("dependency-metadata", ())
    supported = " or ".join(f"({it})" for it in record.top.get("supported-markers", ()))
    return LockNotes(
        environment=all_of(record.python_marker, supported),
        is_graph=True,
        has_conflicts=bool(record.top.get("conflicts")),
        hashes_are_optional=True,
        names_dependents=False,
        overrides=tuple(overrides),
        excluded=frozenset(excluded),
        replaced=frozenset(replaced),
        restated=frozenset(record.entry(table).name for table in stated),
    )


def _pylock_notes(text: Text, path: Path) -> LockNotes:
    top = _top(text, "packages", path)
    try:
        markers = " or ".join(f"({marker})" for marker in top.get("environments", ()))
        environment = all_of(markers, python_marker(str(top.get("requires-python", ""))))
        applies(environment, Target())
    except (TypeError, ValueError) as error:
        raise InputError.at(path, 1, "`environments` must be a list of valid markers") from error
    pairs = re.findall(r'requested-revision = "([^"]+)",\s*commit-id = "(\w+)"', text.content)
    revisions = {commit: revision for revision, commit in pairs}
    return LockNotes(environment, names_dependents=False, revisions=revisions)


def _top(text: Text, table: str, path: Path) -> Mapping[str, Any]:
    """All that stands above the packages."""
    from engine_pins.formats.toml import load_toml

    top = re.split(rf"(?m)^[ \t]*\[\[{table}\]\]", text.content, maxsplit=1)[0]
    return load_toml(Text(top), path)
