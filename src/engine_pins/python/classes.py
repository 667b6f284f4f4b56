"""A class's ancestors and members."""

import ast
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from engine_pins.python.scopes import Scope, inner_scope
from engine_pins.python.source import FunctionNode, last_name, statements
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Items,
    Super,
    Value,
    either,
    identity,
    options,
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
    """Looks up ancestors and attributes as Python would."""

    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._scopes: dict[Class, Scope] = {}
        self._lineages: dict[Class, list[Value]] = {}
        self._members: dict[tuple[Value, str], Value] = {}
        self._method_scopes: dict[FunctionNode, Scope] = {}
        self.hosts: dict[ast.AST, Class] = {}
        """For a mixin, or a function that is patched in, the class that `self` is taken to have."""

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

    def member(self, owner: Class | Instance | Super, name: str) -> Value:
        """The attribute, where it is a function, a class or an object of a known class."""
        if (owner, name) not in self._members:
            self._members[owner, name] = UNKNOWN  # What `self.a = self.a.next` sees.
            self._members[owner, name] = self._member(owner, name)
        return self._members[owner, name]

    def receiver(self, parameter: str, scope: Scope) -> Class | None:
        """The class of the object that a parameter holds, if it is a method's `self`."""
        method = scope.node
        if not isinstance(method, FunctionNode) or not scope.parent:
            return None
        positional = [*method.args.posonlyargs, *method.args.args]
        if not positional or positional[0].arg != parameter:
            return None
        if method in self.hosts:
            return self.hosts[method]
        owner = class_of(scope.parent)
        if owner and parameter == "self":
            return self.hosts.get(owner.node, owner)
        return None

    def super_of(self, named: Value, scope: Scope) -> Value:
        """`super(named, self)`, or with None a bare `super()`, as it is written in this scope."""
        owner = class_of(scope.parent) if scope.parent else None
        after = named or owner
        if not owner or not isinstance(after, Class):
            return UNKNOWN
        lineage = self.lineage(self.hosts.get(owner.node, owner))
        for position, ancestor in enumerate(lineage):
            if isinstance(ancestor, Class) and ancestor.node is after.node:
                return Super(tuple(lineage[position + 1 :]))
        return UNKNOWN

    def stores(self, cls: Class, name: str) -> list[tuple[ast.stmt, Scope]]:
        """The statements by which its own methods assign `self.name`."""
        if not cls.scope.source.mentions(f"self.{name}"):
            return []
        found = []
        for statement, method in _stores(cls).get(name, ()):
            if method not in self._method_scopes:
                self._method_scopes[method] = inner_scope(method, self.scope(cls))
            found.append((statement, self._method_scopes[method]))
        return found

    def stored_attributes(self, cls: Class) -> set[str]:
        """Those that its own methods assign: `self.name = ...`."""
        return set(_stores(cls))

    def _member(self, owner: Class | Instance | Super, name: str) -> Value:
        names = self._evaluator.names
        if isinstance(owner, Super):
            lineage = list(owner.lineage)
        else:
            lineage = self.lineage(owner.of if isinstance(owner, Instance) else owner)
        for ancestor in lineage:
            if not is_readable(ancestor):
                return UNKNOWN
            for field in annotated_fields(ancestor):
                if field_name(field) == name:
                    return names.annotated(field.annotation, ancestor.scope)
            scope = self.scope(ancestor)
            value = UNKNOWN
            if name in scope.bindings:
                value = names.value(name, scope.bindings[name], scope)
            if isinstance(value, Function) and is_property(value.node):
                returns = None if isinstance(owner, Class) else value.node.returns
                return names.annotated(returns, ancestor.scope)
            if isinstance(owner, Instance) and (stores := self.stores(ancestor, name)):
                # One annotation speaks for all the assignments, as it does to a type checker.
                declared = [store for store in stores if isinstance(store[0], ast.AnnAssign)]
                stored = either(self._stored_value(*store) for store in declared or stores)
                return UNKNOWN if stored is None or isinstance(value, Function) else stored
            if isinstance(value, Function):
                return _as_taken_from(owner, value)
            if name in scope.bindings:
                return value if isinstance(value, Class) else UNKNOWN
        return UNKNOWN

    def _stored_value(self, statement: ast.stmt, scope: Scope) -> Value:
        """Anyone may change an object's data, so a constant says nothing of what it holds later."""
        value = UNKNOWN
        match statement:
            case ast.AnnAssign():
                value = self._evaluator.names.annotated(statement.annotation, scope)
            case ast.Assign(targets=[ast.Attribute()]):
                value = self._evaluator.value(statement.value, scope)
        lasting = Instance | Class | Function | Items | None
        return value if all(isinstance(each, lasting) for each in options(value)) else UNKNOWN


def class_of(body: Scope) -> Class | None:
    """The class whose body this scope is."""
    if isinstance(body.node, ast.ClassDef) and body.parent:
        return Class(body.node, body.parent)
    return None


def has_decorator(function: FunctionNode, *names: str) -> bool:
    return any(last_name(decorator) in names for decorator in function.decorator_list)


def _as_taken_from(owner: Class | Instance | Super, method: Function) -> Function:
    if has_decorator(method.node, "staticmethod") or method.node.name == "__new__":
        return method
    if isinstance(owner, Class) and not has_decorator(method.node, "classmethod"):
        return method
    return replace(method, is_bound=True)


@lru_cache(maxsize=128)
def _stores(cls: Class) -> dict[str, list[tuple[ast.stmt, FunctionNode]]]:
    """For each attribute of `self`, the statements that set it, each with its method."""
    stores: dict[str, list[tuple[ast.stmt, FunctionNode]]] = {}
    for method in _methods(cls.scope.source.whole(cls.node).body):
        for statement in statements(method.body):
            if not isinstance(statement, ast.stmt):
                continue
            for target in _targets(statement):
                if isinstance(target, ast.Attribute) and last_name(target.value) == "self":
                    stores.setdefault(target.attr, []).append((statement, method))
    return stores


def _methods(block: list[ast.stmt]) -> Iterator[FunctionNode]:
    for node in block:
        if isinstance(node, FunctionNode):
            yield node
        elif isinstance(node, ast.If):
            yield from _methods([*node.body, *node.orelse])


def _targets(node: ast.AST | None) -> Iterator[ast.AST]:
    """What a statement assigns to, with tuples taken apart."""
    parts: Sequence[ast.AST | None] = ()
    match node:
        case ast.Attribute():
            yield node
        case ast.Assign():
            parts = node.targets
        case ast.AnnAssign() | ast.For() | ast.AsyncFor():
            parts = [node.target]
        case ast.With() | ast.AsyncWith():
            parts = [item.optional_vars for item in node.items]
        case ast.Tuple() | ast.List():
            parts = node.elts
    for part in parts:
        yield from _targets(part)


def is_readable(ancestor: Value) -> bool:
    return isinstance(ancestor, Class) and identity(ancestor) not in FIELD_BASES


def is_property(method: FunctionNode) -> bool:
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
