"""Locks as the tables of a native configuration, as few and as short as they can be."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from engine_pins.findings import redact
from engine_pins.formats.target import Target
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

Table = dict[str, Any]

_PATH_SETTINGS = ("constraints", "repins", "bounds", "overrides")
_SETTINGS = (*_PATH_SETTINGS, "indexes", "omit", "exclude-newer", "hashes", "uv-args")
_OF_BACKEND = ("platform", "indexes", "uv-args")
_INDEX_OPTIONS = {"default": "--default-index", "find-links": "--find-links"}


def native_tables(specs: Sequence[LockSpec], files: Files) -> Table:
    """`specs` come each after those that it is held to."""
    layout = _Layout(specs, files)
    backends = {}
    for name, target in layout.targets.items():
        backends[name] = _without_empty(asdict(target)) | layout.of_backend[name]
    depsets = layout.depsets()
    defaults: Table = {}
    if len(backends) > 1:
        defaults |= _take_common(backends.values(), _OF_BACKEND)
    if len(depsets) > 1:
        defaults |= _take_common(depsets.values(), _SETTINGS)
    for table in depsets.values():
        if set(table["backends"]) == set(backends):
            del table["backends"]
    return _without_empty({"defaults": defaults, "backends": backends, "depsets": depsets})


def safe_name(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", text, flags=re.ASCII).strip("-_.+") or "main"


class _Layout:
    """Names the backends and depsets, so that locks which differ only by backend share one."""

    def __init__(self, specs: Sequence[LockSpec], files: Files) -> None:
        self._specs, self._files = specs, files
        self.targets: dict[str, Target] = {}
        self._backend: dict[Path, str] = {}
        for spec in specs:
            below = [self._backend[path] for path in spec.held_to]
            self._backend[spec.output] = below[0] if below else self._new_backend(spec)
        self._name = {spec.output: self._short_name(spec) for spec in specs}
        self.of_backend: dict[str, Table] = {}
        """The settings that all of a backend's locks share."""
        for name in self.targets:
            tables = [self._table(spec) for spec in specs if self._backend[spec.output] == name]
            self.of_backend[name] = _take_common(tables, _OF_BACKEND[1:])

    def depsets(self) -> dict[str, Table]:
        """Locks that differ only in their backend become one depset."""
        while clash := self._first_clash():
            for spec in clash:
                del self._name[spec.output]
            for spec in clash:
                self._name[spec.output] = _unused(safe_name(spec.depset), self._name.values())
        depsets: dict[str, Table] = {}
        for spec in self._specs:
            table = depsets.setdefault(
                self._name[spec.output], {"backends": [], **self._table(spec)}
            )
            table["backends"].append(self._backend[spec.output])
        return depsets

    def _first_clash(self) -> list[LockSpec]:
        groups: dict[str, list[LockSpec]] = {}
        for spec in self._specs:
            groups.setdefault(self._name[spec.output], []).append(spec)
        for first, *others in groups.values():
            if any(self._table(other) != self._table(first) for other in others):
                return [first, *others]
        return []

    def _new_backend(self, spec: LockSpec) -> str:
        name = safe_name(spec.backend)
        # Spelt as in the lock's own name, so that `{backend}` can stand for it.
        name = name.replace("-", "_") if name.replace("-", "_") in spec.output.name else name
        taken = [other for other, target in self.targets.items() if target != spec.target]
        name = _unused(name, taken)
        self.targets[name] = spec.target
        return name

    def _short_name(self, spec: LockSpec) -> str:
        short = re.sub(rf"[-_.]*{re.escape(self._backend[spec.output])}(?![^-_.])", "", spec.depset)
        return safe_name(short or spec.depset)

    def _table(self, spec: LockSpec) -> Table:
        backend = self._backend[spec.output]

        def shown(path: Path) -> str:
            name = self._files.name(path)
            if len(self.targets) == 1:
                return name
            return re.sub(rf"(?<![^\W_]){re.escape(backend)}(?![^\W_])", "{backend}", name)

        inherited: set[Path] = set()
        for other in self._specs:
            if other.output in spec.parents:
                inherited.update(other.requirements)
        table: Table = {
            "extends": [self._name[path] for path in spec.parents],
            "subset-of": spec.subset_of and self._name[spec.subset_of],
            "requirements": [shown(path) for path in spec.requirements if path not in inherited],
            "output": shown(spec.output),
        }
        for key, value in asdict(spec.target).items():
            if value != getattr(self.targets[backend], key):
                table[key] = value
        for key in _PATH_SETTINGS:
            table[key] = list(map(shown, getattr(spec, key)))
        indexes, uv_args = [], list(spec.uv_args)
        for index in spec.indexes:
            if index.kind == "extra":
                indexes.append({"url": redact(index.url)})
            else:
                uv_args.append(f"{_INDEX_OPTIONS[index.kind]}={redact(index.url)}")
        table |= {"indexes": indexes, "omit": list(spec.omit), "exclude-newer": spec.exclude_newer}
        table |= {"hashes": None if spec.hashes else False, "uv-args": uv_args}
        for key in self.of_backend.get(backend, ()):
            del table[key]
        return _without_empty(table)


def _take_common(tables: Collection[Table], keys: Sequence[str]) -> Table:
    """Remove the settings that all the tables share, and return them."""
    first, common = next(iter(tables)), {}
    for key in keys:
        if key in first and all(table.get(key) == first[key] for table in tables):
            common[key] = first[key]
    for table in tables:
        for key in common:
            del table[key]
    return common


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(item for item in (name, *numbered) if item not in taken)


def _without_empty(table: Table) -> Table:
    return {key: value for key, value in table.items() if value or value is False}
