"""What a merge or an edit by hand leaves: a uv.lock that is at odds with its own record."""

import re
from collections.abc import Iterator

from engine_pins.findings import Finding
from engine_pins.formats.locks import Lock
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import Text
from engine_pins.formats.uv_record import Table, UvRecord, by_scope
from engine_pins.locks.uv_lock.declarations import recorded

_HINT = "a merge often leaves this: restore uv.lock from git, then run `pins compile`"
_DEPENDENCIES = r"\ndependencies = \[\r?\n(?: .*\n)*"
_ONLY_AN_EXTRA = r"extra == '[^']*'"


def find_damage(lock: Lock, record: UvRecord, text: Text, name: str) -> Iterator[Finding]:
    for package, line in _lost_entries(lock, record, text).items():
        message = f"{package} is a dependency in {name}, but has no entry there"
        yield Finding("stale-lock", "error", message, package, lock.path, line, _HINT)
    for declaration in recorded(_binding_requirements(record), record):
        wanted = declaration.entry
        entries = lock.by_name.get(wanted.name, ())
        is_certain = not wanted.marker or re.fullmatch(_ONLY_AN_EXTRA, wanted.marker)
        is_met = any(entry.url or wanted.allows(entry.version or "0") for entry in entries)
        if entries and is_certain and not is_met:
            message = f"{entries[0]} in {name} doesn't meet {wanted}, which it was made for"
            yield entries[0].finding("stale-lock", "error", message, _HINT)


def _lost_entries(lock: Lock, record: UvRecord, text: Text) -> dict[str, int]:
    """Each with a line near the package that needs it."""
    lost: dict[str, int] = {}
    for table in re.finditer(_DEPENDENCIES, text.content):
        for name in re.findall(r'\{ name = "([^"]+)"', table[0]):
            if name not in lock.by_name and name not in lost:
                lost[name] = text.line_at(table.start() + 1)
    for package in record.projects.values():
        for key in ("optional-dependencies", "dev-dependencies"):
            for needs in table_at(package, key).values():
                for name in {need["name"] for need in needs}.difference(lock.by_name):
                    lost.setdefault(name, lock.by_name[package["name"]][0].line)
    return lost


def _binding_requirements(record: UvRecord) -> Iterator[Table]:
    """The general overrides, and what the members ask for where nothing replaces it."""
    replaced = set()
    for scope, table in by_scope(record.manifest.get("overrides")):
        replaced.add(record.entry(table).name)
        if not scope:
            yield table
    replaced.update(name for _, name in by_scope(record.manifest.get("excludes")))
    members = record.manifest.get("members", ())
    for path, package in record.projects.items():
        if package["name"] in members or path.parent == record.path.parent:
            groups = table_at(package, "metadata", "requires-dev").values()
            for tables in (table_at(package, "metadata").get("requires-dist", ()), *groups):
                yield from (table for table in tables if table.get("name") not in replaced)
