"""The settings that `uv lock` would run with in this shell."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.formats.entry import normalise
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import absolute
from engine_pins.formats.uv_record import Table, as_list
from engine_pins.index.uv_config import is_on
from engine_pins.locks.uv_lock.declarations import location
from engine_pins.workspace.files import Files
from engine_pins.workspace.sources.uv_settings import read_settings


class Index(NamedTuple):
    """An index, or a folder or page of `find-links`."""

    location: str
    name: str | None
    is_default: bool
    origin: Path | None
    """The file that names it, or None for a variable."""


class Settings(NamedTuple):
    """Tables of settings, the strongest first, each with its file. The variables have none."""

    folder: Path
    layers: tuple[tuple[Path | None, Table], ...]

    def get(self, key: str) -> Any:
        return next((table[key] for _, table in self.layers if key in table), None)

    def origin(self, key: str) -> Path | None:
        return next((path for path, table in self.layers if key in table), None)

    def joined(self, key: str) -> list[Any]:
        """The lists of all layers add up."""
        return [item for _, table in self.layers for item in as_list(table.get(key))]

    def names(self, key: str) -> set[str]:
        return {normalise(str(name)) for name in self.joined(key)}

    def by_package(self, key: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for _, table in self.layers:
            for name, value in table_at(table, key).items():
                merged.setdefault(normalise(name), value)
        return merged

    def indexes(self) -> Iterator[Index]:
        for path, table in self.layers:
            listed = [item for item in as_list(table.get("index")) if isinstance(item, dict)]
            for key in ("index-url", "extra-index-url", "find-links"):
                for url in as_list(table.get(key)):
                    listed.append({"url": url, "default": key == "index-url"})
            base = path.parent if path else self.folder
            for item in listed:
                place = location(item.get("url"), base)
                if "://" not in place:
                    place = location(absolute(place, base), self.folder)
                yield Index(place, item.get("name"), bool(item.get("default")), path)


def read_uv_settings(folder: Path, files: Files) -> Settings:
    layers: list[tuple[Path | None, Table]] = [(None, _variables())]
    layers += [(path, read_settings(path, files)) for path in _files(folder, files)]
    return Settings(folder, tuple(layers))


def _variables() -> Table:
    environ = os.environ
    table: dict[str, Any] = {}
    for key in ("resolution", "prerelease", "fork-strategy", "exclude-newer"):
        if value := environ.get("UV_" + key.upper().replace("-", "_")):
            table[key] = value
    if is_on(environ.get("UV_NO_SOURCES")):
        table["no-sources"] = True
    table["index"] = []
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"):
        for word in environ.get(variable, "").split():
            name, _, url = word.partition("=") if "=" in word.split(":")[0] else (None, "", word)
            is_default = variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL")
            table["index"].append({"name": name, "url": url, "default": is_default})
    table["find-links"] = environ.get("UV_FIND_LINKS", "").replace(",", " ").split()
    return table


def _files(folder: Path, files: Files) -> Iterator[Path]:
    environ = os.environ
    if named := environ.get("UV_CONFIG_FILE"):
        yield absolute(named)
        return
    if is_on(environ.get("UV_NO_CONFIG")):
        return
    for parent in (folder, *folder.parents):
        own, project = parent / "uv.toml", parent / "pyproject.toml"
        if files.exists(own) or (files.exists(project) and read_settings(project, files)):
            yield own if files.exists(own) else project
            break
    user = environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    yield from filter(files.exists, (Path(user, "uv/uv.toml"), Path("/etc/uv/uv.toml")))
