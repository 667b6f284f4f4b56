"""pyproject.toml, setup.cfg and setup.py as the input of a lock. None of them is ever run."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.includes import flatten
from engine_pins.formats.pyproject import Pyproject, parse_pyproject, table_at
from engine_pins.formats.setuptools_files import Declarations, read_setup_cfg, read_setup_py
from engine_pins.formats.text import absolute
from engine_pins.formats.toml import load_toml
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

Role = Literal["requirements", "constraints", "overrides"]


def project_requirements(
    path: Path, spec: LockSpec, files: Files, role: Role = "requirements"
) -> tuple[Entry, ...] | None:
    """What the lock takes from a project's file, or None where only a build could tell."""
    project = files.parsed(path, parse_pyproject) if path.name == "pyproject.toml" else None
    if project and role != "requirements":
        return project.entries("override" if role == "overrides" else "constraint")
    declared = read_declarations(path, files)
    if project and spec.whole_project:
        wanted = _chosen(declared, None, keep_self=True) if "project" in project.document else ()
        return None if wanted is None else (*wanted, *project.entries("group"))

    command = spec.command or CompileCommand(sources=(str(path),))
    folder = spec.folder or files.root
    # The file may be named only for its groups.
    is_source = path in (absolute(word.replace("\\", "/"), folder) for word in command.sources)
    wanted = _chosen(declared, _requested_extras(command)) if is_source else ()
    if wanted is None or not project:
        return wanted
    groups = []
    for name in requested_groups(command, folder).get(path, ()):
        groups += project.included_groups(name)
    for group in dict.fromkeys(groups):
        wanted += project.entries("group", group)
    if command.tool != "uv" or command.switch("--no-sources"):
        return wanted
    return tuple(_from_source(entry, project) for entry in wanted)


def _requested_extras(command: CompileCommand) -> set[str] | None:
    """None stands for all."""
    if command.switch("--all-extras"):
        return None
    return {normalise(name) for value in command.values("--extra") for name in value.split(",")}


def folder_requirements(
    path: Path, extras: Iterable[str], files: Files
) -> tuple[Entry, ...] | None:
    """What installing the project of this file needs, or None where only a build could tell."""
    return _chosen(read_declarations(path, files), set(extras))


def requested_groups(command: CompileCommand, folder: Path) -> dict[Path, list[str]]:
    """The dependency groups that `--group [PATH:]NAME` asks for, by file."""
    groups: dict[Path, list[str]] = {}
    for value in command.values("--group"):
        file, _, name = value.rpartition(":")
        file = file or f"{command.value('--project') or '.'}/pyproject.toml"
        groups.setdefault(absolute(file.replace("\\", "/"), folder), []).append(name)
    return groups


def needs_a_build(folder: Path, files: Files) -> bool:
    """Whether uv may have to build the project in this folder to learn its metadata."""
    path, *setup_files = (folder / name for name in PROJECT_FILES)
    document = load_toml(files.text(path), path) if files.exists(path) else {}
    if "project" in document:
        return bool(table_at(document, "project").get("dynamic"))
    return "build-system" in document or any(map(files.exists, setup_files))


def read_declarations(path: Path, files: Files) -> Declarations:
    """As setuptools merges them: pyproject.toml wins over setup.py, and that over setup.cfg."""
    project_path, script, config = (path.parent / name for name in PROJECT_FILES)

    def read_file(name: str) -> tuple[Entry, ...]:
        return flatten(absolute(name, path.parent), files.requirements).entries

    def from_setup_files() -> Declarations:
        found = Declarations("", None, None)
        if files.exists(config):
            found = read_setup_cfg(files.text(config), config, read_file)
        return read_setup_py(files.text(script), script, found) if files.exists(script) else found

    project = files.parsed(project_path, parse_pyproject) if files.exists(project_path) else None
    if not project or "project" not in project.document:
        return from_setup_files()
    dynamic = str(project.table("project").get("dynamic", ""))
    required_files, extra_files = _dynamic_files(project)

    def from_files(names: object) -> tuple[Entry, ...]:
        listed = names if isinstance(names, list) else [names]
        return tuple(entry for name in listed if name for entry in read_file(str(name)))

    required: tuple[Entry, ...] | None = project.entries("dependencies")
    if "'dependencies'" in dynamic:
        required = from_files(required_files) if required_files else from_setup_files().required
    names = map(normalise, project.table("project", "optional-dependencies"))
    extras: Mapping[str, tuple[Entry, ...]] | None = {
        name: project.entries("extra", name) for name in names
    }
    if "'optional-dependencies'" in dynamic:
        extras = {normalise(name): from_files(names) for name, names in extra_files.items()}
        extras = extras or from_setup_files().extras
    return Declarations(project.name, required, extras)


def _dynamic_files(project: Pyproject) -> tuple[object, Mapping[str, object]]:
    """The files that setuptools or hatch-requirements-txt loads: for all, and for each extra."""
    if hook := project.table("tool", "hatch", "metadata", "hooks", "requirements_txt"):
        return hook.get("files") or hook.get("filename"), table_at(hook, "optional-dependencies")
    listed = project.table("tool", "setuptools", "dynamic")
    extras = table_at(listed, "optional-dependencies")
    by_extra = {name: table_at(extras, name).get("file") for name in extras}
    return table_at(listed, "dependencies").get("file"), by_extra


def _chosen(
    declared: Declarations, extras: set[str] | None, *, keep_self: bool = False
) -> tuple[Entry, ...] | None:
    """The dependencies with these extras, or all. One on the project itself adds its extras."""
    if declared.required is None or (declared.extras is None and extras != set()):
        return None
    tables = declared.extras or {}
    names = [name for name in tables if extras is None or name in extras]
    entries = [*declared.required, *(entry for name in names for entry in tables[name])]
    if keep_self:
        return tuple(entries)
    for entry in entries:
        if entry.name == declared.name:
            for name in entry.extras:
                if name not in names:
                    names.append(name)
                    entries += [_under(entry.marker, added) for added in tables.get(name, ())]
    return tuple(entry for entry in entries if entry.name != declared.name)


def _under(marker: str | None, entry: Entry) -> Entry:
    if marker and entry.marker:
        marker = f"({marker}) and ({entry.marker})"
    return entry._replace(marker=marker or entry.marker)


def _from_source(entry: Entry, project: Pyproject) -> Entry:
    """With the URL or the path that `[tool.uv.sources]` gives it."""
    sources = project.table("tool", "uv", "sources")
    source = next((table_at(sources, key) for key in sources if normalise(key) == entry.name), {})
    if "git" in source:
        url = f"git+{source['git']}"
        if revision := source.get("rev") or source.get("tag") or source.get("branch"):
            url += f"@{revision}"
        if "subdirectory" in source:
            url += f"#subdirectory={source['subdirectory']}"
    elif "path" in source:
        url = absolute(str(source["path"]), project.path.parent).as_uri()
    else:
        url = source.get("url", "")
    return entry._replace(url=str(url), specifier="") if url else entry
