"""One project's pyproject.toml against the table that uv.lock has for it."""

import re
from collections.abc import Iterator, Mapping

from engine_pins.findings import Finding, Unchecked
from engine_pins.formats.entry import Entry, normalise, specifier_set
from engine_pins.formats.implication import all_of
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.uv_record import Table, as_list
from engine_pins.locks.uv_lock.comparison import Comparison
from engine_pins.locks.uv_lock.declarations import Declaration, recorded
from engine_pins.locks.uv_lock.options import Difference, python_ends
from engine_pins.locks.uv_lock.projects import Project
from engine_pins.workspace.project_inputs import read_declarations

_EXTRA = r"""extra == ["']([^"']*)["']"""
_EMPTY_LISTS_REVISION = 1
_GROUP_SETTINGS_REVISION = 5

_ByExtra = dict[str, list[Declaration]]
"""The plain dependencies are under the empty name."""


def compare_package(
    project: Project, package: Table, against: Comparison
) -> Iterator[Finding | Unchecked]:
    path = project.file.path
    yield from _identity(project, package, against)
    metadata = table_at(package, "metadata")
    if not metadata and (package.get("dependencies") or package.get("dev-dependencies")):
        yield Unchecked(f"the requirements in {against.files.name(path)}", "uv.lock omits them")
        return
    stated = {table.get("name") for table in against.record.manifest.get("dependency-metadata", ())}
    if package["name"] not in stated:
        yield from _requirements(project, package, against)
    groups = table_at(metadata, "requires-dev")
    yield from compare_groups(project, groups, against)
    now, then = sorted(project.groups), sorted(groups)
    if against.record.revision >= _EMPTY_LISTS_REVISION and now != then:
        is_told = any(project.groups.get(it) or groups.get(it) for it in {*now} ^ {*then})
        if not is_told:
            yield against.setting(path, (), Difference("dependency-groups", now, then))


def compare_groups(project: Project, groups: Table, against: Comparison) -> Iterator[Finding]:
    declared = project.groups
    # A line shows in each group that includes its own.
    by_message: dict[str, Finding] = {}
    for name in dict.fromkeys([*declared, *groups]):
        then = recorded(groups.get(name, ()), against.record)
        place = project.file.path, ("dependency-groups", name)
        for finding in against.requirements(declared.get(name, ()), then, place):
            by_message.setdefault(finding.message, finding)
    return iter(by_message.values())


def compare_group_settings(
    project: Project, table: Table, against: Comparison
) -> Iterator[Finding]:
    """`table` is a member's package, or the manifest for a root that is no project."""
    if against.record.revision < _GROUP_SETTINGS_REVISION:
        return
    path, key = project.file.path, ("tool", "uv")
    now = as_list(project.file.table(*key).get("default-groups", "dev"))
    then = as_list(table.get("default-groups", "dev"))
    if {normalise(str(name)) for name in now} != set(then):
        yield against.setting(path, key, Difference("default-groups", now, then))
    pythons, had = project.group_pythons(), table_at(table, "group-requires-python")
    for group in dict.fromkeys([*pythons, *had]):
        new, old = pythons.get(group, ""), had.get(group, "")
        if not new or not old or python_ends(new) != python_ends(old):
            yield against.setting(path, key, Difference(f"dependency-groups.{group}", new, old))


def _identity(project: Project, package: Table, against: Comparison) -> Iterator[Finding]:
    path, table = project.file.path, project.file.table("project")
    if not table:
        return
    now, then = table.get("version"), package.get("version")
    if project.file.name != normalise(package["name"]):
        yield against.setting(
            path, ("project",), Difference("name", table["name"], package["name"])
        )
    elif not _same_version(now, then):
        difference = Difference("version", now or "dynamic", then or "a dynamic one")
        yield against.setting(path, ("project",), difference)


def _same_version(now: object, then: object) -> bool:
    if now == then or not now or not then:
        return now == then
    try:
        return specifier_set(f"=={now}") == specifier_set(f"=={then}")
    except ValueError:
        return False


def _requirements(
    project: Project, package: Table, against: Comparison
) -> Iterator[Finding | Unchecked]:
    path, metadata = project.file.path, table_at(package, "metadata")
    name, required, extras = read_declarations(path, against.files)
    table = project.file.table("project")
    if not table or "dependencies" in table.get("dynamic", ()):
        # A plugin of the build may supply what `setup()` seems to leave empty.
        required = required if required and extras is not None else None
    if required is None or extras is None:
        what = f"the dynamic requirements in {against.files.name(path)}"
        yield Unchecked(what, "only a build can tell them")
    if required is None:
        return
    lists = {"": required, **(extras or {})}
    then = _by_extra(recorded(metadata.get("requires-dist", ()), against.record))
    if extras is None:
        then = {"": then.get("", [])}
    findings = _compare_lists(project, lists, then, against)
    # Some build backends replace a project's need of its own extras with what those hold.
    is_built = "version" not in package or table.get("dynamic")
    if findings and is_built:
        findings = min(
            findings, _compare_lists(project, _flat(lists, name), then, against), key=len
        )
    yield from findings
    if extras is not None and not findings and against.record.revision >= _EMPTY_LISTS_REVISION:
        provided = sorted(metadata.get("provides-extras", ()))
        if sorted(extras) != provided:
            difference = Difference("optional-dependencies", sorted(extras), provided)
            yield against.setting(path, ("project",), difference)


def _compare_lists(
    project: Project, lists: Mapping[str, tuple[Entry, ...]], then: _ByExtra, against: Comparison
) -> list[Finding]:
    now: _ByExtra = {}
    for extra, entries in lists.items():
        for entry in entries:
            for name in [extra] if extra else _extras_named(entry):
                now.setdefault(name, []).extend(project.declare([entry], extra=name))
    now, then = _dormant_apart(now, against), _dormant_apart(then, against)
    findings: list[Finding] = []
    for extra in dict.fromkeys([*now, *then]):
        key = ("project", "optional-dependencies", extra) if extra else ("project", "dependencies")
        place = project.file.path, key
        findings += against.requirements(
            now.get(extra, ()), then.get(extra, ()), place, extra=extra
        )
    return findings


def _dormant_apart(lists: _ByExtra, against: Comparison) -> _ByExtra:
    """Without their extras, the lines that apply nowhere: uv.lock may not say whose they are."""
    regrouped: _ByExtra = {}
    for extra, items in lists.items():
        for item in items:
            is_dormant = extra and item.is_dormant(against.record.python_marker, extra)
            regrouped.setdefault("" if is_dormant else extra, []).append(item)
    return regrouped


def _by_extra(declarations: list[Declaration]) -> _ByExtra:
    grouped: _ByExtra = {}
    for item in declarations:
        for extra in _extras_named(item.entry):
            marker = re.sub(rf"(?:^| and ){_EXTRA}$", "", item.entry.marker or "")
            entry = item.entry._replace(marker=marker or None)
            grouped.setdefault(extra, []).append(item._replace(entry=entry))
    return grouped


def _extras_named(entry: Entry) -> set[str]:
    return set(map(normalise, re.findall(_EXTRA, entry.marker or ""))) or {""}


def _flat(lists: Mapping[str, tuple[Entry, ...]], project: str) -> dict[str, tuple[Entry, ...]]:
    def expand(extra: str, marker: str | None, above: tuple[str, ...]) -> Iterator[Entry]:
        for entry in lists.get(extra, ()):
            both = all_of(marker, entry.marker)
            if entry.name != project:
                yield entry._replace(marker=both)
                continue
            for other in set(entry.extras).difference(above):
                yield from expand(other, both, (*above, other))

    return {extra: tuple(expand(extra, None, (extra,))) for extra in lists}
