"""A problem as the files and arguments of `uv pip compile`."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.text import relative
from engine_pins.index.view import IndexView
from engine_pins.resolve.problem import Problem
from engine_pins.resolve.uv_view import view_arguments

_OVERRIDES_FILE = "pins-overrides.txt"


class UvInputs:
    """Writes plain UTF-8 copies of the inputs, since uv ignores coding comments."""

    def __init__(
        self, problem: Problem, view: IndexView, routed: Path | None, folder: Path, root: Path
    ) -> None:
        self.problem, self.view, self.folder, self.root = problem, view, folder, root
        self._real_names: dict[str, str] = {}
        self.arguments = [
            *("pip", "compile", "--no-header"),
            *self._target(),
            *view_arguments(view, folder, routed),
            *self._files(),
            *view.arguments,
        ]

    def real_sources(self, entry: Entry) -> Entry:
        """The entry with a `via` that names no temporary file, and no constraints."""
        sources = set()
        for source in entry.via:
            copy = re.search(r"pins-[\w-]+\.txt$", source)
            if copy and copy[0] in self._real_names:
                sources.add(f"-r {self._real_names[copy[0]]}")
            elif copy and copy[0] == _OVERRIDES_FILE:
                sources.update(
                    f"--override {relative(override.path, self.root)}"
                    for override in self.problem.overrides
                    if override.name == entry.name and override.line
                )
            elif not copy:
                sources.add(source)
        return entry._replace(via=tuple(sorted(sources)))

    def _target(self) -> list[str]:
        target = self.problem.spec.target
        arguments = []
        if target.python:
            # uv needs an interpreter, though not one of that version: spare it the search.
            arguments += [f"--python={sys.executable}", f"--python-version={target.python}"]
        if target.platform:
            arguments.append(f"--python-platform={target.platform}")
        asks_for_pre = any(option.name == "--pre" for option in self.problem.options)
        if asks_for_pre and not any(word.startswith("--pre") for word in self.view.arguments):
            arguments.append("--prerelease=allow")
        return arguments

    def _files(self) -> list[str]:
        problem = self.problem
        # uv wants a file even where nothing is required.
        arguments = [] if problem.requirements else [self._write("pins-empty.txt", ())]
        by_file: dict[str, list[str]] = {}
        for entry in problem.requirements:
            by_file.setdefault(relative(entry.path, self.root), []).append(entry.requirement())
        # Sorted, because the order of requirements can sway which solution uv finds.
        for number, name in enumerate(sorted(by_file)):
            self._real_names[f"pins-input-{number}.txt"] = name
            arguments.append(self._write(f"pins-input-{number}.txt", sorted(by_file[name])))
        arguments += [relative(path, self.root) for path in problem.projects]
        constraints = [
            entry._replace(extras=()).requirement()
            for entry in problem.constraints
            if entry.name and not entry.editable and (entry.specifier or "://" in (entry.url or ""))
        ]
        if constraints:
            arguments += ["-c", self._write("pins-constraints.txt", sorted(set(constraints)))]
        if problem.overrides:
            overrides = sorted({entry.requirement() for entry in problem.overrides})
            arguments += ["--override", self._write(_OVERRIDES_FILE, overrides)]
        return arguments

    def seed(self) -> str:
        """The output file, from which uv takes its preferences."""
        pins = [entry for entry in self.problem.preferences if entry.version or entry.url]
        return self._write("lock.txt", (pin.requirement() for pin in pins))

    def _write(self, name: str, lines: Iterable[str]) -> str:
        path = self.folder / name
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace")
        return str(path)
