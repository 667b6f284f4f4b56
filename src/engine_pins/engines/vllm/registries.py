"""The flags whose values vLLM looks up in a registry, once argparse has let them through."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine_pins.engines.source import ReleaseModules, python_texts
from engine_pins.python.values import is_concrete


class Registry(NamedTuple):
    """A package whose modules register names, and the flag that loads a file of more."""

    package: str
    """The last part of its name."""
    plugin_flag: str


REGISTRIES = {
    "--tool-call-parser": Registry("tool_parsers", "--tool-parser-plugin"),
    "--reasoning-parser": Registry("reasoning", "--reasoning-parser-plugin"),
}


def registered_names(release: ReleaseModules, registry: Registry) -> list[str] | None:
    """None if the release keeps them in some other way."""
    names: list[str] = []
    for module, path in release.paths.items():
        if path.endswith(f"/{registry.package}/__init__.py"):
            names += _in_table(release, module) or _in_decorators(release, module)
    return names or None


def _in_table(release: ReleaseModules, package: str) -> list[str]:
    scope = release.scope(package)
    for name in scope.bindings if scope else ():
        if name.endswith("_TO_REGISTER"):
            table = release.value_of(package, name)
            return list(table) if isinstance(table, dict) and is_concrete(table) else []
    return []


def _in_decorators(release: ReleaseModules, package: str) -> Iterator[str]:
    paths = [path for module, path in release.paths.items() if module.startswith(f"{package}.")]
    for _, text in python_texts(release.files, paths, ".register_module("):
        for arguments in re.findall(r"(?m)^@\w+\.register_module\(([^)]*)\)", text):
            yield from re.findall(r"""["']([^"']+)["']""", arguments)
