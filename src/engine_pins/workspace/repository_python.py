"""The Python that a repository is for, by its .python-version and its `requires-python`."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.target import Target
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

RUNNING_PYTHON = "{}.{}".format(*sys.version_info)
_MINORS = range(7, 30)


def repository_python(folder: Path, files: Files, usual: str) -> str:
    """The pinned version; else `usual`, if the project allows it; else the oldest that it does."""
    allowed = requires_python(folder, files)
    candidates = [_pinned_python(folder, files), usual, *(f"3.{minor}" for minor in _MINORS)]
    for python in filter(None, candidates):
        if not allowed:
            return python
        if admitted := _admitted(python, allowed):
            return admitted
    return usual


def stated_target(spec: LockSpec, files: Files) -> Target:
    """The lock's own target, with the repository's Python where its command names none."""
    recipe = spec.recipe
    if spec.target.python or not recipe or not recipe.command:
        return spec.target
    if "--universal" in spec.uv_args:
        # It has no target, but its command may say at which Python it starts.
        return replace(spec.target, python=recipe.command.python)
    python = repository_python(recipe.folder, files, RUNNING_PYTHON)
    is_stated = python != RUNNING_PYTHON or _pinned_python(recipe.folder, files) == python
    return replace(spec.target, python=python) if is_stated else spec.target


def _pinned_python(folder: Path, files: Files) -> str | None:
    """The minor version in the nearest .python-version, such as `3.12` for `cpython@3.12.4`."""
    for path in _upward(".python-version", folder, files):
        lines = [line.partition("#")[0] for line in files.text(path).content.splitlines()]
        found = re.search(r"(?<![\d.])(?<!conda)3\.\d{1,2}(?!\d)", " ".join(lines))
        return found[0] if found else None
    return None


def requires_python(folder: Path, files: Files) -> str | None:
    """That of the nearest project that has one."""
    for path in _upward("pyproject.toml", folder, files):
        if "requires-python" in files.text(path).content:
            from engine_pins.formats.pyproject import table_at
            from engine_pins.formats.toml import load_toml

            try:
                project = table_at(load_toml(files.text(path), path), "project")
            except InputError:
                return None  # Whoever needs more of the file reports that.
            if isinstance(project.get("requires-python"), str):
                return str(project["requires-python"])
    return None


def _admitted(python: str, allowed: str) -> str | None:
    """The version itself, or its first patch release that is allowed: to uv, 3.12 is 3.12.0."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        specifiers = SpecifierSet(allowed)
    except InvalidSpecifier:
        return python
    patches = [f"{python}.{patch}" for patch in range(1, 40)] if python.count(".") == 1 else []
    return next((version for version in (python, *patches) if version in specifiers), None)


def _upward(name: str, start: Path, files: Files) -> Iterator[Path]:
    for folder in (start, *start.parents):
        if folder.is_relative_to(files.root) and files.exists(folder / name):
            yield folder / name
