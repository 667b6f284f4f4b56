"""Conditions that only ask whether a package is installed, which a lock can answer.

Libraries ask through helpers such as `is_vllm_available()`, which are too tangled to follow.
"""

import ast
import re

from engine_pins.formats.entry import normalise
from engine_pins.python.scopes import Scope
from engine_pins.python.source import last_name, statements
from engine_pins.python.values import Function, Truth, negated
from engine_pins.scan.code.uses import Condition, Context
from engine_pins.scan.view.modules import View

_ASKS_FOR = re.compile(r"_*(?:(?:is_)?(\w+)_(?:available|installed)|has_(\w+))", re.IGNORECASE)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def without_presence_tests(context: Context, view: View) -> Context:
    """Less the conditions that the lock is known to meet in this way."""
    guards = []
    for guard in context.guards:
        if not isinstance(guard, Condition) or _holds(guard.test, guard.scope, view) != guard.holds:
            guards.append(guard)
    return context._replace(guards=tuple(guards))


def _holds(test: ast.expr, scope: Scope, view: View) -> Truth:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return negated(_holds(test.operand, scope, view))
    if isinstance(test, ast.BoolOp):
        decisive = isinstance(test.op, ast.Or)
        parts = {_holds(part, scope, view) for part in test.values}
        if decisive in parts:
            return decisive
        return None if None in parts else not decisive
    if not _names_a_package(test, view):
        return None
    known = view.evaluator.truth(test, scope)
    if known is not None:
        return known
    return None if _may_test_more(test, scope, view) else True


def _names_a_package(test: ast.expr, view: View) -> bool:
    if isinstance(test, ast.Call):
        return not test.args and not test.keywords and _names_a_package(test.func, view)
    asked = _ASKS_FOR.fullmatch(last_name(test))
    if not asked:
        return False
    name = (asked[1] or asked[2]).lower()
    return bool(view.installed_version(normalise(name)) or view.installation.providers(name))


def _may_test_more(test: ast.expr, scope: Scope, view: View) -> bool:
    """Whether the answer may also depend on the package's version, or is out of sight."""
    if isinstance(test, ast.Call):
        helper = view.evaluator.value(test.func, scope)
        if not isinstance(helper, Function):
            return True
        body = statements([helper.scope.source.whole(helper.node)])
        results = [node.value for node in body if isinstance(node, ast.Return)]
        if len(results) != 1 or results[0] is None:
            return True
        return _involves_a_version(results[0], helper.scope)
    bindings = scope.bindings_of(last_name(test))
    if not bindings or any(binding.kind != "assign" for binding in bindings):
        return True
    return _involves_a_version(test, scope)


def _involves_a_version(result: ast.expr, scope: Scope) -> bool:
    """In the expression, or where its variables are set."""
    parts: list[ast.AST] = [result]
    for variable in ast.walk(result):
        if isinstance(variable, ast.Name):
            for binding in scope.bindings_of(variable.id):
                if binding.kind == "assign" and binding.node:
                    parts.append(binding.node)
                    parts += [getattr(at.statement, "test", result) for at in binding.branches]
    for node in (node for part in parts for node in ast.walk(part)):
        if isinstance(node, _ORDERINGS):
            return True
        if isinstance(node, ast.Call) and "version" in last_name(node.func).lower():
            return True
    return False
