"""What an expression can be known to be. Constants and containers stand for themselves."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine_pins.python.scopes import Scope

Value = Any
Truth = bool | None
"""None where the source doesn't say."""

CONTAINERS = (list, tuple, set, frozenset, dict)


class Symbolic:
    """A value that is described, not held."""


class _Unknown(Symbolic):
    """The type of UNKNOWN."""

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN = _Unknown()
"""Among a container's elements or keys, it stands for any number of others."""


@dataclass(frozen=True)
class Module(Symbolic):
    """A module that can be read, by its dotted name."""

    name: str


@dataclass(frozen=True)
class External(Symbolic):
    """Something known only by its dotted name: built in, compiled, or in a package not read."""

    dotted: str


@dataclass(frozen=True)
class Function(Symbolic):
    """A function or a method, as it is written."""

    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: "Scope"
    """The one that it is defined in."""
    is_bound: bool = False
    """It was taken from an object or a class that fills its first parameter."""

    @property
    def text(self) -> str:
        """Its whole definition, without comments and with uniform spacing."""
        return _unparsed(self.scope.source.whole(self.node))


@dataclass(frozen=True)
class Class(Symbolic):
    """A class as it is written, and the scope that defines it."""

    node: ast.ClassDef
    scope: "Scope"


@dataclass(frozen=True)
class Instance(Symbolic):
    """An object of which only the class is known."""

    of: Class


@dataclass(frozen=True)
class Super(Symbolic):
    """What `super()` gives: the object's ancestors that come after the calling class."""

    lineage: tuple[Value, ...]


@dataclass(frozen=True)
class Spec(Symbolic):
    """What `find_spec` gives for a module that exists. It is not the module."""

    module: str


@dataclass(frozen=True)
class Items(Symbolic):
    """A sequence of which only the type of the elements is known."""

    element: Value


@dataclass(frozen=True, eq=False)
class Either(Symbolic):
    """One of several values, as after a branch that the source does not decide."""

    options: tuple[Value, ...]


@dataclass(frozen=True)
class Lacking(Symbolic):
    """An object all of whose tables are known not to hold one name."""

    name: str


class Raised(Exception):
    """The code being followed is sure to raise here."""


_unparsed = lru_cache(maxsize=256)(ast.unparse)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Either) else (value,)


def either(values: Iterable[Value]) -> Value:
    distinct: list[Value] = []
    for option in (option for value in values for option in options(value)):
        if option not in distinct:
            distinct.append(option)
    if len(distinct) == 1:
        return distinct[0]
    return Either(tuple(distinct)) if distinct else UNKNOWN


def is_concrete(value: Value) -> bool:
    if isinstance(value, CONTAINERS):
        return all(map(is_concrete, value))
    return not isinstance(value, Symbolic)


def elements(value: Value) -> list[Value]:
    """All that iterating can give."""
    if isinstance(value, Either):
        return [element for option in value.options for element in elements(option)]
    if isinstance(value, Items):
        return [value.element]
    if isinstance(value, Lacking):
        return [value]
    return list(value) if isinstance(value, CONTAINERS) else [UNKNOWN]


def truth(value: Value) -> Truth:
    if isinstance(value, Either):
        return agreed(map(truth, value.options))
    if isinstance(value, Symbolic):
        return True if isinstance(value, Module | Spec | Function | Class) else None
    if isinstance(value, CONTAINERS) and value and all(item is UNKNOWN for item in value):
        return None
    return bool(value)


def agreed(truths: Iterable[Truth]) -> Truth:
    distinct = set(truths)
    return distinct.pop() if len(distinct) == 1 else None


def negated(value: Truth) -> Truth:
    return None if value is None else not value


def identity(value: Value) -> tuple[str, str]:
    """The top-level package and the last name: the same wherever the package keeps the thing."""
    if isinstance(value, Function | Class):
        module = value.scope.source.name
        # A vendored copy of `packaging` compares versions as the original does.
        is_copy = module.endswith((".packaging.version", "._packaging.version"))
        return "packaging" if is_copy else module.partition(".")[0], value.node.name
    if isinstance(value, External):
        return value.dotted.partition(".")[0], value.dotted.rpartition(".")[2]
    if isinstance(value, Either):
        # As after `try: from new import x`, `except ImportError: from backport import x`.
        first, *others = map(identity, value.options)
        return first if all(name == first[1] for _, name in others) else ("", "")
    return "", ""
