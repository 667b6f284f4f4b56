"""The root's overrides, constraints and stated metadata, against the manifest of uv.lock."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.toml import KeyLines
from engine_pins.formats.uv_record import Table, as_list, by_scope
from engine_pins.locks.uv_lock.comparison import Comparison
from engine_pins.locks.uv_lock.declarations import Declaration, mean_the_same, recorded
from engine_pins.locks.uv_lock.options import Difference, python_ends
from engine_pins.locks.uv_lock.projects import Project

_OVERRIDES = ("tool", "uv", "override-dependencies")
_CONSTRAINTS = ("tool", "uv", "constraint-dependencies")
_BUILD_CONSTRAINTS = ("tool", "uv", "build-constraint-dependencies")


def compare_manifest(root: Project, against: Comparison) -> Iterator[Finding]:
    yield from _overrides(root, against)
    yield from _constraints(root, against)
    yield from _build_constraints(root, against)
    yield from _stated_metadata(root, against)


def _overrides(root: Project, against: Comparison) -> Iterator[Finding]:
    now: dict[str, list[Entry]] = {"": list(root.file.entries("override"))}
    for scope, text in by_scope(_items(root, _OVERRIDES)):
        if scope:
            now.setdefault(scope, []).append(_entry(text, root, _OVERRIDES))
    then: dict[str, list[Table]] = {}
    for scope, table in by_scope(against.record.manifest.get("overrides")):
        then.setdefault(scope, []).append(table)
    parents = {*against.lock.by_name, *(scope.partition(" ")[0] for scope in then)}
    for scope in dict.fromkeys([*now, *then]):
        new = root.declare(now.get(scope, ()))
        old = recorded(then.get(scope, ()), against.record)
        place = root.file.path, _OVERRIDES
        if not scope:
            yield from against.requirements(_bearing(new, old, against), old, place, "override")
        elif scope.partition(" ")[0] in parents:
            yield from against.requirements(new, old, place, f"override for {scope}")


def _constraints(root: Project, against: Comparison) -> Iterator[Finding]:
    def in_force(declarations: Iterable[Declaration]) -> list[Declaration]:
        kept = []
        for item in declarations:
            limits = item.entry.specifier or item.source
            if limits and not item.is_dormant(against.record.python_marker):
                kept.append(item._replace(entry=item.entry._replace(extras=())))
        return kept

    then = recorded(against.record.manifest.get("constraints", ()), against.record)
    now = _bearing(root.declare(root.file.entries("constraint")), then, against)
    place = root.file.path, _CONSTRAINTS
    yield from against.requirements(in_force(now), in_force(then), place, "constraint")


def _bearing(
    now: list[Declaration], then: list[Declaration], against: Comparison
) -> list[Declaration]:
    """uv lets a new line wait for the next lock, if it is about a package that isn't locked."""
    names = {*against.lock.by_name, *(item.entry.name for item in then)}
    return [item for item in now if item.entry.name in names]


def _build_constraints(root: Project, against: Comparison) -> Iterator[Finding]:
    items, tables = (
        _items(root, _BUILD_CONSTRAINTS),
        against.record.manifest.get("build-constraints"),
    )
    texts = [item.get("requirement") if isinstance(item, dict) else item for item in items]
    now = root.declare(_entry(text, root, _BUILD_CONSTRAINTS) for text in texts)
    then = recorded(as_list(tables), against.record)
    place = root.file.path, _BUILD_CONSTRAINTS
    yield from against.requirements(now, then, place, "build constraint")
    if _hashes(items) != _hashes(as_list(tables)):
        message = f"the hashes of the build constraints are not those in {against.name}"
        yield against.at_key(*place, message)


def _hashes(items: list[Any]) -> set[str]:
    tables = [item for item in items if isinstance(item, dict)]
    return {str(digest) for table in tables for digest in as_list(table.get("hashes"))}


def _stated_metadata(root: Project, against: Comparison) -> Iterator[Finding]:
    """`dependency-metadata`, which uv takes in place of a package's own."""
    settings = root.uv.settings("dependency-metadata")
    now = _by_release(table for setting in settings for table in as_list(setting.value))
    then = _by_release(against.record.manifest.get("dependency-metadata", ()))
    names = {*against.lock.by_name, *(name for name, _ in then)}
    for release in dict.fromkeys([*now, *then]):
        new, old = now.get(release), then.get(release)
        if release[0] in names and not (new and old and _same_metadata(new, old, root.file.path)):
            shown = (table and _described(table) for table in (new, old))
            difference = Difference(f"dependency-metadata.{release[0]}", *shown)
            yield against.outside_setting(root.uv, difference)


def _by_release(tables: Iterable[Any]) -> dict[tuple[str, str], Table]:
    from packaging.utils import canonicalize_version

    releases: dict[tuple[str, str], Table] = {}
    for table in tables:
        if isinstance(table, dict):
            version = canonicalize_version(str(table.get("version", "")))
            releases[normalise(str(table.get("name"))), version] = table
    return releases


def _same_metadata(now: Table, then: Table, path: Path) -> bool:
    def extras(table: Table) -> list[str]:
        names = table.get("provides-extras") or table.get("provides-extra")
        return [normalise(str(name)) for name in as_list(names)]

    pythons = [table.get("requires-python") for table in (now, then)]
    if pythons[0] != pythons[1] and python_ends(pythons[0]) != python_ends(pythons[1]):
        return False
    new, old = (as_list(table.get("requires-dist")) for table in (now, then))
    if extras(now) != extras(then) or len(new) != len(old):
        return False
    for texts in zip(new, old, strict=True):
        first, second = (Declaration(parse_entry(str(text), path, 1)) for text in texts)
        if first.entry.name != second.entry.name or not mean_the_same([first], [second], None):
            return False
    return True


def _described(table: Table) -> str:
    return "`" + "; ".join(f"{key} = {table[key]}" for key in table if key != "name") + "`"


def _items(root: Project, key: tuple[str, ...]) -> list[Any]:
    return as_list(root.file.table(*key[:-1]).get(key[-1]))


def _entry(text: object, root: Project, key: tuple[str, ...]) -> Entry:
    line = KeyLines(root.uv.files.text(root.file.path)).line(key, containing=str(text))
    return parse_entry(str(text), root.file.path, line)
