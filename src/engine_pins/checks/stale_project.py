"""`stale-lock` for a uv.lock: pyproject.toml against what the lock recorded of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.checks.model import CheckedLock, Gap, LockFinding, Result, listed, pin
from engine_pins.checks.stale_settings import moved_options, moved_scope
from engine_pins.checks.uv_record import Table, UvRecord, parse_uv_record
from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, by_name, normalise, specifier_set
from engine_pins.formats.implication import ALWAYS, implies
from engine_pins.formats.markers import overlap
from engine_pins.formats.pyproject import Pyproject, parse_pyproject, table_at
from engine_pins.formats.target import Target
from engine_pins.formats.toml import KeyLines
from engine_pins.workspace.files import Files
from engine_pins.workspace.sources.uv_settings import read_settings

_HINT = "run `pins compile`, or `uv lock`"
_REPAIR = "a merge often leaves this: restore uv.lock from git, then run `pins compile`"
_DEPENDENCIES = r"(?m)^dependencies = \[\r?\n(?: .*\n)*"
_EXTRA = r"""extra == ["']([^"']*)["']"""


def check_uv_project(checked: CheckedLock, files: Files) -> Iterator[Result]:
    record = files.parsed(checked.lock.path, parse_uv_record)
    yield from _damage(checked, record, files)
    comparison = _Comparison(record, files)
    root = checked.lock.path.with_name("pyproject.toml")
    members = [path for path in checked.spec.requirements if path.name == root.name]
    projects: dict[Path, Pyproject] = {}
    for path in dict.fromkeys([root, *members, *record.projects]):
        if files.exists(path):
            projects[path] = files.parsed(path, parse_pyproject)
            yield from comparison.project(projects[path])
        else:
            yield Gap(f"the requirements in {files.name(path)}", "the file is not here")
    if root in projects:
        yield from comparison.settings(projects[root], checked)
        yield from comparison.python([projects[path] for path in dict.fromkeys([root, *members])])


def _damage(checked: CheckedLock, record: UvRecord, files: Files) -> Iterator[LockFinding]:
    """What a merge or an edit leaves: the lock is at odds with its own record."""
    text, path, locked = files.text(record.path), record.path, checked.lock.by_name
    lost: dict[str, int] = {}
    for table in re.finditer(_DEPENDENCIES, text.content):
        for name in set(re.findall(r'\{ name = "([^"]+)"', table[0])).difference(locked):
            lost.setdefault(name, text.line_at(table.start()))
    for name, line in lost.items():
        message = f"{name} is a dependency in {{locks}}, but has no entry there"
        yield LockFinding(Finding("stale-lock", "error", message, name, path, line, _REPAIR), path)
    overridden = by_name(record.entries(record.manifest.get("overrides", ())))
    for package in record.projects.values():
        for rule in record.entries(table_at(package, "metadata").get("requires-dist", ())):
            entries = locked.get(rule.name, ())
            is_own = rule.name not in overridden and not rule.marker and not rule.url
            if (
                is_own
                and entries
                and not any(it.url or rule.allows(it.version or "0") for it in entries)
            ):
                message = (
                    f"{pin(entries[0])} in {{locks}} doesn't meet {rule}, which it was made for"
                )
                yield LockFinding(entries[0].finding("stale-lock", "error", message, _REPAIR), path)


class _Comparison:
    def __init__(self, record: UvRecord, files: Files) -> None:
        self.record, self.files = record, files

    def project(self, project: Pyproject) -> Iterator[Result]:
        package = self.record.projects.get(project.path)
        if package is None and project.name:
            yield self._at_key(
                project.path, ("project", "name"), f"{project.name} is not in {{locks}}"
            )
            return
        table = project.table("project")
        if package and table:
            yield from self._identity(project, package)
        if {"dependencies", "optional-dependencies"} & set(table.get("dynamic", ())) or (
            package and not table
        ):
            what = f"the requirements in {self.files.name(project.path)}"
            yield Gap(what, "only a build can tell them")
        elif package:
            yield from self._requirements(project, package)
        groups = (
            table_at(package, "metadata", "requires-dev")
            if package
            else table_at(self.record.manifest, "dependency-groups")
        )
        yield from self._groups(project, groups)
        if project.table("tool", "uv", "sources"):
            what = f"`[tool.uv.sources]` in {self.files.name(project.path)}"
            yield Gap(what, "`pins compile --check` sees a change there")

    def settings(self, root: Pyproject, checked: CheckedLock) -> Iterator[Result]:
        for kind in ("override", "constraint"):
            locked = self.record.entries(self.record.manifest.get(f"{kind}s", ()))
            yield from self._compare(root, root.entries(kind), locked, kind)
        source = (checked.spec.recipe and checked.spec.recipe.settings) or root.path
        options = moved_options(read_settings(source, self.files), self.record, checked.installed)
        scope = moved_scope(root.table("tool", "uv"), self.record)
        for path, moves in ((source, options), (root.path, scope)):
            table = ("tool", "uv") if path == root.path else ()
            for key, now, then in moves:
                message = f"{key} is {now}, but {{locks}} has {then}"
                yield self._at_key(path, (*table, *key.split(".", 1)), message)

    def python(self, members: Sequence[Pyproject]) -> Iterator[LockFinding]:
        """The lock records the range that all members share."""
        ranges = (member.table("project").get("requires-python") for member in members)
        wanted = ",".join(dict.fromkeys(str(text).replace(" ", "") for text in ranges if text))
        recorded = self.record.requires_python
        if wanted not in ("", recorded) and _python_ends(wanted) != _python_ends(recorded):
            message = f"requires-python is {wanted}, but {{locks}} is for {recorded}"
            yield self._at_key(members[0].path, ("project", "requires-python"), message)

    def _identity(self, project: Pyproject, package: Table) -> Iterator[LockFinding]:
        version, recorded = project.table("project").get("version"), package.get("version")
        if project.name != normalise(package["name"]):
            message = f"the project is {project.name}, but {package['name']} in {{locks}}"
            yield self._at_key(project.path, ("project", "name"), message)
        elif version and recorded and not _same_range(f"=={version}", f"=={recorded}"):
            message = f"{project.name} is at {version}, but at {recorded} in {{locks}}"
            yield self._at_key(project.path, ("project", "version"), message)

    def _requirements(self, project: Pyproject, package: Table) -> Iterator[LockFinding]:
        recorded = self.record.entries(table_at(package, "metadata").get("requires-dist", ()))
        declared = _by_extra(project.entries("dependencies"))
        for item in project.declared:
            if item.section == "extra":
                declared.setdefault(item.name, []).append(item.entry)
        locked = _by_extra(recorded)
        for extra in dict.fromkeys([*declared, *locked]):
            yield from self._compare(project, declared.get(extra, ()), locked.get(extra, ()))

    def _groups(self, project: Pyproject, recorded: Table) -> Iterator[LockFinding]:
        names = [*project.table("dependency-groups"), "dev", *recorded]
        for group in dict.fromkeys(map(normalise, names)):
            parts = project.included_groups(group)
            declared = [entry for part in parts for entry in project.entries("group", part)]
            locked = self.record.entries(recorded.get(group, ()))
            yield from self._compare(project, declared, locked)

    def _compare(
        self,
        project: Pyproject,
        declared: Sequence[Entry],
        locked: Sequence[Entry],
        kind: str = "requirement",
    ) -> Iterator[LockFinding]:
        now, then = (
            by_name(entry for entry in entries if overlap(entry.marker, self.record.python_marker))
            for entries in (declared, locked)
        )
        for name in dict.fromkeys([*now, *then]):
            new, old = now.get(name, ()), then.get(name, ())
            before = listed(map(_shown, old))
            if not new:
                message = f"the {kind} {before} is gone, but {{locks}} was made with it"
                yield self._stale(Finding("stale-lock", "error", message, name, project.path))
            elif not (self._covers(old, new) and self._covers(new, old)):
                entry = next((it for it in new if not self._covers(old, [it])), new[0])
                made = f"with {before}" if old else "without it"
                message = f"the {kind} {_shown(entry)} is new: {{locks}} was made {made}"
                yield self._stale(entry.finding("stale-lock", "error", message))

    def _covers(self, these: Sequence[Entry], those: Sequence[Entry]) -> bool:
        """By meaning: uv rewrites markers, and splits a requirement that has several sources."""
        for entry in those:
            markers = [other.marker or ALWAYS for other in these if _same_demand(entry, other)]
            claim = " or ".join(f"({marker})" for marker in markers)
            given = f"({entry.marker or ALWAYS}) and {self.record.python_marker}"
            if not markers or not ("~=" in claim or implies(given, claim, Target())):
                return False
        return True

    def _at_key(self, path: Path, key: tuple[str, ...], message: str) -> LockFinding:
        line = KeyLines(self.files.text(path)).line(key)
        return self._stale(Finding("stale-lock", "error", message, None, path, line))

    def _stale(self, finding: Finding) -> LockFinding:
        return LockFinding(replace(finding, hint=_HINT), self.record.path)


def _by_extra(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Under the extra that each one's marker names, with that test made true."""
    grouped: dict[str, list[Entry]] = {}
    for entry in entries:
        for extra in dict.fromkeys(re.findall(_EXTRA, entry.marker or "") or [""]):
            marker = entry.marker and re.sub(_EXTRA, ALWAYS, entry.marker)
            grouped.setdefault(normalise(extra), []).append(entry._replace(marker=marker))
    return grouped


def _shown(entry: Entry) -> str:
    text = entry.requirement()
    return f"`{text.replace(f' and {ALWAYS}', '').removesuffix(f' ; {ALWAYS}')}`"


def _same_demand(one: Entry, other: Entry) -> bool:
    """A requirement with a source of its own is recorded without its range."""
    has_source = bool(one.url or other.url)
    return one.extras == other.extras and (
        has_source or _same_range(one.specifier, other.specifier)
    )


def _same_range(one: str, other: str) -> bool:
    if one == other:
        return True
    try:
        return specifier_set(one).to_range() == specifier_set(other).to_range()
    except ValueError:
        return False


def _python_ends(requires_python: str) -> list[str]:
    """The oldest and newest release allowed: uv respells the range, and compares only these."""
    releases = (f"3.{minor}.{patch}" for minor in range(25) for patch in range(25))
    try:
        allowed = list(specifier_set(requires_python).filter([*releases, "4.0"]))
    except ValueError:
        return []
    return allowed[:1] + allowed[-1:]
