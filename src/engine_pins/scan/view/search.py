"""Searches of a release's whole source, which they fetch. They are for a use that looks broken."""

import re
from functools import lru_cache

from engine_pins.scan.view.layout import Layout

_DEFINITION = re.compile(rb"\n(?:(?:class|def|async def) (\w+)|(\w+)(?::[^=\n]+)? ?=)")


def modules_with(layout: Layout, text: str) -> list[str]:
    """The modules whose source has this text. Where it ends in a name, no longer name counts."""
    pattern = re.compile(re.escape(text.encode()) + (rb"\b" if re.search(r"\w$", text) else b""))
    return [module for module, source in _sources(layout).items() if pattern.search(source)]


@lru_cache(maxsize=8)
def definitions(layout: Layout) -> dict[str, list[str]]:
    """For each class, function and variable at the top of a module, the modules that define it."""
    homes: dict[str, list[str]] = {}
    for module, source in _sources(layout).items():
        names = {definition or variable for definition, variable in _DEFINITION.findall(source)}
        for name in names:
            homes.setdefault(name.decode(), []).append(module)
    return homes


@lru_cache(maxsize=2)
def _sources(layout: Layout) -> dict[str, bytes]:
    return {module: b"\n" + layout.archive.read(path) for module, path in layout.sources().items()}
