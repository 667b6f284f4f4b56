"""What the modules that a module imports may do to others, judged from their text alone."""

import re
from dataclasses import dataclass, field

from engine_pins.scan.python.scopes import Scope
from engine_pins.scan.view.layout import Layout

_ASSIGNED_ATTRIBUTE = re.compile(rb"\n *(?!self\.)(?:\w+\.)*(\w+)\.(\w+) ?=(?!=)")


@dataclass
class Neighbours:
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
            found = _ASSIGNED_ATTRIBUTE.findall(text)
            neighbours.assigned.update((owner.decode(), last.decode()) for owner, last in found)
    return neighbours
