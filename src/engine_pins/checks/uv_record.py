"""What a uv.lock records of the project and the settings that it was made from."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import python_marker
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import Text, absolute, decode, to_lf
from engine_pins.formats.toml import load_toml

Table = Mapping[str, Any]
_LOCAL_SOURCES = ("editable", "virtual", "directory")
_DIRECT_SOURCES = (*_LOCAL_SOURCES, "git", "url", "path")


class UvRecord(NamedTuple):
    path: Path
    settings: Table
    """All that stands above the packages."""
    projects: Mapping[Path, Table]
    """The packages that are folders, by their pyproject.toml."""

    @property
    def manifest(self) -> Table:
        return table_at(self.settings, "manifest")

    @property
    def requires_python(self) -> str:
        return str(self.settings.get("requires-python", "")).replace(" ", "")

    @property
    def python_marker(self) -> str:
        return python_marker(self.requires_python)

    def entries(self, tables: Iterable[Table]) -> tuple[Entry, ...]:
        """Recorded requirements. One with a source of its own has that as its URL."""
        try:
            return tuple(
                Entry(
                    self.path,
                    1,
                    normalise(table["name"]),
                    tuple(sorted(map(normalise, table.get("extras", ())))),
                    table.get("specifier", "").replace(" ", ""),
                    table.get("marker"),
                    next((table[key] for key in _DIRECT_SOURCES if key in table), None),
                )
                for table in tables
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError.at(self.path, 1, "a recorded requirement is malformed") from error


def parse_uv_record(data: bytes, path: Path) -> UvRecord:
    """Only the few tables that are needed go to tomllib, which is slow on a whole lock."""
    head, *packages = re.split(r"(?m)^(?=\[\[package\]\])", to_lf(decode(data, path).content))
    is_local = re.compile(rf"(?m)^source *= *\{{ *(?:{'|'.join(_LOCAL_SOURCES)}) *=").search
    document = load_toml(Text("".join([head, *filter(is_local, packages)])), path)
    projects = {
        absolute(str(package["source"][key]), path.parent) / "pyproject.toml": package
        for package in document.pop("package", ())
        for key in _LOCAL_SOURCES
        if key in package["source"]
    }
    return UvRecord(path, document, projects)
