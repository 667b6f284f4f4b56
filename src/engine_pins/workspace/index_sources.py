"""The packages that a lock's projects send to an index by `[tool.uv.sources]`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from engine_pins.findings import InputError
from engine_pins.formats.entry import normalise
from engine_pins.formats.markers import always_applies, applies
from engine_pins.formats.pyproject import Declared, Pyproject, parse_pyproject
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.project_inputs import project_requirements
from engine_pins.workspace.sources.uv_project import members_of, source_tables, sources_of

_Table = Mapping[str, Any]


@dataclass(frozen=True)
class IndexSource:
    """One requirement of a project, and the indexes that serve it."""

    package: str
    names: tuple[str, ...]
    """The names of the indexes."""
    partial: bool
    """Under some marker, none of them serves it."""
    projects: tuple[Pyproject, ...]
    """Where the indexes may be declared: the project, then its workspace's root."""

    def index_table(self, name: str) -> _Table | None:
        for project in self.projects:
            for table in source_tables(project.table("tool", "uv").get("index")):
                if table.get("name") == name and isinstance(table.get("url"), str):
                    return table
        return None


def index_sources(spec: LockSpec, files: Files) -> Iterator[IndexSource]:
    """A project that can't be read gives none: whoever reads its requirements reports that."""
    paths = [path for path in spec.requirements if path.name == "pyproject.toml"]
    for path in filter(files.exists, paths):
        try:
            project = files.parsed(path, parse_pyproject)
            projects = (project, *_workspace_root(project, files))
            if any(each.table("tool", "uv", "sources") for each in projects):
                yield from _sources_in(projects, spec, files)
        except InputError:
            continue


def _sources_in(
    projects: tuple[Pyproject, ...], spec: LockSpec, files: Files
) -> Iterator[IndexSource]:
    sources: dict[str, list[_Table]] = {}
    for project in reversed(projects):
        sources |= sources_of(project)
    for item in _requirements(projects[0], spec, files):
        fitting = [it for it in sources.get(item.entry.name, ()) if _fits(it, item, spec)]
        if fitting:
            names = tuple(str(source["index"]) for source in fitting)
            markers = [source.get("marker") for source in fitting]
            is_whole = not all(markers) or always_applies(_any_of(markers), spec.target)
            yield IndexSource(item.entry.name, names, not is_whole, projects)


def _requirements(project: Pyproject, spec: LockSpec, files: Files) -> list[Declared]:
    """Those that the lock takes from the project, each with its extra or group."""
    declared = {item.entry: item for item in project.declared}
    wanted = list(project_requirements(project.path, spec, files) or ())
    if spec.whole_project:
        wanted += declared
    # A dynamic requirement stands in another file.
    return [declared.get(entry) or Declared(entry, "", (), "dependencies") for entry in wanted]


def _fits(source: _Table, item: Declared, spec: LockSpec) -> bool:
    for section in ("extra", "group"):
        if section in source and (item.section, item.name) != (section, normalise(source[section])):
            return False
    try:
        return "index" in source and applies(source.get("marker"), spec.target)
    except ValueError:
        return False  # uv refuses the marker in its own words.


def _workspace_root(project: Pyproject, files: Files) -> list[Pyproject]:
    """A member gets the sources of its workspace's root, which is the nearest project above."""
    for folder in project.path.parent.parents:
        if folder.is_relative_to(files.root) and files.exists(path := folder / "pyproject.toml"):
            above = files.parsed(path, parse_pyproject)
            is_root = "workspace" in above.table("tool", "uv")
            return [above] if is_root and project.name in members_of(above, files) else []
    return []


def _any_of(markers: list[str | None]) -> str:
    return " or ".join(f"({marker})" for marker in markers)
