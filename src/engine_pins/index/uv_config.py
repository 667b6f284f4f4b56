"""uv's configuration files, found and merged as uv does."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_pins.findings import InputError
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import absolute, decode
from engine_pins.formats.toml import KeyLines, KeyPath, load_toml
from engine_pins.workspace.files import Files

TYPE_NAMES = {list: "a list", str: "a string", bool: "true or false", dict: "a table"}


@dataclass(frozen=True)
class Section:
    """The top of a configuration file, or its `pip` table."""

    path: Path
    key: KeyPath
    table: Mapping[str, Any]
    files: Files
    is_projects: bool
    """It is committed with the project, and so the same for everyone."""

    def get(self, name: str, kind: type = object) -> Any:
        value = self.table.get(name)
        if value is not None and not isinstance(value, kind):
            raise self.error(name, f"`{name}` must be {TYPE_NAMES[kind]}")
        return value

    def pip(self) -> "Section":
        table = self.get("pip", dict) or {}
        return Section(self.path, (*self.key, "pip"), table, self.files, self.is_projects)

    def error(self, name: str, message: str) -> InputError:
        line = KeyLines(self.files.text(self.path)).line((*self.key, name))
        return InputError.at(self.path, line, message)


def read_uv_config(folder: Path, files: Files, environ: Mapping[str, str]) -> list[Section]:
    """The files that a uv in this folder reads, strongest first."""
    if named := environ.get("UV_CONFIG_FILE"):
        path = absolute(named)
        return [read_section(path, files, is_projects=path.is_relative_to(files.root))]
    if is_on(environ.get("UV_NO_CONFIG")) or is_on(environ.get("UV_ISOLATED")):
        return []
    sections = [_project_section(folder, files)]
    for candidates in _user_and_system_files(environ):
        if present := [path for path in candidates if files.exists(path)]:
            sections.append(read_section(present[0], files, is_projects=False))
    return [section for section in sections if section]


def read_section(path: Path, files: Files, *, is_projects: bool = True) -> Section:
    key = ("tool", "uv") if path.name == "pyproject.toml" else ()
    return Section(path, key, table_at(files.parsed(path, _document), *key), files, is_projects)


def stored_logins(environ: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """The URL, user name and password of each `uv auth login`."""
    if os.name == "nt":
        data = environ.get("APPDATA", "")
    else:
        data = environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = absolute(environ.get("UV_CREDENTIALS_DIR") or os.path.join(data, "uv", "credentials"))
    path = folder / "credentials.toml"
    if not os.path.isfile(path):
        return
    for entry in read_section(path, Files(folder)).get("credential", list) or ():
        if isinstance(entry, dict) and {"service", "password"} <= entry.keys():
            yield str(entry["service"]), str(entry.get("username", "")), str(entry["password"])


def is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "t", "yes", "y", "on")


def _project_section(start: Path, files: Files) -> Section | None:
    for folder in (start, *start.parents):
        if files.exists(path := folder / "uv.toml"):
            return read_section(path, files)
        # Most projects of other tools needn't be parsed, and may be ones that we can't parse.
        if files.exists(path := folder / "pyproject.toml") and "uv" in files.text(path).content:
            section = read_section(path, files)
            if section.table:
                return section
    return None


def _user_and_system_files(environ: Mapping[str, str]) -> Iterator[list[Path]]:
    """The places of the user's file, then those of the system's. The first that exists counts."""
    if os.name == "nt":
        user, system = [environ.get("APPDATA", "")], [environ.get("PROGRAMDATA", "")]
    else:
        user = [environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")]
        system = [*(environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    if is_on(environ.get("UV_NO_SYSTEM_CONFIG")):
        system = []
    for folders in (user, system):
        yield [Path(folder, "uv", "uv.toml") for folder in folders if folder]


def _document(data: bytes, path: Path) -> dict[str, Any]:
    return load_toml(decode(data, path), path)
