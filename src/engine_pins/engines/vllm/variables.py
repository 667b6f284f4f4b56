"""Read the environment variables that a vLLM release knows."""

import ast
import re
from collections.abc import Mapping

from engine_pins.engines.modules import Module, strings_in
from engine_pins.engines.notes import with_note, with_warning
from engine_pins.engines.options import Option, ReleaseFiles

PREFIX = "VLLM_"

_READ = re.compile(
    rb"""(?:(?:getenv|environ\.get|environ\.setdefault)\(|environ\[|\w =)\s*["'](VLLM_\w+)["']"""
    rb"""|["'](VLLM_\w+)["'] (?:not )?in os\.environ"""
)


def read_variables(envs: Module, warnings: Mapping[str, str]) -> dict[str, Option]:
    table = envs.bindings.get("environment_variables")
    # With `**other` among its keys, the table is not the whole list.
    if not isinstance(table, ast.Dict) or None in table.keys:
        return {}
    lines, variables = envs.text.split("\n"), {}
    for key in table.keys:
        if isinstance(key, ast.Constant) and isinstance(name := key.value, str):
            option = with_warning(Option(name), warnings.get(name))
            variables[name] = with_note(option, _comment_above(lines, key.lineno))
    return variables


def read_farewells(envs: Module) -> dict[str, str]:
    """A release may keep a table of the variables that it removed, with advice on each."""
    return {
        "".join(strings_in(key)): "".join(strings_in(value))
        for name, table in envs.bindings.items()
        if "removed" in name.lower() and isinstance(table, ast.Dict)
        for key, value in zip(table.keys, table.values, strict=True)
        if key
    }


def read_stray_variables(source: ReleaseFiles) -> list[str]:
    paths = [path for path in source.names if path.endswith(".py")]
    source.prefetch(paths)
    texts = (text for text in map(source.read, paths) if PREFIX.encode() in text)
    return sorted({b"".join(names).decode() for text in texts for names in _READ.findall(text)})


def _comment_above(lines: list[str], number: int) -> str:
    start = number - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return "\n".join(line.lstrip(" #") for line in lines[start : number - 1])
