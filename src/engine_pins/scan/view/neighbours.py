"""What the modules that a module imports may do to others, judged from their text alone."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from engine_pins.python.scopes import Scope
from engine_pins.scan.view.layout import Layout

_ASSIGNED_ATTRIBUTE = re.compile(rb"\n *+(?!self\.)(\w++(?:\.\w++)++) ?=(?!=)")


@dataclass
class Neighbours:
    """The modules of its own release that one module imports."""

    touch_imports: list[str] = field(default_factory=list)
    """Those that mention `sys.modules` or `sys.meta_path`."""
    assigned: set[tuple[str, str]] = field(default_factory=set)
    """The last two names of each `a.b.c = ...`, in them or in the module itself."""


def read_neighbours(scope: Scope, layout: Layout) -> Neighbours:
    own = scope.source.name
    imports = (b for group in scope.bindings.values() for b in group if b.kind == "import")
    names = {own, *(name for b in imports for name in (b.module, f"{b.module}.{b.name}"))}
    layout.prefetch(names)
    neighbours = Neighbours()
    for name in sorted(names & layout.modules.keys()):
        if (path := layout.modules[name].path).endswith(".py"):
            text = b"\n" + layout.archive.read(path)
            if name != own and (b"sys.modules" in text or b"meta_path" in text):
                neighbours.touch_imports.append(name)
            neighbours.assigned |= _assigned_in(text)
    return neighbours


@lru_cache(maxsize=4)
def assigned_anywhere(layout: Layout) -> set[tuple[str, str]]:
    """As `Neighbours.assigned`, for a whole release, all of whose source it fetches."""
    texts = map(layout.archive.read, layout.sources().values())
    return {pair for text in texts for pair in _assigned_in(b"\n" + text)}


def _assigned_in(text: bytes) -> set[tuple[str, str]]:
    assigned = set()
    for dotted in _ASSIGNED_ATTRIBUTE.findall(text):
        *_, owner, last = dotted.decode().split(".")
        assigned.add((owner, last))
    return assigned
