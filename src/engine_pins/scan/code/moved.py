"""Where a missing name or module may have gone, within the same release."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from engine_pins.findings import did_you_mean
from engine_pins.python.values import External
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.readings import ancestors_of

_DEFINITION = re.compile(rb"\n(?:(?:class|def|async def) (\w+)|(\w+)(?::[^=\n]+)? ?=)")


class Moves:
    def __init__(self, view: View, earlier: View | None) -> None:
        self._view, self._earlier = view, earlier
        self._definitions: dict[Layout, dict[str, list[str]]] = {}

    def hint(self, layout: Layout, missing: Symbol, wanted: Collection[str]) -> str | None:
        """`wanted` are the names that the user takes from it, where a whole module is missing."""
        names = [missing.name] if missing.name else sorted(wanted)
        homes: dict[tuple[str, bool], list[str]] = {}
        for name in names:
            if home := self._home(layout, name, missing.module, names):
                is_sure = not self._was_another(name, missing.module, home)
                homes.setdefault((self._public(home, name), is_sure), []).append(f"`{name}`")
        if homes:
            return "; ".join(
                f"{', '.join(found)} {'is' if len(found) == 1 else 'are'} now in `{home}`"
                if is_sure
                else f"`{home}` still has its own {', '.join(found)}, which may differ"
                for (home, is_sure), found in homes.items()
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

    def _was_another(self, name: str, old: str, home: str) -> bool:
        """Whether the earlier release had that one too, and not as the same thing."""
        earlier = self._earlier
        if not earlier or not earlier.name_exists(home, name):
            return False
        former = earlier.value_of(old, name)
        # A name that a module's hook serves is an alias, as a rule.
        is_alias = earlier.name_exists(old, name) and former == External(f"{old}.{name}")
        return not is_alias and former != earlier.value_of(home, name)

    def _public(self, home: str, name: str) -> str:
        """For a private module, the package above it that offers the same thing."""
        above = reversed(ancestors_of(home)) if "._" in home else ()
        value = self._view.value_of
        return next((p for p in above if value(p, name) == value(home, name)), home)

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
