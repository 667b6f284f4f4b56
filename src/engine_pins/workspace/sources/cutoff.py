"""Rewriting `exclude-newer` where another tool's configuration has it."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.pyproject import with_strings
from engine_pins.formats.text import Edit
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec


def rewrite_cutoffs(specs: Sequence[LockSpec], files: Files, timestamp: str) -> bool:
    """Stage the edits, and say whether any of these locks has such a cut-off."""
    places = set()
    for spec in specs:
        if spec.recipe and spec.recipe.cutoff:
            is_a_flag = spec.command and spec.command.value("--exclude-newer")
            settings = None if is_a_flag else spec.recipe.settings
            places.add((settings or spec.origin.path, spec.recipe.cutoff))
    for path, written in sorted(places):
        _rewrite(path, written, timestamp, files)
    return bool(places)


def add_to_settings(path: Path, files: Files, timestamp: str) -> None:
    table = ("tool", "uv") if path.name == "pyproject.toml" else ()
    files.stage(path, with_strings(files.text(path), {(*table, "exclude-newer"): timestamp}))


def add_to_yaml(specs: Sequence[LockSpec], key: str, files: Files, timestamp: str) -> None:
    """As a flag in the list under `key`, in the depset or hook of each lock."""
    from engine_pins.workspace.sources.yaml_flags import with_flag

    for path in {spec.origin.path for spec in specs}:
        lines = {spec.origin.line for spec in specs if spec.origin.path == path}
        flag = f"--exclude-newer={timestamp}"
        files.stage(path, with_flag(files.text(path), path, lines, key, flag))


def add_to_header(spec: LockSpec, files: Files, timestamp: str) -> None:
    text = files.text(spec.output)
    header = read_command_header(text.content)
    if not header or not spec.command or spec.command.tool != "uv":
        message = f"`{spec.depset}` has no cut-off for --exclude-newer to rewrite"
        hint = "pip-compile takes none, so leave the option out"
        raise InputError.at(spec.origin.path, spec.origin.line, message, hint)
    end = text.content.index(header.quoted) + len(header.quoted)
    files.stage(spec.output, text.edited([Edit(end, end, f" --exclude-newer {timestamp}")]))


def _rewrite(path: Path, written: str, timestamp: str, files: Files) -> None:
    text = files.text(path)
    value = rf"(?<![\w:-])({re.escape(written)})(?![\w:+-])"
    after_option = rf"""exclude-newer["']?(?:[\s,="']|(?<=\s)-(?=\s)|#.*)*?{value}"""
    found = list(re.finditer(after_option, text.content))
    if re.search(r"exclude-newer[ =]\S*\$", text.content):
        found += re.finditer(rf"""(?m)^[^#\n]*?\w: +["']?{value}""", text.content)  # a build arg
    if not found:
        message = f"can't find where the cut-off {written} is written"
        raise InputError.at(path, None, message, f"change it to {timestamp} by hand")
    files.stage(path, text.edited(Edit(*match.span(1), timestamp) for match in found))
