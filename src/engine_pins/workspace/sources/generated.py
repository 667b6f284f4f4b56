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


class GeneratedFiles:
    """Tells the files that a pre-hook or a build makes from those that people edit."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def includes(self, path: Path, recipe: Recipe, *, is_constraints: bool) -> bool:
        if not path.is_relative_to(self._files.root) and not path.is_relative_to(recipe.folder):
            return True
        scripts = [hook for hook in recipe.pre_hooks if isinstance(hook, ScriptHook)]
        if not self._files.exists(path):
            return bool(scripts) or self._is_ignored(path)
        if not scripts:
            return False
        writes = self._may_write if is_constraints else self._writes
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
        for word in hook.words[:2]:
            path = path_of(word, hook.folder)
            if path.is_relative_to(hook.folder) and path.is_file():
                try:
                    return self._files.read(path).decode(errors="replace")
                except InputError:
                    return None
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
