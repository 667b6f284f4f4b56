"""A uv project, whose trials are runs of `uv lock` on edited copies of its files."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.implication import all_of, python_marker
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.pyproject import Declared, Pyproject, parse_pyproject, with_strings
from engine_pins.formats.text import decode
from engine_pins.formats.toml import load_toml
from engine_pins.locks.sets.edits import Edits
from engine_pins.locks.sets.lock_set import LockSet, Trial
from engine_pins.locks.sets.pin import Pin, Role
from engine_pins.resolve.lock_project import lock_project
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.unavailable import why_unavailable
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.sources.uv_project import local_projects

_ANY_VERSION = ">=0"


class UvProject(LockSet):
    """The root project, its workspace members, and the projects that come by a path."""

    def __init__(self, spec: LockSpec, files: Files, resolver: Resolver) -> None:
        self.top, self.specs = spec, (spec,)
        self._files, self._resolver = files, resolver
        self._root = files.parsed(spec.origin.path, parse_pyproject)
        self._lock_files: dict[Solution, bytes] = {}
        self.index = resolver.index.for_lock(spec, files)
        self.pins = list(dict.fromkeys(self._read_pins()))
        self.environment = _environment(self._root)
        self.overrides = self._root.entries("override")
        self.locked = Solution()
        if files.exists(spec.output):
            self.locked = _solution_in(files.read(spec.output), spec.output)

    def attempt(self, trial: Trial) -> Solution | NoSolution:
        files = self._files.fork()
        edits = Edits(files)
        for pin in trial.lifted - trial.removed:
            edits.set_specifier(pin.entry, _ANY_VERSION)
        for pin in trial.removed:
            edits.remove(pin.entry)
        for limit in trial.limits:
            edits.add(self._root.path, limit.requirement(), comment="")
        edits.stage()
        self._hide_idle_sources(files)
        try:
            data = lock_project(self.top, files, self._resolver.uv)
        except NoSolution as failure:
            return failure
        solution = _solution_in(data, self.top.output)
        self._lock_files[solution] = data
        return solution

    def explain(self, trial: Trial, failure: NoSolution, wanted: Entry) -> list[Finding]:
        """From metadata, or in uv's words: each step of narrowing it down costs a `uv lock`."""
        package = wanted.name
        message, hint = f"{wanted} can't be locked. {failure.quoted}", None
        settled = {pin.package for pin in self.pins if pin.role == "override"}
        settled.update(entry.name for entry in self.locked.entries if entry.url)
        for need in self.needs(package, wanted.version or ""):
            if need.marker or need.name in settled or need.name not in failure.explanation:
                continue
            if why := why_unavailable(self.index, self.top, need):
                message = f"{wanted} needs {need}, but for backend {self.top.backend} {why[0]}"
                hint = why[1]
        lines = [pin.entry for pin in self.pins if pin.package == package]
        place = lines[0] if lines else self.top.origin
        return [Finding("no-solution", "error", message, package, place.path, place.line, hint)]

    def hold(self, solution: Solution, files: Files) -> Mapping[Path, Mapping[str, str]]:
        """`uv lock` keeps the versions of the lock that it finds, forks and all."""
        files.stage(self.top.output, self._lock_files[solution])
        return {self.top.output: {}}

    def locked_entries(self, package: str) -> Sequence[Entry]:
        lock = self._files.lock(self.top.output)
        return lock.by_name.get(package, ()) if lock else ()

    def bounds_file(self, importer: str) -> Path:
        return self._root.path

    def reads(self, path: Path) -> bool:
        return path == self._root.path

    def _hide_idle_sources(self, files: Files) -> None:
        """uv ignores the source of a package that no line names, and a trial's limit is a line."""
        named = {pin.package for pin in self.pins}
        sources = self._root.table("tool", "uv", "sources")
        idle = [("tool", "uv", "sources", key) for key in sources if normalise(key) not in named]
        if idle:
            path = self._root.path
            files.stage(path, with_strings(files.text(path), dict.fromkeys(idle)))

    def _read_pins(self) -> Iterator[Pin]:
        """uv takes overrides and constraints from the root alone, and groups from members alone."""
        for item in self._root.declared:
            yield Pin(item.entry, _role(item), scope=_scope(item, self._root))
        for folder in local_projects(self.top.requirements, self._files)[1:]:
            path = folder / "pyproject.toml"
            if path in self.top.requirements:
                sections = ["dependencies", "extra", "group"]
            elif path.is_relative_to(self._files.root) and self._files.exists(path):
                sections = ["dependencies", "extra"]
            else:
                continue
            project = self._files.parsed(path, parse_pyproject)
            for item in project.declared:
                if item.section in sections:
                    yield Pin(item.entry, "requirement", scope=_scope(item, project))
        for entry in read_inputs(self.top, self._files).requirements:
            if entry.path.name != "pyproject.toml":
                yield Pin(entry, "requirement")


def _environment(project: Pyproject) -> str | None:
    python = python_marker(str(project.table("project").get("requires-python", "")))
    listed = project.table("tool", "uv").get("environments", ())
    platforms = [listed] if isinstance(listed, str) else listed
    return all_of(python, " or ".join(f"({marker})" for marker in platforms))


def _role(item: Declared) -> Role:
    if item.section == "override" or item.section == "constraint":
        return item.section
    return "requirement"


def _scope(item: Declared, project: Pyproject) -> str:
    """An extra or a group that `conflicts` names is resolved apart from its rivals."""
    for rivals in project.table("tool", "uv").get("conflicts", ()):
        for rival in rivals:
            if isinstance(rival, dict) and normalise(rival.get(item.section, "-")) == item.name:
                return item.name
    return ""


@lru_cache(maxsize=8)
def _solution_in(data: bytes, path: Path) -> Solution:
    """With the extras in use. A package from a URL or a path has no release on the index."""
    extras: dict[str, tuple[str, ...]] = {}
    entries: list[Entry] = []
    locked = parse_lock(data, path).entries
    for package in load_toml(decode(data, path), path).get("package", ()):
        extras[normalise(package["name"])] = tuple(package.get("optional-dependencies", ()))
    for entry in locked:
        specifier = "" if entry.url else entry.specifier
        entries.append(entry._replace(specifier=specifier, extras=extras[entry.name], options=""))
    return Solution(tuple(entries))
