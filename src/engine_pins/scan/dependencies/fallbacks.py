"""Handlers that are no help, since they fall back on a package that the lock doesn't hold.

Ray Serve imports from one engine, then from the other, and then gives up.
"""

import ast
import sys

from engine_pins.python.source import fails, last_name
from engine_pins.scan.code.uses import Context, Import, imports_of
from engine_pins.scan.view.modules import View


def without_dead_ends(use: Import, view: View) -> Import:
    """Unhandled, if it stands in a `try` at the top of its module whose handlers all fail."""
    for statement in use.context.scope.source.tree.body if use.context.caught else ():
        if not isinstance(statement, ast.Try):
            continue
        is_inside = any(use.node in getattr(part, "names", ()) for part in statement.body)
        if is_inside and _handlers_fail(statement, use.context, view):
            return use._replace(context=use.context._replace(caught=frozenset()))
    return use


def _handlers_fail(statement: ast.Try, context: Context, view: View) -> bool:
    return all(_is_dead_end(handler.body, context, view) for handler in statement.handlers)


def _is_dead_end(block: list[ast.stmt], context: Context, view: View) -> bool:
    first = block[0]
    if isinstance(first, ast.Try):
        return _needs_absent(first.body[0], context, view) and _handlers_fail(first, context, view)
    return fails(block) or _calls_a_raiser(block[-1]) or _needs_absent(first, context, view)


def _calls_a_raiser(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(func=function)):
            name = last_name(function).lstrip("_")
            return name.startswith("raise_") and not name.startswith(("raise_if", "raise_or"))
    return False


def _needs_absent(statement: ast.stmt, context: Context, view: View) -> bool:
    for use in imports_of(statement, context):
        top_level = use.module.partition(".")[0]
        is_there = view.installation.providers(top_level) or view.installed_version(top_level)
        if not is_there and top_level not in sys.stdlib_module_names:
            return True
    return False
