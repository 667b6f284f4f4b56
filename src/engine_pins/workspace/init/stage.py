"""Staging depsets/pins.toml, from the locks that were found or else as a starter."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from engine_pins.findings import InputError, Location, Report
from engine_pins.formats.pyproject import parse_pyproject
from engine_pins.workspace.discover import native_configs
from engine_pins.workspace.files import Files
from engine_pins.workspace.init.carry import Carrier, manual_edit
from engine_pins.workspace.init.tables import native_tables, safe_name
from engine_pins.workspace.model import DEFAULT_ENGINES, LockSpec, Workspace
from engine_pins.workspace.native import load_native
from engine_pins.workspace.native_settings import DEFAULT_TARGET
from engine_pins.workspace.repository_python import RUNNING_PYTHON, repository_python

_INPUTS = ("depsets/main.in", "requirements.in", "requirements.txt")
_SHORT_LIST = 72
_STARTER = """\
# Add a [backends.NAME] table for each Python version, platform or accelerator that you ship.
[backends.default]
python = "{python}"
platform = "{platform}"

[depsets.main]
requirements = ["{requirements}"]
output = "depsets/locks/main-{{backend}}.txt"
"""
_STARTER_REQUIREMENTS = "# Direct requirements, one a line, such as `vllm[audio]==X.Y.Z`.\n"
_NO_DEPSETS = "# With no depsets here, `pins` goes on finding the repository's own locks.\n"


def stage_configuration(workspace: Workspace, files: Files) -> Report:
    """Returns what could not be carried over. Stages only files that don't exist."""
    if existing := native_configs(files.root):
        hint = "edit it, or move it away to start again"
        raise InputError.at(existing[0], None, "there is a configuration already", hint)
    config = files.root / "depsets" / "pins.toml"
    carrier = Carrier(workspace.locks, files)
    if carrier.carried:
        specs = [_without_inline(spec, files) for spec in carrier.carried.values()]
        content = _as_toml(native_tables(specs, files))
    elif workspace.locks:
        content = _NO_DEPSETS + tomlkit.dumps({"engines": DEFAULT_ENGINES})
    else:
        content = _starter(files)
    _stage_new(config, content, files)
    load_native(files, [config])

    fate = "`pins` no longer sees it" if carrier.carried else "`pins` still finds it"
    findings = []
    for spec, why in carrier.left:
        message = f"{files.name(spec.output)} has no depset, and {fate}: {why}"
        findings.append(manual_edit(spec.origin, message))
    for spec in carrier.carried.values():
        if spec.origin.path != spec.output:
            message = "this still makes the same locks"
            hint = "remove it or keep it from running, or the two will rewrite each other's locks"
            findings.append(manual_edit(Location(spec.origin.path), message, hint))
    return Report(tuple(dict.fromkeys([*findings, *carrier.losses])))


def _without_inline(spec: LockSpec, files: Files) -> LockSpec:
    """A depset names files, so packages that were listed in place get one."""
    if not spec.inline:
        return spec
    path = files.root / "depsets" / f"{safe_name(spec.depset)}.in"
    _stage_new(path, "".join(f"{entry.requirement()}\n" for entry in spec.inline), files)
    return replace(spec, requirements=(*spec.requirements, path), inline=())


def _starter(files: Files) -> str:
    present = [name for name in _INPUTS if files.exists(files.root / name)]
    if present:
        name = present[0]
    elif _has_dependencies(files):
        name = "pyproject.toml"
    else:
        name = _INPUTS[0]
        _stage_new(files.root / name, _STARTER_REQUIREMENTS, files)
    python = repository_python(files.root, files, RUNNING_PYTHON)
    return _STARTER.format(python=python, platform=DEFAULT_TARGET.platform, requirements=name)


def _has_dependencies(files: Files) -> bool:
    path = files.root / "pyproject.toml"
    return files.exists(path) and bool(files.parsed(path, parse_pyproject).entries("dependencies"))


def _stage_new(path: Path, content: str, files: Files) -> None:
    if os.path.lexists(path):
        raise InputError.at(path, None, "`pins init` would overwrite this file", "move it away")
    files.stage(path, content.encode())


def _as_toml(tables: dict[str, Any]) -> str:
    sections = [(["defaults"], tables["defaults"])] if "defaults" in tables else []
    for group in ("backends", "depsets"):
        sections += [([group, name], table) for name, table in tables[group].items()]
    lines = []
    for keys, table in sections:
        lines.append(f"[{tomlkit.key(keys).as_string()}]")
        lines += [f"{key} = {_value(value)}" for key, value in table.items()]
        lines.append("")
    return "\n".join(lines)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    if not isinstance(value, list):
        return str(tomlkit.item(value).as_string())
    items = [_value(item) for item in value]
    if sum(map(len, items)) < _SHORT_LIST:
        return f"[{', '.join(items)}]"
    return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
