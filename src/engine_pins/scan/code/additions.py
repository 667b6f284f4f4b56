"""What a file adds to other modules, so that a name which a release lacks may still be there."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine_pins.python.source import Source, dotted_name, last_name, strings_in
from engine_pins.python.values import Value, options
from engine_pins.scan.code.breaks import patched_names, spelled
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.uses import Context, Expression, Import


class Additions(NamedTuple):
    """Its stubs, aliases and patches."""

    names: set[str]
    """The last name of each attribute that it sets on something imported."""
    symbols: set[str]
    """The same with their modules, where its imports spell those."""
    modules: set[str]
    """The entries that it makes in `sys.modules`."""


def find_additions(
    source: Source, uses: Sequence[Import | Expression], guards: Guards
) -> Additions:
    additions = Additions(patched_names(source, uses), set(), set())
    writes_modules = source.mentions("sys.modules")
    for use in uses:
        if not isinstance(use, Expression):
            continue
        node, context = use
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            additions.symbols.update(spelled(node, context.scope))
        elif writes_modules and (keys := list(_module_keys(node))):
            for key in keys if guards.fails(context, frozenset()) is not False else ():
                additions.modules.update(_names(key, context, guards))
    return additions


def _module_keys(node: ast.AST) -> Iterator[ast.expr]:
    """The keys, or the tables of them, that an expression writes to `sys.modules`."""
    match node:
        case ast.Subscript(ctx=ast.Store()) if _is_sys_modules(node.value):
            yield node.slice
        case ast.Call(func=ast.Attribute(attr="setdefault" | "update") as method, args=[key, *_]):
            if _is_sys_modules(method.value):
                yield key
        case ast.Call(args=[table, key, *_]) if last_name(node.func) in ("setitem", "dict"):
            if _is_sys_modules(table):
                yield key


def _is_sys_modules(node: ast.expr) -> bool:
    return "sys.modules" in (dotted_name(node), getattr(node, "value", None))


def _names(key: ast.expr, context: Context, guards: Guards) -> set[str]:
    """A key that isn't fixed, as in a helper that makes stubs, may be any name in the file."""
    names: list[Value] = []
    for value in options(guards.evaluator.value(key, context.scope)):
        names += value if isinstance(value, dict) else [value]
    if all(isinstance(name, str) for name in names):
        return set(names)
    source = context.scope.source
    # A loader of plugins writes to `sys.modules` too.
    return strings_in(source.tree) if makes_stand_ins(source) else set()


def makes_stand_ins(source: Source) -> bool:
    return source.mentions("ModuleType") or source.mentions("Mock")
