"""Trial locks of a uv project: its declarations edited, then `uv lock`, with nothing staged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.pyproject import Declared, parse_pyproject, with_strings
from engine_pins.formats.text import decode
from engine_pins.formats.toml import load_toml
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.replay import replay
from engine_pins.resolve.uv import NoSolution, Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

Edits = Mapping[Declared, str]


@dataclass(frozen=True)
class Trial:
    path: Path
    data: bytes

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
    def __init__(self, spec: LockSpec, files: Files, uv: Uv, goal: str) -> None:
        self.spec, self.files, self._uv, self._goal = spec, files, uv, goal
        self.projects = [files.parsed(path, parse_pyproject) for path in spec.requirements]
        self.old = Trial(spec.output, files.read(spec.output) if files.exists(spec.output) else b"")
        self.failure = NoSolution("")
        """The latest."""
        self._failed: set[object] = set()

    @property
    def declared(self) -> list[Declared]:
        """uv takes overrides and constraints from the workspace's root alone."""
        root, *members = self.projects
        wanted = (item for member in members for item in member.declared)
        return [*root.declared, *(i for i in wanted if i.section not in ("override", "constraint"))]

    def attempt(
        self, edits: Edits, pins: Sequence[Entry] = (), start: Trial | None = None
    ) -> Trial | None:
        """Lock with these edits and these versions forced, preferring those of `start`."""
        changed = frozenset(pair for pair in edits.items() if pair[0].text != pair[1])
        if (changed, *pins) in self._failed:
            return None
        files = self.files.fork()
        self.stage(files, edits, start)
        upgrades = [self._goal, *(pin.requirement() for pin in pins)]
        try:
            return Trial(self.spec.output, replay(self.spec, files, self._uv, upgrades))
        except NoSolution as failure:
            self.failure = failure
            self._failed.add((changed, *pins))
            return None

    def stage(self, files: Files, edits: Edits, trial: Trial | None) -> None:
        for path in self.spec.requirements:
            strings = {
                item.key: text
                for item, text in edits.items()
                if item.entry.path == path and text != item.text
            }
            if strings:
                files.stage(path, with_strings(files.text(path), strings))
        if trial:
            files.stage(trial.path, trial.data)
