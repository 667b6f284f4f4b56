"""Guessing which inputs a script makes, since no configuration says so."""

import re
from functools import cached_property
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.text import to_lf
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Recipe, ScriptHook
from engine_pins.workspace.sources.draft import path_of

_WRITING = r">\s*|\s(?:-o|--output|--output-file)[ =]|\b(?:tee|(?:cp|mv)(?: +-\S+)* +[^-\s]\S*) +"


class Generated:
    def __init__(self, files: Files) -> None:
        self._files = files

    def is_made(self, path: Path, recipe: Recipe, *, constraining: bool) -> bool:
        scripts = [hook for hook in recipe.pre_hooks if isinstance(hook, ScriptHook)]
        if not any(map(path.is_relative_to, (self._files.root, recipe.folder))):
            return True
        if not self._files.exists(path):
            return bool(scripts) or self._is_ignored(path)
        if not scripts:
            return False
        writes = self._may_write if constraining else self._writes
        return self._is_ignored(path) or any(writes(hook, path) for hook in scripts)

    def _may_write(self, hook: ScriptHook, path: Path) -> bool:
        """Whether the hook names the file. One that can't be read, such as `make`, may."""
        script = self._script(hook)
        return path.name in " ".join(hook.words) or script is None or path.stem in script

    def _writes(self, hook: ScriptHook, path: Path) -> bool:
        """Hooks often read requirements, so such a file must be named as a destination."""
        name = re.escape(self._files.name(path))
        destination = rf"""(?:{_WRITING})["']?(?:\./|\$\S*/)?{name}["']?\s"""
        return bool(re.search(destination, f"{' '.join(hook.words)}\n{self._script(hook)}\n"))

    def _script(self, hook: ScriptHook) -> str | None:
        """The text of the repository's script that the hook runs."""
        named = (path_of(word, hook.folder) for word in hook.words[:2])
        script = next(
            (item for item in named if item.is_relative_to(hook.folder) and item.is_file()), None
        )
        try:
            return self._files.read(script).decode(errors="replace") if script else None
        except InputError:
            return None

    def _is_ignored(self, path: Path) -> bool:
        if not self._ignore_lines or not path.is_relative_to(self._files.root):
            return False
        from pathspec import GitIgnoreSpec

        try:
            return GitIgnoreSpec.from_lines(self._ignore_lines).match_file(self._files.name(path))
        except ValueError:
            return False

    @cached_property
    def _ignore_lines(self) -> list[str]:
        path = self._files.root / ".gitignore"
        return to_lf(self._files.text(path).content).split("\n") if path.is_file() else []
