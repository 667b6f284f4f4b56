"""Finding the workspace's root, and the loader for what is there."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine_pins.findings import InputError
from engine_pins.formats.text import read_text, to_lf

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace


def find_root(start: Path, config: Path | None = None) -> Path:
    """The nearest folder upward that holds a configuration, else `start`."""
    if config and not config.exists():
        raise InputError.at(config, None, "no such configuration")
    if config and config.is_file() and _is_native(config):
        if config.name == "pyproject.toml":
            return config.parent
        if config.parent.name == "depsets":
            return config.parent.parent
    if config and config.name == "depsets" and _toml_files(config):
        return config.parent
    for folder in (start, *start.parents):
        if native_configs(folder):
            return folder
        from engine_pins.workspace.found import marks_root

        if marks_root(folder):
            return folder
        # A configuration above the checkout belongs to another project.
        if (folder / ".git").exists():
            break
    return start


def load_workspace(files: Files, config: Path | None = None) -> Workspace:
    return replace(_load(files, config), chosen_config=config)


def _load(files: Files, config: Path | None) -> Workspace:
    paths = []
    if config is None:
        paths = native_configs(files.root)
    elif config.is_dir():
        paths = _toml_files(config)
    elif _is_native(config):
        paths = [config]
    native = None
    if paths:
        from engine_pins.workspace.native import load_native

        native = load_native(files, paths)
        if native.locks:
            return native

    from engine_pins.workspace.found import load_found

    found = load_found(files, None if native else config)
    if native is None:
        return found
    # A configuration with no depsets adds its engines and ignores to what is found.
    configs = (*found.configs, *native.configs)
    return replace(found, configs=configs, engines=native.engines, ignores=native.ignores)


def native_configs(folder: Path) -> list[Path]:
    project, configs = folder / "pyproject.toml", _toml_files(folder / "depsets")
    if project.is_file() and _is_native(project):
        configs.insert(0, project)
    return configs


def _toml_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*.toml") if _is_native(path))


def _is_native(path: Path) -> bool:
    if path.name == "pyproject.toml":
        return _has_pins_table(path)
    return path.suffix == ".toml" and not path.name.startswith("pylock.")


def _has_pins_table(path: Path) -> bool:
    """By its header where it has one, so that a syntax error in the file is still reported."""
    text = read_text(path)
    content = re.sub(r"[ \t\"']", "", to_lf(text.content))
    if re.search(r"(?m)^\[*tool\.pins[.\]=]", content):
        return True
    if not re.search(r"(?m)^pins[.=]", content):
        return False
    from engine_pins.formats.toml import load_toml

    tool = load_toml(text, path).get("tool")
    return isinstance(tool, dict) and "pins" in tool
