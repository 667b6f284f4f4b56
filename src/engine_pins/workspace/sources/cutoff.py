"""Rewriting `exclude-newer` where another tool's configuration has it."""

import re
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.pyproject import with_strings
from engine_pins.formats.text import Edit
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec, Workspace


def set_cutoff(workspace: Workspace, files: Files, timestamp: str) -> None:
    """Stage the edits. Where no lock has a cut-off, each is given one."""
    places = {place for spec in workspace.locks if (place := _place(spec))}
    for path, written in sorted(places):
        _rewrite(path, written, timestamp, files)
    if places:
        return
    configured: dict[Path, list[LockSpec]] = {}
    for spec in workspace.locks:
        if spec.source == "uv-project" or spec.origin.path == spec.output:
            _add(spec, timestamp, files)
        elif spec.recipe and spec.recipe.command:
            configured.setdefault(spec.origin.path, []).append(spec)
    for path, specs in configured.items():
        from engine_pins.workspace.sources.yaml_flags import with_flag

        key = "append_flags" if specs[0].source == "raydepsets" else "args"
        lines = {spec.origin.line for spec in specs}
        flag = f"--exclude-newer={timestamp}"
        files.stage(path, with_flag(files.text(path), path, lines, key, flag))


def _place(spec: LockSpec) -> tuple[Path, str] | None:
    recipe = spec.recipe
    if not recipe or not recipe.cutoff:
        return None
    is_a_flag = recipe.command and recipe.command.value("--exclude-newer")
    return spec.origin.path if is_a_flag or not recipe.settings else recipe.settings, recipe.cutoff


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


def _add(spec: LockSpec, timestamp: str, files: Files) -> None:
    recipe = spec.recipe
    if spec.source == "uv-project" and recipe and (path := recipe.settings):
        table = ("tool", "uv") if path.name == "pyproject.toml" else ()
        files.stage(path, with_strings(files.text(path), {(*table, "exclude-newer"): timestamp}))
        return
    text = files.text(spec.origin.path)
    header = read_command_header(text.content)
    if not header or not recipe or not recipe.command or recipe.command.tool != "uv":
        message = f"`{spec.depset}` has no cut-off for --exclude-newer to rewrite"
        hint = "pip-compile takes none, so leave the option out"
        raise InputError.at(spec.origin.path, spec.origin.line, message, hint)
    end = text.content.index(header.quoted) + len(header.quoted)
    files.stage(spec.output, text.edited([Edit(end, end, f" --exclude-newer {timestamp}")]))
