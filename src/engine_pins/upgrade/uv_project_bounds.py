"""Recording a bump's bounds in a uv project, where uv itself holds to them."""

from collections.abc import Sequence
from typing import Any

import tomlkit

from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.pyproject import dumped
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec


def add_bounds(spec: LockSpec, files: Files, bounds: Sequence[tuple[str, str]]) -> None:
    """Stage each requirement, with its reason, in `[tool.uv] constraint-dependencies`."""
    text = files.text(spec.origin.path)
    document: Any = tomlkit.parse(text.content)
    tools = document.setdefault("tool", tomlkit.table(is_super_table=True))
    listed = tools.setdefault("uv", {}).setdefault("constraint-dependencies", tomlkit.array())
    for requirement, reason in bounds:
        if requirement not in listed:
            listed.add_line(requirement, comment=f"{' '.join(reason.split())}; {AUTO_MARK}")
    listed.multiline(True)
    files.stage(spec.origin.path, dumped(document, text))
