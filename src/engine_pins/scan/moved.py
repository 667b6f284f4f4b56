"""Where a missing name or module may have gone, within the same release."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from engine_pins.findings import did_you_mean
from engine_pins.scan.breaks import Symbol
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View

_DEFINITION = re.compile(rb"\n(?:(?:class|def|async def) (\w+)|(\w+)(?::[^=\n]+)? =)")


class Moves:
    def __init__(self, view: View) -> None:
        self._view = view
        self._definitions: dict[Layout, dict[str, list[str]]] = {}

    def hint(self, layout: Layout, missing: Symbol, wanted: Collection[str]) -> str | None:
        """`wanted` are the names that the user takes from it, where a whole module is missing."""
        names = [missing.name] if missing.name else sorted(wanted)
        homes: dict[str, list[str]] = {}
        for name in names:
            if home := self._home(layout, name, missing.module, names):
                homes.setdefault(home, []).append(f"`{name}`")
        if homes:
            return "; ".join(
                f"{', '.join(found)} {'is' if len(found) == 1 else 'are'} now in `{home}`"
                for home, found in homes.items()
            )
        if namesake := self._namesake(layout, str(missing)):
            return f"it may have moved to `{namesake}`"
        scope = self._view.scope(missing.module)
        return did_you_mean(missing.name, scope.bindings) if scope and missing.name else None

    def _home(self, layout: Layout, name: str, old: str, company: Collection[str]) -> str | None:
        """Of the modules that define it: the one with most of its company, then the most alike."""
        defined = self._defined_in(layout)
        return max(
            (home for home in defined.get(name, ()) if self._view.name_exists(home, name)),
            key=lambda home: (
                sum(home in defined.get(other, ()) for other in company),
                _likeness(old, home),
            ),
            default=None,
        )

    def _namesake(self, layout: Layout, old: str) -> str | None:
        last = "." + old.rpartition(".")[2]
        namesakes = (module for module in layout.modules if module.endswith(last))
        return max(namesakes, key=lambda module: _likeness(old, module), default=None)

    def _defined_in(self, layout: Layout) -> dict[str, list[str]]:
        if layout not in self._definitions:
            homes = self._definitions[layout] = {}
            for module, path in layout.sources().items():
                for definition, variable in _DEFINITION.findall(b"\n" + layout.archive.read(path)):
                    homes.setdefault((definition or variable).decode(), []).append(module)
        return self._definitions[layout]


def _likeness(old: str, new: str) -> float:
    return SequenceMatcher(None, old, new).ratio()
