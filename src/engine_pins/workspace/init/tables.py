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

_SETTINGS = (
    *("constraints", "repins", "bounds", "overrides", "indexes"),
    *("omit", "exclude-newer", "hashes", "uv-args"),
)
_OF_BACKEND = ("platform", "indexes", "uv-args")
_INDEX_OPTIONS = {"default": "--default-index", "find-links": "--find-links"}


def native_tables(specs: Sequence[LockSpec], files: Files) -> Table:
    """`specs` come each after those that it is held to."""
    layout = _Layout(specs, files)
    backends = {
        name: _without_empty(asdict(target)) | layout.of_backend[name]
        for name, target in layout.targets.items()
    }
    depsets = layout.depsets()
    defaults = _take_common(backends.values(), _OF_BACKEND) if len(backends) > 1 else {}
    defaults |= _take_common(depsets.values(), _SETTINGS) if len(depsets) > 1 else {}
    for table in depsets.values():
        if set(table["backends"]) == set(backends):
            del table["backends"]
    return _without_empty({"defaults": defaults, "backends": backends, "depsets": depsets})


def safe_name(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", text, flags=re.ASCII).strip("-_.+") or "main"


class _Layout:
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

        def shown(text: str) -> str:
            is_shared = len(self.targets) > 1
            pattern = rf"(?<![^\W_]){re.escape(backend)}(?![^\W_])"
            return re.sub(pattern, "{backend}", text) if is_shared else text

        def paths(listed: Sequence[Path]) -> list[str]:
            return [shown(self._files.name(path)) for path in listed]

        parents = [other for other in self._specs if other.output in spec.parents]
        inherited = {path for parent in parents for path in parent.requirements}
        usual = asdict(self.targets[backend])
        urls = [(index.kind, redact(index.url)) for index in spec.indexes]
        other_indexes = [f"{_INDEX_OPTIONS[kind]}={url}" for kind, url in urls if kind != "extra"]
        table = _without_empty(
            {
                "extends": [self._name[path] for path in spec.parents],
                "subset-of": self._name[spec.subset_of] if spec.subset_of else None,
                "requirements": paths([p for p in spec.requirements if p not in inherited]),
                "output": paths([spec.output])[0],
                **{key: value for key, value in asdict(spec.target).items() if value != usual[key]},
                **{key: paths(getattr(spec, key)) for key in _SETTINGS[:4]},
                "indexes": [{"url": url} for kind, url in urls if kind == "extra"],
                "omit": list(spec.omit),
                "exclude-newer": spec.exclude_newer,
                "hashes": None if spec.hashes else False,
                "uv-args": [*spec.uv_args, *other_indexes],
            }
        )
        return {key: table[key] for key in table if key not in self.of_backend.get(backend, ())}


def _take_common(tables: Collection[Table], keys: Sequence[str]) -> Table:
    """Remove the settings that all the tables share, and return them."""
    first = dict(next(iter(tables)))
    common = {
        key: first[key]
        for key in keys
        if key in first and all(table.get(key) == first[key] for table in tables)
    }
    for table in tables:
        for key in common:
            del table[key]
    return common


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(item for item in (name, *numbered) if item not in taken)


def _without_empty(table: Table) -> Table:
    return {key: value for key, value in table.items() if value or value is False}
