"""Read the environment variables that a vLLM release knows."""

import ast
import re
from collections.abc import Mapping

from engine_pins.engines.notes import with_note, with_warning
from engine_pins.engines.options import Option, ReleaseFiles
from engine_pins.engines.source import ReleaseModules, python_texts

_MODULE = "vllm.envs"
_READ = re.compile(
    r"""(?:(?:getenv|environ\.get|environ\.setdefault)\(|environ\[|\w =)\s*["'](VLLM_\w+)["']"""
    r"""|["'](VLLM_\w+)["'] (?:not )?in os\.environ"""
)


def read_variables(release: ReleaseModules, warnings: Mapping[str, str]) -> dict[str, Option]:
    table = release.definition(release.scope(_MODULE), "environment_variables")
    # With `**other` among its keys, the table is not the whole list.
    if table is None or not isinstance(table.node, ast.Dict) or None in table.node.keys:
        return {}
    lines = str(table.scope.source.text).split("\n")
    variables = {}
    for key in table.node.keys:
        if isinstance(key, ast.Constant) and isinstance(name := key.value, str):
            option = with_warning(Option(name), warnings.get(name))
            variables[name] = with_note(option, _comment_above(lines, key.lineno))
    return variables


def read_farewells(release: ReleaseModules) -> dict[str, str]:
    return release.text_tables(_MODULE, "removed")


def read_stray_variables(files: ReleaseFiles) -> list[str]:
    names: set[str] = set()
    for _, text in python_texts(files, files.names, "VLLM_"):
        names.update(map("".join, _READ.findall(text)))
    return sorted(names)


def _comment_above(lines: list[str], number: int) -> str:
    start = number - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return "\n".join(line.lstrip(" #") for line in lines[start : number - 1])
