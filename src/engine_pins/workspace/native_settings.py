"""Merging the settings of one depset on one backend into a LockSpec."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine_pins.findings import Location
from engine_pins.formats.entry import normalise
from engine_pins.formats.locks import lock_format
from engine_pins.formats.requirements import expand_variables
from engine_pins.formats.target import Target
from engine_pins.formats.text import absolute
from engine_pins.formats.toml import KeyPath
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import (
    IndexSpec,
    LockSpec,
    StripRule,
)
from engine_pins.workspace.native_schema import Document, Table, utc_timestamp
from engine_pins.workspace.repository_python import repository_python

# Fixed, because a lock must not depend on the machine that compiles it.
USUAL_PYTHON = "3.12"
DEFAULT_TARGET = Target(USUAL_PYTHON, "x86_64-manylinux_2_28")
PATH_LISTS = ("requirements", "constraints", "repins", "bounds", "overrides")


@dataclass(frozen=True)
class Depset:
    """A `[depsets.NAME]` table, and the file that holds it."""

    name: str
    document: Document
    table: Table

    @property
    def key(self) -> KeyPath:
        return ("depsets", self.name)

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each key that names another depset, with that name."""
        subset = [("subset-of", self.table["subset-of"])] if "subset-of" in self.table else []
        return [*(("extends", name) for name in self.table.get("extends", ())), *subset]


class Settings:
    """One depset on one backend: lists add up, and for a single value the narrowest wins."""

    def __init__(self, files: Files, depset: Depset, backend: str, owner: Document) -> None:
        self.files, self.depset, self.backend = files, depset, backend
        self.levels: list[tuple[Document, KeyPath, Table]] = [
            (depset.document, ("defaults",), depset.document.tables["defaults"]),
            (owner, ("backends", backend), owner.tables["backends"].get(backend, {})),
            (depset.document, depset.key, depset.table),
        ]
        self.mentions: dict[Path, Location] = {}

    def spec(self, below: list[LockSpec]) -> LockSpec:
        paths = {key: self._paths(key) for key in PATH_LISTS}
        is_subset = "subset-of" in self.depset.table
        inherited: list[Path] = []
        inherited_overrides: list[Path] = []
        mentions: dict[Path, Location] = {}
        repins, indexes = list(paths["repins"]), self._indexes()
        for layer in below:
            if not is_subset:
                inherited += layer.requirements
            inherited_overrides += (*layer.inherited_overrides, *layer.overrides)
            repins += layer.repins
            indexes += layer.indexes
            mentions.update(layer.mentions)
        inherited_overrides = [it for it in inherited_overrides if it not in paths["overrides"]]
        winners = _unique([*paths["overrides"], *inherited_overrides, *repins])
        fallback = below[0].target if below else DEFAULT_TARGET
        cutoff = self._single("exclude-newer", below[0].exclude_newer if below else None)
        output = self._path(
            self.depset.table["output"], self.depset.document, (*self.depset.key, "output")
        )
        python = self._single("python", below[0].target.python if below else None)
        spec = LockSpec(
            depset=self.depset.name,
            backend=self.backend,
            output=output,
            origin=self.depset.document.place(self.depset.key),
            target=Target(
                python or self._repository_python(paths["requirements"]),
                self._single("platform", fallback.platform),
                self._single("accelerator", fallback.accelerator),
            ),
            requirements=_unique([*inherited, *paths["requirements"]]),
            constraints=paths["constraints"],
            repins=_unique(repins),
            bounds=paths["bounds"],
            overrides=paths["overrides"],
            inherited_overrides=_unique(inherited_overrides),
            strips_everywhere=True,
            strips=tuple(StripRule(path, winners) for path in paths["constraints"]),
            parents=() if is_subset else _unique([spec.output for spec in below]),
            subset_of=below[-1].output if is_subset and below else None,
            indexes=_unique(indexes),
            omit=_unique([normalise(name) for name in self._list("omit")]),
            exclude_newer=cutoff and utc_timestamp(cutoff),
            hashes=self._single("hashes", True) or lock_format(output) == "pylock",
            uv_args=tuple(self._list("uv-args")),
            mentions=mentions | self.mentions,
        )
        return _with_sources(spec, self.files)

    def _indexes(self) -> list[IndexSpec]:
        indexes = []
        for table in self._list("indexes"):
            packages = tuple(map(normalise, table.get("packages", ())))
            url = table["url"]
            indexes.append(IndexSpec(expand_variables(url), packages, written=url))
        return indexes

    def _repository_python(self, requirements: tuple[Path, ...]) -> str:
        is_inside = requirements and requirements[0].is_relative_to(self.files.root)
        folder = requirements[0].parent if is_inside else self.files.root
        return repository_python(folder, self.files, USUAL_PYTHON)

    def _single(self, key: str, default: Any) -> Any:
        return next((table[key] for *_, table in reversed(self.levels) if key in table), default)

    def _list(self, key: str) -> list[Any]:
        return [item for *_, table in self.levels for item in table.get(key, ())]

    def _paths(self, key: str) -> tuple[Path, ...]:
        paths = []
        for document, level, table in self.levels:
            for number, name in enumerate(table.get(key, ())):
                paths.append(self._path(name, document, (*level, key, number)))
        return _unique(paths)

    def _path(self, name: str, document: Document, key: KeyPath) -> Path:
        name = name.replace("{backend}", self.backend).replace("\\", "/")
        if placeholder := re.search(r"\$?\{\w+\}", name):
            message = f"`{placeholder[0]}` means nothing in a path"
            document.complain(key, message, "the one placeholder is `{backend}`")
        path = absolute(name, self.files.root)
        self.mentions[path] = document.place(key)
        return path


def _with_sources(spec: LockSpec, files: Files) -> LockSpec:
    """With a routed index for each package that a project among the inputs sends to one."""
    if not any(path.name == "pyproject.toml" for path in spec.requirements):
        return spec
    from engine_pins.workspace.index_sources import index_sources

    indexes = list(spec.indexes)
    for source in index_sources(spec, files):
        table = source.index_table(source.names[0])
        if table and not any(source.package in index.packages for index in indexes):
            kind: Any = "find-links" if table.get("format") == "flat" else "extra"
            indexes.append(IndexSpec(table["url"], (source.package,), kind))
    return replace(spec, indexes=tuple(indexes))


def _unique(items: list[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))
