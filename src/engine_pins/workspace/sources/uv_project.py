"""A uv project: a pyproject.toml with its uv.lock, and the members of its workspace."""

import glob
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from engine_pins.findings import Location
from engine_pins.formats.compile_command import RESOLUTION_OPTIONS, spell
from engine_pins.formats.entry import normalise
from engine_pins.formats.pyproject import Pyproject, parse_pyproject, table_at
from engine_pins.formats.target import Target
from engine_pins.formats.text import absolute
from engine_pins.formats.uv_record import as_list
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.recipe import Recipe
from engine_pins.workspace.sources.draft import Loader, Search
from engine_pins.workspace.sources.uv_settings import read_settings, setting_flags, uv_cutoff


def _load(search: Search) -> list[LockSpec]:
    specs = []
    for path in search.paths:
        is_named = path == search.config and path.name == "pyproject.toml"
        is_lock = path.name == "uv.lock" and search.files.exists(path.with_name("pyproject.toml"))
        if is_named or is_lock:
            specs.append(load_uv_project(path.parent, search.files))
    uses = Counter(spec.depset for spec in specs)
    for number, spec in enumerate(specs):
        if uses[spec.depset] > 1:
            specs[number] = replace(spec, depset=search.files.name(spec.output))
    return specs


def _marks_root(folder: Path) -> bool:
    return (folder / "uv.lock").is_file() and (folder / "pyproject.toml").is_file()


# A library's uv.lock is often ignored by git, and still the project's lock.
LOADER = Loader(_load, lambda name: name == "uv.lock", ("uv.lock",), _marks_root)


def load_uv_project(folder: Path, files: Files) -> LockSpec:
    project = files.parsed(folder / "pyproject.toml", parse_pyproject)
    # Beside a uv.toml, uv reads no more of `[tool.uv]` than what describes the project.
    settings_path = folder / "uv.toml" if files.exists(folder / "uv.toml") else project.path
    settings = read_settings(settings_path, files)
    flags = list(setting_flags(settings))
    members = [member.path for member in members_of(project, files).values()]
    cutoff = dict(flags).get("--exclude-newer")
    return LockSpec(
        depset=project.name or folder.name,
        backend="universal",
        output=folder / "uv.lock",
        origin=Location(project.path, 1),
        target=Target(),
        source="uv-project",
        whole_project=True,
        requirements=tuple(dict.fromkeys([project.path, *members])),
        constraints=(project.path,) if project.entries("constraint") else (),
        overrides=(project.path,) if project.entries("override") else (),
        exclude_newer=cutoff and uv_cutoff(cutoff),
        hashes=False,
        uv_args=("--universal", *spell([flag for flag in flags if flag[0] in RESOLUTION_OPTIONS])),
        recipe=Recipe(folder, settings=settings_path, cutoff=cutoff),
    )


def sources_of(project: Pyproject) -> dict[str, list[Mapping[str, Any]]]:
    """`[tool.uv.sources]`, by normalised name."""
    return {
        normalise(name): source_tables(value)
        for name, value in project.table("tool", "uv", "sources").items()
    }


def local_projects(projects: Iterable[Path], files: Files) -> list[Path]:
    """The folders of these project files, and those that their `path` sources lead to."""
    folders = list(dict.fromkeys(path.parent for path in projects))
    for folder in folders:
        if files.exists(path := folder / "pyproject.toml"):
            sources = table_at(read_settings(path, files), "sources").values()
            for source in chain(*map(source_tables, sources)):
                other = absolute(str(source.get("path", ".")), folder)
                if other.is_dir() and other not in folders:
                    folders.append(other)
    return folders


def members_of(root: Pyproject, files: Files) -> dict[str, Pyproject]:
    """The projects of the uv workspace that starts here, by name."""
    folder, workspace = root.path.parent, root.table("tool", "uv", "workspace")

    def matches(key: str) -> set[Path]:
        paths: set[Path] = set()
        for pattern in as_list(workspace.get(key)):
            names = glob.glob(str(pattern), root_dir=folder, recursive=True, include_hidden=True)
            paths.update(absolute(name, folder) for name in names)
        return paths

    members = {root.name: root} if root.name else {}
    for member in sorted(matches("members") - matches("exclude") - {folder}):
        if files.exists(path := member / "pyproject.toml"):
            project = files.parsed(path, parse_pyproject)
            if project.table("tool", "uv").get("managed", True):
                members[project.name] = project
    return members


def source_tables(value: object) -> list[Mapping[str, Any]]:
    """uv takes one table, or a list of them."""
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
    ]
