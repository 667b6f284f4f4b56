"""Adding a flag to depsets or hooks, with no other change to their YAML."""

import re
from collections.abc import Collection
from pathlib import Path

import yaml

from engine_pins.formats.text import Edit, Text
from engine_pins.formats.yaml_nodes import compose, descend, get, line_of, pairs, scalar


def with_flag(text: Text, path: Path, lines: Collection[int | None], key: str, flag: str) -> bytes:
    """Put the flag in the list under `key`, in the depsets or hooks that start on these lines."""
    entries = [
        node
        for node in descend(compose(text, path))
        if isinstance(node, yaml.MappingNode) and line_of(node) in lines and _runs_uv(node)
    ]
    # A list that several share through an anchor gives the same edit each time.
    edits = {_edit(text, entry, key, f'"{flag}"') for entry in entries}
    return text.edited(edits)


def _runs_uv(entry: yaml.Node) -> bool:
    is_hook = scalar(get(entry, "id")) == "pip-compile"
    return is_hook or scalar(get(entry, "operation")) not in (None, "relax")


def _edit(text: Text, entry: yaml.MappingNode, key: str, item: str) -> Edit:
    if key not in pairs(entry):
        # Before the last key, since the end of its value may lie in an anchor elsewhere.
        start = entry.value[-1][0].start_mark
        gap = ", " if entry.flow_style else text.newline + " " * start.column
        return Edit(start.index, start.index, f"{key}: [{item}]{gap}")
    listed = pairs(entry)[key][1]
    start, end = listed.start_mark.index, listed.end_mark.index
    opening = re.compile(r"(?:[&!]\S+|#.*|\s)*([\[-])").match(text.content, start, end)
    if not opening:
        return Edit(start, end, f"{' ' * (start == end)}[{item}]")
    if opening[1] == "[":
        return Edit(opening.end(), opening.end(), item + ", " * bool(listed.value))
    dash = opening.start(1)
    indent = re.split(r"[\r\n]", text.content[:dash])[-1]
    return Edit(dash, dash, f"- {item}{text.newline}{indent}")
