"""A class's ancestors and members."""

import ast
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine_pins.python.scopes import Scope, inner_scope
from engine_pins.python.source import FunctionNode, last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Value,
    identity,
)

if TYPE_CHECKING:
    from engine_pins.python.evaluate import Evaluator

MODEL_BASES = frozenset({("pydantic", "BaseModel"), ("pydantic_settings", "BaseSettings")})
RECORD_BASES = frozenset({("msgspec", "Struct"), ("typing", "NamedTuple")})
DICT_BASES = frozenset({("typing", "TypedDict"), ("typing_extensions", "TypedDict")})
FIELD_BASES = MODEL_BASES | RECORD_BASES | DICT_BASES
"""Bases that make a constructor of the annotations. What they hold themselves isn't read."""
HARMLESS_PACKAGES = frozenset({*sys.stdlib_module_names, "typing_extensions"})
"""Their decorators add no keywords, and no attributes of a library's own."""

_EMPTY_BASES = ("object", "Generic", "Protocol", "ABC")


class Classes:
    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._scopes: dict[Class, Scope] = {}
        self._lineages: dict[Class, list[Value]] = {}

    def scope(self, cls: Class) -> Scope:
        if cls not in self._scopes:
            self._scopes[cls] = inner_scope(cls.node, cls.scope)
        return self._scopes[cls]

    def lineage(self, cls: Class) -> list[Value]:
        """The class and its ancestors in look-up order. One that isn't a Class couldn't be read."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls, UNKNOWN]
            found: list[Value] = [cls]
            for node in cls.node.bases:
                bare = node.value if isinstance(node, ast.Subscript) else node
                if last_name(bare) in _EMPTY_BASES:
                    continue
                base = self._evaluator.value(bare, cls.scope)
                found += self.lineage(base) if is_readable(base) else [base]
            # A shared ancestor comes after all who inherit from it.
            self._lineages[cls] = [c for at, c in enumerate(found) if c not in found[at + 1 :]]
        return self._lineages[cls]

    def member(self, owner: Class | Instance, name: str) -> Value:
        cls = owner.of if isinstance(owner, Instance) else owner
        for ancestor in self.lineage(cls):
            if not is_readable(ancestor):
                return UNKNOWN
            scope = self.scope(ancestor)
            declared = next((f for f in annotated_fields(ancestor) if field_name(f) == name), None)
            if declared:
                return self._evaluator.names.annotated(declared.annotation, ancestor.scope)
            if name in scope.bindings:
                value = self._evaluator.names.value(name, scope.bindings[name], scope)
                if isinstance(value, Function) and _is_property(value.node):
                    returns = value.node.returns if isinstance(owner, Instance) else None
                    return self._evaluator.names.annotated(returns, ancestor.scope)
                return value if isinstance(value, Function | Class) else UNKNOWN
        return UNKNOWN

    def stored_attributes(self, cls: Class) -> set[str]:
        """Those that its own methods assign: `self.name = ...`."""
        return {
            node.attr
            for node in ast.walk(cls.scope.source.whole(cls.node))
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if last_name(node.value) == "self"
        }


def is_readable(ancestor: Value) -> bool:
    return isinstance(ancestor, Class) and identity(ancestor) not in FIELD_BASES


def _is_property(method: FunctionNode) -> bool:
    names = (last_name(decorator).lower() for decorator in method.decorator_list)
    return any(name.endswith("property") or name in ("setter", "deleter") for name in names)


def annotated_fields(cls: Class) -> Iterator[ast.AnnAssign]:
    pending: list[ast.stmt] = list(cls.node.body)
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.If):
            pending += [*node.body, *node.orelse]
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node


def is_parameter(field: ast.AnnAssign) -> bool:
    """Whether a dataclass's constructor takes it."""
    is_shared = "ClassVar" in ast.unparse(field.annotation)
    return not is_shared and not turns_init_off(field.value)


def turns_init_off(call: ast.expr | None) -> bool:
    words = call.keywords if isinstance(call, ast.Call) else []
    return any(word.arg == "init" and getattr(word.value, "value", 1) is False for word in words)


def field_name(field: ast.AnnAssign) -> str:
    return last_name(field.target)
