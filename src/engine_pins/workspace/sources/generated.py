"""Guessing which inputs a script makes, since no configuration says so."""

from functools import cached_property
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.text import to_lf
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Recipe, ScriptHook
from engine_pins.workspace.sources.draft import path_of


class Generated:
    def __init__(self, files: Files) -> None:
        self._files = files

    def is_made(self, path: Path, recipe: Recipe, *, constraining: bool) -> bool:
        scripts = [hook for hook in recipe.pre_hooks if isinstance(hook, ScriptHook)]
        if not any(map(path.is_relative_to, (self._files.root, recipe.folder))):
            return True
        if not self._files.exists(path):
            return bool(scripts) or self._is_ignored(path)
        if not scripts or not constraining:
            return False
        return self._is_ignored(path) or any(self._may_write(hook, path) for hook in scripts)

    def _may_write(self, hook: ScriptHook, path: Path) -> bool:
        """Whether the hook names the file. One that can't be read, such as `make`, may."""
        if path.name in " ".join(hook.words):
            return True
        named = (path_of(word, hook.folder) for word in hook.words[:2])
        script = next(
            (item for item in named if item.is_relative_to(hook.folder) and item.is_file()), None
        )
        try:
            return script is None or path.stem.encode() in self._files.read(script)
        except InputError:
            return True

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
