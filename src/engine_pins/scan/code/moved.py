"""Where a missing name or module has gone, within the same release."""

import ast
from collections.abc import Collection
from difflib import SequenceMatcher
from typing import NamedTuple

from engine_pins.findings import did_you_mean
from engine_pins.python.source import FunctionNode
from engine_pins.python.values import Class, External, Function, Value
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.renamed import likely_successor, members_of
from engine_pins.scan.view.answers import NO
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.readings import ancestors_of
from engine_pins.scan.view.search import definitions


class Home(NamedTuple):
    """A module that defines a name which another has lost."""

    module: str
    is_new: bool
    """False where the other release had this one too, as a different thing."""
    is_only: bool
    """No other module is as likely."""
    is_certain: bool
    """It is the only one, and the same kind of thing. Only then may an import be rewritten."""


class Moves:
    """Finds names in `view`. `other` has the release in which they were where the code looks."""

    def __init__(self, view: View, other: View | None) -> None:
        self._view = view
        self._other = other
        self._homes: dict[Symbol, list[Home]] = {}
        self._successors: dict[Symbol, Symbol | None] = {}

    def home(self, missing: Symbol, company: Collection[str] = ()) -> Home | None:
        """The likeliest: the one with most of the names that are imported beside it."""
        if missing not in self._homes:
            self._homes[missing] = self._find_homes(missing)

        def likelihood(home: Home) -> tuple[bool, int, float]:
            together = sum(self._view.name_exists(home.module, name) is True for name in company)
            return home.is_new, together, _likeness(missing.module, home.module)

        return max(self._homes[missing], key=likelihood, default=None)

    def module_home(self, missing: str) -> str | None:
        """The one new module of the same name that defines most of what the lost one did."""
        layout, other = _layout_in(self._view, Symbol(missing)), self._other
        if not layout or not other or self._view.can_import(missing) is not NO:
            return None
        had = _offered_by(other, missing)
        homes = []
        for module in _namesakes(layout, missing):
            if other.installation.find(module) or not self._view.can_import(module).holds:
                continue
            if len(had & _offered_by(self._view, module)) > len(had) / 2:
                homes.append(module)
        return homes[0] if len(homes) == 1 else None

    def successor(self, missing: Symbol) -> Symbol | None:
        """For a class that no module has any more, what it may have been renamed to."""
        if missing not in self._successors:
            layout, other = _layout_in(self._view, missing), self._other
            self._successors[missing] = None
            if layout and other:
                self._successors[missing] = likely_successor(missing, self._view, layout, other)
        return self._successors[missing]

    def hint(self, missing: Symbol, wanted: Collection[str] = ()) -> str | None:
        """`wanted` are the names that the user takes from it, where a whole module is missing."""
        names = [missing.name] if missing.name else sorted(wanted)
        by_home: dict[tuple[str, bool], list[str]] = {}
        for name in names:
            if home := self.home(Symbol(missing.module, name), names):
                by_home.setdefault((home.module, home.is_new), []).append(f"`{name}`")
        sentences = []
        for (module, is_new), found in by_home.items():
            listed = ", ".join(found)
            if is_new:
                sentences.append(f"{listed} {'is' if len(found) == 1 else 'are'} now in `{module}`")
            else:
                sentences.append(f"`{module}` still has its own {listed}, which may differ")
        for name in names:
            if successor := self.successor(Symbol(missing.module, name)):
                sentences.append(f"`{name}` may have become `{successor}`")
        if sentences:
            return "; ".join(sentences)
        if moved := self.module_home(str(missing)):
            return f"it is now `{moved}`"
        if namesake := self._namesake(missing):
            return f"it may have moved to `{namesake}`"
        scope = self._view.scope(missing.module)
        return did_you_mean(missing.name, scope.bindings) if scope and missing.name else None

    def _find_homes(self, missing: Symbol) -> list[Home]:
        layout, name = _layout_in(self._view, missing), missing.name
        defining = definitions(layout).get(name, ()) if layout else ()
        modules = [module for module in defining if self._view.can_import(module, name).holds]
        new = [module for module in modules if not self._was_another(missing, module)]
        if len(new) > 1:
            new = [module for module in new if not self._comes_from_another(missing, module)] or new
        homes = []
        for module in modules:
            is_only = new == [module]
            is_certain = is_only and self._is_same_kind(missing, module)
            homes.append(Home(self._public(module, name), module in new, is_only, is_certain))
        return homes

    def _was_another(self, missing: Symbol, home: str) -> bool:
        other, name = self._other, missing.name
        if not other or not other.name_exists(home, name) or not other.name_exists(*missing):
            return False
        former = other.value_of(*missing)
        # A name that a module's hook serves is an alias, as a rule.
        return former not in (External(str(missing)), other.value_of(home, name))

    def _comes_from_another(self, missing: Symbol, home: str) -> bool:
        """Whether this is a namesake that has moved too: its module is more like another's."""
        other = self._other
        old = _layout_in(other, missing) if other else None
        if not other or not old or not other.name_exists(*missing):
            return False
        beside = _defined_in(self._view, home)
        shared = {}
        for module in definitions(old).get(missing.name, ()):
            shared[module] = len(beside & _defined_in(other, module))
        return missing.module in shared and shared[missing.module] < max(shared.values())

    def _is_same_kind(self, missing: Symbol, home: str) -> bool:
        """With nothing to compare with, a variable may be any module's `logger`."""
        found = self._view.value_of(home, missing.name)
        if not self._other:
            return isinstance(found, Class | Function)
        if not self._other.name_exists(*missing):
            return False
        former = self._other.value_of(*missing)
        if isinstance(former, Class | Function):
            had, has = _parts(self._other, former), _parts(self._view, found)
            # A namesake with none of its members or parameters is some other thing.
            return type(found) is type(former) and (not had or not had.isdisjoint(has))
        is_alias = former == External(str(missing)) and not _assigns(self._other, missing)
        return is_alias or not isinstance(found, Class | Function)

    def _public(self, home: str, name: str) -> str:
        """For a private module, the package above it that offers the same thing."""
        if "._" in home:
            for package in reversed(ancestors_of(home)):
                if self._view.value_of(package, name) == self._view.value_of(home, name):
                    return package
        return home

    def _namesake(self, missing: Symbol) -> str | None:
        layout, old = _layout_in(self._view, missing), str(missing)
        namesakes = _namesakes(layout, old) if layout else []
        return max(namesakes, key=lambda module: _likeness(old, module), default=None)


def _layout_in(view: View, symbol: Symbol) -> Layout | None:
    owner = view.installation.owner(str(symbol))
    return view.installation.require(owner) if owner else None


def _namesakes(layout: Layout, module: str) -> list[str]:
    last = "." + module.rpartition(".")[2]
    return [each for each in layout.modules if each.endswith(last)]


def _offered_by(view: View, module: str) -> set[str]:
    """Its functions and classes. One that has none is there for its variables or its imports."""
    scope = view.scope(module)
    return _defined_in(view, module) or set(scope.bindings if scope else ())


def _defined_in(view: View, module: str) -> set[str]:
    scope = view.scope(module)
    body = scope.source.tree.body if scope else []
    return {node.name for node in body if isinstance(node, FunctionNode | ast.ClassDef)}


def _parts(view: View, value: Value) -> set[str]:
    """A class's members, or a function's parameters."""
    if isinstance(value, Class):
        return members_of(view, value)
    if isinstance(value, Function):
        return {node.arg for node in ast.walk(value.node.args) if isinstance(node, ast.arg)}
    return set()


def _assigns(view: View, symbol: Symbol) -> bool:
    scope = view.scope(symbol.module)
    bindings = scope.bindings.get(symbol.name, ()) if scope else ()
    return any(isinstance(binding.node, ast.expr | ast.AnnAssign) for binding in bindings)


def _likeness(old: str, new: str) -> float:
    return SequenceMatcher(None, old, new).ratio()
