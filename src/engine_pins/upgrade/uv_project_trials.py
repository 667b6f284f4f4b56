"""Trial locks of a uv project: its declarations edited, then `uv lock`, with nothing staged."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.pyproject import Declared, parse_pyproject, with_constraints, with_strings
from engine_pins.formats.text import decode
from engine_pins.formats.toml import load_toml
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.replay import replay
from engine_pins.resolve.uv import NoSolution, Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.sources.uv_project import local_projects

Edits = Mapping[Declared, str]
"""The new text of each declaration, or DROPPED."""
DROPPED = ""


@dataclass(frozen=True)
class Trial:
    path: Path
    data: bytes
    inputs: Hashable = None
    """The edits that it was locked with."""

    @cached_property
    def solution(self) -> Solution:
        """The packages that come from an index. Nothing else has metadata there."""
        entries = parse_lock(self.data, self.path).entries if self.data else ()
        return Solution(tuple(entry for entry in entries if entry.version and not entry.url))

    def with_extras(self) -> Solution:
        """uv.lock lists only the extras that are in use."""
        packages = load_toml(decode(self.data, self.path), self.path).get("package", ())
        extras = {
            normalise(item["name"]): item.get("optional-dependencies", ()) for item in packages
        }
        entries = self.solution.entries
        return Solution(
            tuple(entry._replace(extras=tuple(extras[entry.name])) for entry in entries)
        )

    def versions(self, name: str) -> list[str]:
        """Ascending. A lock for every platform can hold several."""
        return [entry.version or "" for entry in self.solution.by_name.get(name, ())]

    def keeps(self, pin: Entry) -> bool:
        versions = self.versions(pin.name)
        return not versions or pin.version in versions


class Trials:
    """`edits` and `bounds` are what the bump has settled on so far. Every attempt has them."""

    def __init__(
        self, spec: LockSpec, files: Files, uv: Uv, goal: Entry, progress: Progress
    ) -> None:
        self.spec, self.files, self.goal = spec, files, goal
        self._uv, self._progress = uv, progress
        self.root = files.parsed(spec.origin.path, parse_pyproject)
        self.old = Trial(spec.output, files.read(spec.output) if files.exists(spec.output) else b"")
        self.edits: dict[Declared, str] = {}
        self.bounds: list[Entry] = []
        self.failure = NoSolution("")
        """The latest."""
        self._failed: set[object] = set()
        self._runs = 0

    @cached_property
    def declared(self) -> list[Declared]:
        """uv takes overrides and constraints from the root alone, and groups from members alone."""
        declared, files = list(self.root.declared), self.files
        for folder in local_projects(self.spec.requirements, files)[1:]:
            path = folder / "pyproject.toml"
            is_member = path in self.spec.requirements
            if is_member or (path.is_relative_to(files.root) and files.exists(path)):
                sections = ("dependencies", "extra", *["group"] * is_member)
                listed = files.parsed(path, parse_pyproject).declared
                declared += [item for item in listed if item.section in sections]
        return declared

    def attempt(
        self, edits: Edits | None = None, pins: Sequence[Entry] = (), start: Trial | None = None
    ) -> Trial | None:
        """Lock with these further edits and these versions forced, preferring those of `start`."""
        inputs = self._inputs(edits or {})
        if (inputs, *pins) in self._failed:
            return None
        files = self.files.fork()
        self.stage(files, edits or {}, start)
        upgrades = [pin.requirement() for pin in (self.goal, *pins)]
        self._progress(f"Locking {self.spec.depset}", self._runs, self._runs + 1)
        self._runs += 1
        try:
            return Trial(self.spec.output, replay(self.spec, files, self._uv, upgrades), inputs)
        except NoSolution as failure:
            self.failure = failure
            self._failed.add((inputs, *pins))
            return None

    def exact(self, trial: Trial) -> Trial | None:
        """uv.lock records what the project declares, so a later edit calls for another lock."""
        return trial if trial.inputs == self._inputs({}) else self.attempt(start=trial)

    def stage(self, files: Files, edits: Edits, trial: Trial | None) -> None:
        changed = self._changed(edits)
        for path in {item.entry.path for item in changed}:
            strings = {i.key: text or None for i, text in changed.items() if i.entry.path == path}
            files.stage(path, with_strings(files.text(path), strings))
        if self.bounds:
            lines = [(str(bound), f"{AUTO_MARK}; {bound.reason}") for bound in self.bounds]
            path = self.spec.origin.path
            files.stage(path, with_constraints(files.text(path), lines))
        if trial:
            files.stage(trial.path, trial.data)

    def _changed(self, edits: Edits) -> Edits:
        return {item: text for item, text in {**self.edits, **edits}.items() if text != item.text}

    def _inputs(self, edits: Edits) -> Hashable:
        return frozenset(self._changed(edits).items()), tuple(self.bounds)


def is_auto_bound(item: Declared) -> bool:
    return item.section == "constraint" and item.entry.auto and not item.entry.version
