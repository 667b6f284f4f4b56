"""Which new class a lost one has probably become. It is a guess, so it never makes a fix."""

from engine_pins.python.values import Class
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.search import definitions, modules_with

_MOST_MODULES = 5
"""A method that more modules define says nothing of which class it is in."""


def likely_successor(missing: Symbol, now: View, layout: Layout, before: View) -> Symbol | None:
    """The one new class that has most of its members, and few others."""
    old = before.value_of(*missing) if before.name_exists(*missing) else None
    if not isinstance(old, Class) or definitions(layout).get(old.node.name):
        return None
    members = members_of(before, old)
    modules = {old.scope.source.name}
    for name in members:
        defining = modules_with(layout, f"def {name}(")
        modules.update(defining if len(defining) <= _MOST_MODULES else ())
    likeness: dict[Symbol, float] = {}
    for scope in filter(None, map(now.scope, sorted(modules))):
        for name in scope.bindings:
            candidate = Symbol(scope.source.name, name)
            is_defined = scope.bindings[name][-1].kind == "define"
            cls = now.value_of(*candidate) if is_defined else None
            if isinstance(cls, Class) and before.name_exists(*candidate) is False:
                theirs = members_of(now, cls)
                likeness[candidate] = len(members & theirs) / max(len(members), len(theirs), 1)
    alike = [symbol for symbol, share in likeness.items() if share >= 1 / 2]
    if len(alike) == 1 and len(members) > 1:
        return alike[0]
    # In the module that it has left, a name that is a part of the old one is sign enough.
    stayed = [symbol for symbol in likeness if symbol.module == old.scope.source.name]
    shortened = [symbol for symbol in stayed if symbol.name in missing.name]
    return shortened[0] if len(shortened) == 1 else None


def members_of(view: View, cls: Class) -> set[str]:
    classes = view.evaluator.classes
    names = {*classes.scope(cls).bindings, *classes.stored_attributes(cls)}
    return {name for name in names if not name.endswith("__")}
