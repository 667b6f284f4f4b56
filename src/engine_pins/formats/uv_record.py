"""What a uv.lock records of the projects and the settings that it was made from."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import python_marker
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import Text, absolute, decode, to_lf
from engine_pins.formats.toml import load_toml

Table = Mapping[str, Any]
FOLDER_MODES = ("editable", "virtual", "directory")
"""How a folder is installed: in place, not at all, or as a copy."""


class UvRecord(NamedTuple):
    """The tables of a uv.lock that describe its inputs."""

    path: Path
    top: Table
    """All that stands above the packages."""
    projects: Mapping[Path, Table]
    """The packages that are folders, by their pyproject.toml."""

    @property
    def manifest(self) -> Table:
        return table_at(self.top, "manifest")

    @property
    def revision(self) -> int:
        """A later revision of the format records more."""
        return int(self.top.get("revision", 0))

    @property
    def requires_python(self) -> str:
        return str(self.top.get("requires-python", "")).replace(" ", "")

    @property
    def python_marker(self) -> str:
        return python_marker(self.requires_python)

    def entry(self, table: Table) -> Entry:
        """A recorded requirement, without its source."""
        try:
            extras = tuple(sorted(map(normalise, table.get("extras", ()))))
            specifier = table.get("specifier", "").replace(" ", "")
            name = normalise(table["name"])
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError.at(self.path, 1, "a recorded requirement is malformed") from error
        return Entry(self.path, 1, name, extras, specifier, table.get("marker"))


def parse_uv_record(data: bytes, path: Path) -> UvRecord:
    """Only the few tables that are needed go to tomllib, which is slow on a whole lock."""
    top, *packages = re.split(r"(?m)^(?=\[\[package\]\])", to_lf(decode(data, path).content))
    is_folder = re.compile(rf"\nsource *= *\{{ *(?:{'|'.join(FOLDER_MODES)}) *=").search
    document = load_toml(Text("".join([top, *filter(is_folder, packages)])), path)
    projects = {}
    for package in document.pop("package", ()):
        folder = package["source"][folder_mode(package["source"])]
        projects[absolute(str(folder), path.parent) / "pyproject.toml"] = package
    return UvRecord(path, document, projects)


def folder_mode(source: Table) -> str:
    """Empty for a source that is no folder."""
    return next((mode for mode in FOLDER_MODES if mode in source), "")


def by_scope(items: object) -> Iterator[tuple[str, Any]]:
    """Each override or exclusion, with the package to whose dependencies it is confined, if any.

    pyproject.toml and uv.lock both write those as `{ package = {...}, dependencies = [...] }`.
    """
    for item in as_list(items):
        if not isinstance(item, dict) or "package" not in item:
            yield "", item
            continue
        package = table_at(item, "package")
        scope = f"{normalise(str(package.get('name')))} {package.get('version', '')}".strip()
        for dependency in as_list(item.get("dependencies")):
            yield scope, dependency


def as_list(value: object) -> list[Any]:
    """Many of uv's settings take one value or a list of them."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
