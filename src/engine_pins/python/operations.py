"""Operators and side-effect-free built-ins, applied to values that may be partly unknown."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.python.values import (
    CONTAINERS,
    UNKNOWN,
    Class,
    Either,
    Function,
    Instance,
    Items,
    Lacking,
    Module,
    Raised,
    Spec,
    Symbolic,
    Truth,
    Value,
    agreed,
    either,
    elements,
    is_concrete,
    negated,
)

_MAX_TEXT = 4_000
_MAX_ITEMS = 50_000
_ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TEXT_METHODS = frozenset(
    {"startswith", "endswith", "split", "rsplit", "partition", "rpartition", "strip", "lstrip"}
    | {"rstrip", "lower", "upper", "removeprefix", "removesuffix", "replace", "join", "isdigit"}
)
_VERSION_FIELDS = frozenset({"major", "minor", "micro", "release", "base_version", "public"})
_PURE: dict[tuple[str, str], Callable[..., Value]] = {
    ("builtins", "int"): int,
    ("builtins", "str"): str,
    ("builtins", "bool"): bool,
    ("builtins", "len"): len,
    ("builtins", "any"): any,
    ("builtins", "all"): all,
    ("builtins", "sorted"): sorted,
    ("packaging", "Version"): Version,
    ("packaging", "parse"): Version,
    ("packaging", "SpecifierSet"): SpecifierSet,
    ("pkg_resources", "parse_version"): Version,
    ("distutils", "LooseVersion"): Version,
}
_COLLECTING = {"list": list, "tuple": tuple, "set": set, "frozenset": set, "sorted": list}


def compare(operation: ast.cmpop, left: Value, right: Value) -> Truth:
    if isinstance(left, Either):
        return agreed(compare(operation, option, right) for option in left.options)
    if isinstance(operation, ast.In | ast.NotIn):
        held = contains(right, left)
        return held if isinstance(operation, ast.In) else negated(held)
    if isinstance(operation, ast.Is | ast.IsNot):
        described = Module | Spec | Function | Class
        if any(isinstance(v, Symbolic) and not isinstance(v, described) for v in (left, right)):
            return None
        return bool(left == right) == isinstance(operation, ast.Is)
    if not is_concrete((left, right)):
        return None
    result = _attempt(_ORDERINGS[type(operation)], left, right)
    return None if result is UNKNOWN else bool(result)


def contains(container: Value, item: Value) -> Truth:
    if isinstance(container, Either):
        return agreed(contains(option, item) for option in container.options)
    if isinstance(container, Lacking):
        return False if item == container.name else None
    if isinstance(container, Symbolic) or not is_concrete(item):
        return None
    held = _attempt(operator.contains, container, item)
    return True if held is True else False if held is False and is_concrete(container) else None


def combine(operation: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(operation, ast.Add | ast.BitOr):
        if isinstance(left, dict):
            return {**left, **(right if isinstance(right, dict) else {UNKNOWN: UNKNOWN})}
        if isinstance(left, CONTAINERS) or isinstance(right, CONTAINERS):
            kind = type(left if isinstance(left, CONTAINERS) else right)
            return _attempt(kind, [*elements(left), *elements(right)])
    if not is_concrete((left, right)):
        return UNKNOWN
    if isinstance(operation, ast.Add | ast.Sub):
        function = operator.add if isinstance(operation, ast.Add) else operator.sub
        return _attempt(function, left, right)
    return UNKNOWN


def subscript(container: Value, key: Value) -> Value:
    if isinstance(container, Either):
        return either(subscript(option, key) for option in container.options if option is not None)
    if isinstance(container, Items):
        return container if isinstance(key, slice) else container.element
    if isinstance(container, dict | Lacking):
        held = contains(container, key)
        if held is False:
            raise Raised
        return container[key] if held and isinstance(container, dict) else UNKNOWN
    if isinstance(container, Symbolic) or isinstance(key, Symbolic):
        return UNKNOWN
    return _attempt(operator.getitem, container, key)


def field_of(value: Value, name: str) -> Value:
    """An attribute of a value that is no module, class or instance."""
    if isinstance(value, Version) and name in _VERSION_FIELDS:
        return getattr(value, name)
    if isinstance(value, tuple) and name in ("major", "minor") and len(value) > 1:
        return value[name == "minor"]
    return value if isinstance(value, Lacking) else UNKNOWN


def call_method(receiver: Value, name: str, arguments: Sequence[Value]) -> Value:
    if isinstance(receiver, dict | Lacking) and name == "get" and arguments:
        try:
            return subscript(receiver, arguments[0])
        except Raised:
            return arguments[1] if len(arguments) > 1 else None
    if isinstance(receiver, Lacking):
        return receiver if name in ("keys", "values", "items") else UNKNOWN
    if isinstance(receiver, dict) and name in ("keys", "values", "items"):
        return list(getattr(receiver, name)())
    if isinstance(receiver, CONTAINERS) and name == "copy":
        return receiver
    if isinstance(receiver, str) and name in _TEXT_METHODS and is_concrete(tuple(arguments)):
        return _attempt(getattr(receiver, name), *arguments)
    return UNKNOWN


def call_pure(callee: tuple[str, str], arguments: Sequence[Value]) -> Value | None:
    """None unless the callee, given by its identity, is one that is safe to apply here."""
    package, name = callee
    if package == "builtins" and name in _COLLECTING:
        return _attempt(_COLLECTING[name], elements(arguments[0]) if arguments else ())
    if callee not in _PURE:
        return None
    return _attempt(_PURE[callee], *arguments) if is_concrete(tuple(arguments)) else UNKNOWN


def unpacked(value: Value, position: int) -> Value:
    if isinstance(value, Either):
        return either(unpacked(option, position) for option in value.options)
    if isinstance(value, list | tuple) and position < len(value):
        return value[position]
    return value if isinstance(value, Lacking) else UNKNOWN


def is_described(value: Value) -> bool:
    """Whether a value is one that the source defines, as opposed to data or a guess."""
    return isinstance(value, Module | Spec | Function | Class | Instance)


def bounded(value: Value) -> Value:
    """Source that doubles a value again and again must not exhaust the memory."""
    limit = _MAX_TEXT if isinstance(value, str | bytes) else _MAX_ITEMS
    too_big = isinstance(value, (str, bytes, *CONTAINERS)) and len(value) > limit
    return UNKNOWN if too_big else value


def _attempt(function: Callable[..., Value], *arguments: Value) -> Value:
    try:
        return bounded(function(*arguments))
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return UNKNOWN
