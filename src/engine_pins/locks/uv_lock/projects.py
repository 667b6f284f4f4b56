"""What a project declares, with `[tool.uv.sources]` applied as uv applies it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import all_of, python_marker
from engine_pins.formats.pyproject import Pyproject, parse_pyproject
from engine_pins.formats.requirements import expand_variables
from engine_pins.formats.text import absolute
from engine_pins.formats.uv_record import Table, UvRecord
from engine_pins.index.declared import from_tables
from engine_pins.index.tools import UvLock
from engine_pins.index.uv_config import read_section
from engine_pins.locks.uv_lock.declarations import Declaration, location, with_source
from engine_pins.workspace.sources.uv_project import members_of, sources_of

_ARCHIVE = r"\.(?:whl|zip|tgz|tar(?:\.\w+)?)$"


@dataclass(frozen=True)
class Project:
    """A pyproject.toml that a uv.lock was made from: a member's, or a `path` dependency's."""

    file: Pyproject
    root: Pyproject
    """Of the uv workspace that it belongs to."""
    members: Mapping[str, Pyproject]
    """Of that workspace, by name."""
    inherited: Mapping[str, list[Table]]
    """The root's `[tool.uv.sources]`."""
    uv: UvLock
    """The settings that `uv lock` has in this shell."""
    record: UvRecord

    def declare(
        self, entries: Iterable[Entry], extra: str = "", group: str = ""
    ) -> list[Declaration]:
        """A requirement becomes one line for each of its sources, and one for what they leave."""
        declarations = []
        for entry in entries:
            parts, markers = [], []
            for owner, source in self._sources(entry.name, extra, group):
                markers.append(source.get("marker", ""))
                narrowed = entry._replace(marker=all_of(entry.marker, markers[-1]))
                parts.append(self._from_source(narrowed, source, owner))
            if all(markers):
                parts.append(self._as_written(entry)._replace(unless=tuple(markers)))
            declarations += [it for it in parts if not (markers and it.is_dormant(None, extra))]
        return declarations

    @cached_property
    def groups(self) -> dict[str, list[Declaration]]:
        entries: dict[str, list[Entry]] = {}
        for name in map(normalise, self.file.table("dependency-groups")):
            entries[name] = list(self._group_entries(name, ()))
        if "dev-dependencies" in self.file.table("tool", "uv"):
            # No group can include this older list, and no `requires-python` narrows it.
            older = [
                item.entry for item in self.file.declared if "dev-dependencies" in item.key[2:]
            ]
            entries["dev"] = entries.get("dev", []) + older
        return {name: self.declare(entries[name], group=name) for name in entries}

    def group_pythons(self) -> dict[str, str]:
        """The `requires-python` of each group that has one, or includes one that has."""
        pythons = {}
        for name in map(normalise, self.file.table("dependency-groups")):
            ranges = map(self._group_python, self.file.included_groups(name))
            if joined := ",".join(filter(None, ranges)):
                pythons[name] = joined
        return pythons

    @cached_property
    def _own_sources(self) -> Mapping[str, list[Table]]:
        return sources_of(self.file)

    def _group_entries(self, name: str, above: tuple[str, ...]) -> Iterator[Entry]:
        entries = []
        for item in self.file.declared:
            if item.key[0] == "dependency-groups" and item.name == name:
                entries.append(item.entry)
        for included in self.file.groups_named_by(name):
            if included not in above:
                entries += self._group_entries(included, (*above, name))
        python = self._group_python(name)
        for entry in entries:
            yield entry._replace(marker=all_of(entry.marker, python and python_marker(python)))

    def _group_python(self, name: str) -> str:
        for key in self.file.table("tool", "uv", "dependency-groups"):
            if normalise(key) == name:
                table = self.file.table("tool", "uv", "dependency-groups", key)
                return str(table.get("requires-python", ""))
        return ""

    def _sources(self, name: str, extra: str, group: str) -> Iterator[tuple[Pyproject, Table]]:
        """Each with the file that gives it. The project's own replace those of the root."""
        without = map(normalise, self.uv.listed("no-sources-package"))
        if self.uv.is_set("no-sources") or name in without:
            return
        owner = self.file if name in self._own_sources else self.root
        for source in self._own_sources.get(name, self.inherited.get(name, [])):
            is_for_extra = normalise(str(source.get("extra", extra))) == extra
            if is_for_extra and normalise(str(source.get("group", group))) == group:
                yield owner, source

    def _from_source(self, entry: Entry, source: Table, owner: Pyproject) -> Declaration:
        folder = self.uv.folder
        if "workspace" in source:
            place = self._member_folder(entry.name, source["workspace"], owner)
            return with_source(entry, {"editable": place}, folder)._replace(mode=None)
        if "index" in source:
            source = {"index": self._index_url(source["index"]), "conflict": source}
        elif "path" in source and "git" not in source:
            path = absolute(location(source["path"], owner.path.parent), owner.path.parent)
            source = {self._mode(path, source): path}
        return with_source(entry, source, folder)

    def _member_folder(self, name: str, workspace: object, owner: Pyproject) -> Path | str:
        members = self.members
        if isinstance(workspace, str):
            root = self._read(absolute(workspace, owner.path.parent))
            members = members_of(root, self.uv.files) if root else {}
        if name in members:
            return members[name].path.parent
        # A member that is gone, or not checked out, is reported for itself.
        locked = {package["name"]: path.parent for path, package in self.record.projects.items()}
        return locked.get(name, "a workspace that lacks it")

    def _mode(self, path: Path, source: Table) -> str:
        if re.search(_ARCHIVE, path.name):
            return "path"
        if source.get("editable"):
            return "editable"
        project = self._read(path)
        says = project.table("tool", "uv") if project else {}
        return "directory" if source.get("package", says.get("package", True)) else "virtual"

    def _index_url(self, name: str) -> str:
        """A variable can stand in for an index of the project. The user's own files can't."""
        indexes = [it for it in self.uv.indexes() if it.origin and isinstance(it.origin.place, str)]
        for project in (self.file, self.root):
            indexes += from_tables(read_section(project.path, self.uv.files), "index")
        for index in indexes:
            if index.name == name and index.url:
                return index.url
        return f"`{name}`, which is not defined"

    def _as_written(self, entry: Entry) -> Declaration:
        """With the URL of `name @ URL` as its source."""
        folder = self.uv.folder
        if not entry.url:
            return Declaration(entry)
        written = expand_variables(entry.url).replace("${PROJECT_ROOT}", folder.as_posix())
        url = urlsplit(written)
        source = dict(parse_qsl(url.fragment))
        if written.startswith("git+"):
            path, _, source["rev"] = url.path.partition("@")
            source["git"] = url._replace(path=path, fragment="").geturl()
        elif "://" in written and url.scheme != "file":
            source["url"] = written
        else:
            source = {"path" if re.search(_ARCHIVE, url.path) else "directory": written}
        return with_source(entry, source, folder)

    def _read(self, folder: Path) -> Pyproject | None:
        path = folder / "pyproject.toml"
        return self.uv.files.parsed(path, parse_pyproject) if self.uv.files.exists(path) else None


def load_project(file: Pyproject, uv: UvLock, record: UvRecord) -> Project:
    """As in uv, the nearest pyproject.toml above is its root, if that takes it as a member."""
    root, files = file, uv.files
    if "workspace" not in file.table("tool", "uv"):
        above = (folder / "pyproject.toml" for folder in file.path.parent.parents)
        nearest = next(filter(files.exists, above), None)
        if nearest and "workspace" in read_section(nearest, files).table:
            candidate = files.parsed(nearest, parse_pyproject)
            if file in members_of(candidate, files).values():
                root = candidate
    return Project(file, root, members_of(root, files), sources_of(root), uv, record)


def member_modes(root: Project) -> dict[str, str]:
    """Each member's, of FOLDER_MODES. One that another needs is a package, build system or not."""
    needed: dict[str, Table] = {}
    for file in (root.file, *root.members.values()):
        for name, sources in sources_of(file).items():
            for source in sources:
                if name != file.name and source.get("workspace") is True:
                    needed[name] = source
    modes = {}
    for name, file in root.members.items():
        is_package = name in needed or "build-system" in file.document
        if not file.table("tool", "uv").get("package", is_package):
            modes[name] = "virtual"
        else:
            modes[name] = "editable" if needed.get(name, {}).get("editable", True) else "directory"
    return modes
