"""What an expression in the user's code stands for, also through `self`."""

import ast
from functools import lru_cache

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, inner_scope
from engine_pins.python.source import FunctionNode, dotted_name, statements
from engine_pins.python.values import UNKNOWN, Class, Value, options


def sole_value(evaluator: Evaluator, node: ast.expr, scope: Scope) -> Value:
    """What it holds when it isn't None."""
    return _sole(evaluator.value(node, scope))


def assignments(dotted: str, scope: Scope) -> list[tuple[ast.stmt, Scope]]:
    """Where the class around this scope sets a `self.name`."""
    owner = _class_of_self(scope) if dotted.startswith("self.") else None
    return _stored(owner).get(dotted, []) if owner else []


def _sole(value: Value) -> Value:
    candidates = [option for option in options(value) if option is not None]
    return candidates[0] if len(candidates) == 1 else UNKNOWN


def _class_of_self(scope: Scope) -> Class | None:
    method = next((outer for outer in scope.outward() if "self" in outer.bindings), None)
    body = method.parent if method else None
    if body and body.parent and isinstance(body.node, ast.ClassDef):
        return Class(body.node, body.parent)
    return None


@lru_cache(maxsize=8)
def _stored(cls: Class) -> dict[str, list[tuple[ast.stmt, Scope]]]:
    stored: dict[str, list[tuple[ast.stmt, Scope]]] = {}
    body = inner_scope(cls.node, cls.scope)
    for method in (node for node in cls.node.body if isinstance(node, FunctionNode)):
        scope = inner_scope(method, body)
        for node in statements(method.body):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    stored.setdefault(dotted_name(target), []).append((node, scope))
    return stored
