"""Where the settings of a whole resolution differ from those that uv.lock records."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

from engine_pins.formats.entry import normalise, specifier_set
from engine_pins.formats.markers import marker_cases
from engine_pins.formats.pyproject import Pyproject, table_at
from engine_pins.formats.uv_record import Table, UvRecord, as_list, by_scope
from engine_pins.index.tools import UvLock
from engine_pins.workspace.sources.uv_settings import uv_cutoff

# By setting, the lock's name for it, and the values that a lock leaves out.
_MODES = {
    "resolution": ("resolution-mode", ("highest",)),
    "prerelease": ("prerelease-mode", ("if-necessary-or-explicit", "if-necessary")),
    "fork-strategy": ("fork-strategy", ("requires-python",)),
}
_MARKERS = {"environments": "supported-markers", "required-environments": "required-markers"}

_Conflict = frozenset[tuple[str, str]]
"""Each side is a package, with `extra NAME`, `group NAME` or nothing."""


class Difference(NamedTuple):
    """A setting's value, and the one that the lock has."""

    key: str
    now: object
    then: object


def changed_options(uv: UvLock, record: UvRecord, locked: Collection[str]) -> Iterator[Difference]:
    """Those that a variable or any uv.toml can give."""
    options = table_at(record.top, "options")
    for key, (name, usual) in _MODES.items():
        now, then = _strongest(uv, key) or usual[0], options.get(name, usual[0])
        if now != then and not (now in usual and then in usual):
            yield Difference(key, now, then)
    now, then = _by_package(uv, "prerelease-package"), table_at(options, "prerelease-package")
    if now != then:
        yield Difference("prerelease-package", now, then)
    yield from _changed_cutoffs(uv, options, locked)


def changed_scope(
    root: Pyproject, members: Collection[Pyproject], record: UvRecord, locked: Collection[str]
) -> Iterator[Difference]:
    """What only `[tool.uv]` can say."""
    table = root.table("tool", "uv")
    for key, name in _MARKERS.items():
        now, then = as_list(table.get(key)), as_list(record.top.get(name))
        if not _same_environments(now, then, record.python_marker):
            yield Difference(key, now, then)
    libc = table.get("minimum-libc-version")
    if libc != (had := table_at(record.top, "options").get("minimum-libc-version")):
        yield Difference("minimum-libc-version", libc, had)
    yield from _changed_exclusions(table, record, locked)
    yield from _changed_conflicts(root, members, record)


def python_ends(requires_python: object) -> list[str]:
    """The oldest and newest release allowed: uv respells the range, and compares only these."""
    releases = (f"3.{minor}.{patch}" for minor in range(25) for patch in range(25))
    try:
        allowed = list(specifier_set(str(requires_python)).filter([*releases, "4.0"]))
    except ValueError:
        return []
    return allowed[:1] + allowed[-1:]


def _strongest(uv: UvLock, key: str) -> Any:
    return next((setting.value for setting in uv.settings(key)), None)


def _by_package(uv: UvLock, key: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for table, _ in uv.settings(key):
        for name, value in table.items() if isinstance(table, dict) else ():
            merged.setdefault(normalise(name), value)
    return merged


def _changed_cutoffs(uv: UvLock, options: Table, locked: Collection[str]) -> Iterator[Difference]:
    general = _strongest(uv, "exclude-newer")
    then = options.get("exclude-newer-span") or options.get("exclude-newer")
    if (general or then) and not _still_admits(general, then):
        yield Difference("exclude-newer", general, then)
    cutoffs = _by_package(uv, "exclude-newer-package")
    recorded = table_at(options, "exclude-newer-package")
    for name in dict.fromkeys([*cutoffs, *recorded]):
        now, then = cutoffs.get(name), recorded.get(name)
        then = then.get("span") if isinstance(then, dict) else then
        if now is False or (name not in recorded and name not in locked):
            continue
        # Without its own, a package falls back on the general date.
        fallback = general if then and not _span(then) else None
        if not _still_admits(now or fallback, then):
            yield Difference(f"exclude-newer-package.{name}", now, then)


def _still_admits(now: object, then: object) -> bool:
    """A later date does, and the same span. uv relocks when a cut-off comes or goes."""
    if not now or not then:
        return False
    wanted, recorded = uv_cutoff(str(now)), uv_cutoff(str(then))
    if wanted and recorded:
        return datetime.fromisoformat(wanted) >= datetime.fromisoformat(recorded)
    return _span(now) == _span(then)


def _span(cutoff: object) -> list[tuple[str, str]]:
    """The numbers and units of `7 days` or `P7D`. Empty for a date."""
    if uv_cutoff(str(cutoff)):
        return []
    return re.findall(r"(\d+)\s*([a-z])", str(cutoff).lower())


def _same_environments(now: Sequence[str], then: Sequence[str], python: str) -> bool:
    """uv respells each marker, and drops one that says no more than `requires-python`."""
    if now == then:
        return True
    try:
        cases = marker_cases([*now, *then], python)
    except (TypeError, ValueError):
        return False
    now = [marker for marker in now if not all(marker in case for case in cases)]
    if len(now) != len(then):
        return False
    pairs = list(zip(now, then, strict=True))
    return all((new in case) == (old in case) for new, old in pairs for case in cases)


def _changed_exclusions(
    table: Table, record: UvRecord, locked: Collection[str]
) -> Iterator[Difference]:
    def read(items: object) -> set[tuple[str, str]]:
        return {(scope, normalise(str(name))) for scope, name in by_scope(items)}

    def package(exclusion: tuple[str, str]) -> str:
        scope, name = exclusion
        return scope.partition(" ")[0] or name

    now, then = read(table.get("exclude-dependencies")), read(record.manifest.get("excludes"))
    relevant = {*locked, *map(package, then)}
    if {exclusion for exclusion in now if package(exclusion) in relevant} != then:
        shown = (
            [" needing ".join(filter(None, it)) for it in sorted(side)] for side in (now, then)
        )
        yield Difference("exclude-dependencies", *shown)


def _changed_conflicts(
    root: Pyproject, members: Collection[Pyproject], record: UvRecord
) -> Iterator[Difference]:
    now: set[_Conflict] = set()
    for project in (root, *members):
        now |= _conflicts(project.table("tool", "uv").get("conflicts"), project.name)
    then = _conflicts(record.top.get("conflicts"), "")
    # A member that is not here can't say whether it still has its own.
    present = {member.name for member in members}
    then = {conflict for conflict in then if conflict in now or present & set(dict(conflict))}
    if not now <= then <= _with_including_groups(now, root):
        shown = (sorted(map(_shown, side)) for side in (now, then))
        yield Difference("conflicts", *shown)


def _conflicts(lists: Any, own_package: str) -> set[_Conflict]:
    conflicts = set()
    for items in as_list(lists):
        sides = set()
        for item in as_list(items):
            if isinstance(item, dict):
                kinds = [kind for kind in ("extra", "group") if kind in item]
                part = "".join(f"{kind} {normalise(str(item[kind]))}" for kind in kinds)
                sides.add((normalise(str(item.get("package", own_package))), part))
        conflicts.add(frozenset(sides))
    return conflicts


def _with_including_groups(conflicts: set[_Conflict], root: Pyproject) -> set[_Conflict]:
    """uv records that a group shares the conflicts of the groups that it includes."""
    including: dict[str, list[tuple[str, str]]] = {}
    for group in map(normalise, root.table("dependency-groups")):
        for included in root.included_groups(group):
            including.setdefault(f"group {included}", []).append((root.name, f"group {group}"))
    derived: set[_Conflict] = set()
    for conflict in conflicts:
        choices = ([side, *including.get(side[1], ())] for side in conflict)
        derived.update(map(frozenset, product(*choices)))
    return derived


def _shown(conflict: _Conflict) -> str:
    return " against ".join(sorted(part or package for package, part in conflict))
