"""Rewriting the cut-off in the native configuration."""

from typing import Any

import tomlkit

from engine_pins.formats.text import to_lf
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def set_native_cutoff(workspace: Workspace, files: Files, timestamp: str) -> None:
    """Stage it wherever it is set, and as a default for the locks that have none."""
    value = timestamp.removesuffix("T00:00:00Z")
    for path in workspace.configs:
        text = files.text(path)
        document = tomlkit.parse(to_lf(text.content))
        top: Any = document["tool"]["pins"] if path.name == "pyproject.toml" else document
        groups = [*top.get("backends", {}).values(), *top.get("depsets", {}).values()]
        for table in (top.get("defaults", {}), *groups):
            if "exclude-newer" in table:
                table["exclude-newer"] = value
        if any(spec.origin.path == path and not spec.exclude_newer for spec in workspace.locks):
            top.setdefault("defaults", tomlkit.table())["exclude-newer"] = value
        if (content := tomlkit.dumps(document)) != to_lf(text.content):
            files.stage(path, text.encode(content.replace("\n", text.newline)))
