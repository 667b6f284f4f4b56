"""Which fields and methods a class has."""

import ast
import re

from engine_pins.python.classes import (
    FIELD_BASES,
    HARMLESS_PACKAGES,
    annotated_fields,
    field_name,
    has_decorator,
    is_readable,
)
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.source import FunctionNode, last_name
from engine_pins.python.values import Class, Function, Instance, Super, Truth, Value, identity
from engine_pins.scan.view.decorators import spelt_in

Owner = Class | Instance | Super
"""What has members."""

_HOOKS = frozenset({"__getattr__", "__getattribute__"})
_STORES = re.compile(r"\.(?!__)\w+ = ")


class Members:
    """Answers for a class with all its ancestors."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._classes = evaluator.classes

    def lineage(self, owner: Owner) -> list[Value]:
        if isinstance(owner, Super):
            return list(owner.lineage)
        return self._classes.lineage(owner.of if isinstance(owner, Instance) else owner)

    def readable(self, owner: Owner) -> list[Class]:
        return list(filter(is_readable, self.lineage(owner)))

    def definer(self, owner: Owner, name: str) -> Class | None:
        """The first ancestor that declares the name, or whose methods store it."""
        ancestors = self.readable(owner)
        for ancestor in ancestors:
            if name in self._classes.scope(ancestor).bindings:
                return ancestor
        return next((each for each in ancestors if self.is_field(each, name)), None)

    def is_field(self, cls: Class, name: str) -> bool:
        """Whether this very class declares or stores it as data."""
        is_declared = name in map(field_name, annotated_fields(cls))
        return is_declared or bool(self._classes.stores(cls, name))

    def fields(self, owner: Owner) -> set[str]:
        """The data attributes that it declares or inherits."""
        names: set[str] = set()
        for ancestor in self.readable(owner):
            names.update(map(field_name, annotated_fields(ancestor)))
            names |= self._classes.stored_attributes(ancestor)
        return names

    def attributes(self, owner: Owner) -> set[str]:
        """Its fields, methods, properties and constants."""
        bodies = (self._classes.scope(ancestor).bindings for ancestor in self.readable(owner))
        return self.fields(owner).union(*bodies)

    def has(self, owner: Owner, name: str) -> Truth:
        if self.definer(owner, name):
            return True
        is_closed = all(map(is_readable, self.lineage(owner))) and not self.openings(owner)
        return False if is_closed and not self.may_be_given(owner, name) else None

    def openings(self, owner: Owner) -> set[str]:
        """The hooks, and the ancestors that can't be read, by which it may have any attribute."""
        found: set[str] = set()
        for ancestor in self.lineage(owner):
            who = identity(ancestor)
            if not is_readable(ancestor):
                if who not in FIELD_BASES and who[0] != "enum":
                    found.add(who[1])
            elif not isinstance(owner, Super):
                found |= _HOOKS & self._classes.scope(ancestor).bindings.keys()
        return found

    def may_be_given(self, owner: Owner, name: str) -> bool:
        """Whether something may set this very name from outside the body, or by a string."""
        if name.endswith("__"):
            return True
        for cls in self.readable(owner):
            source = cls.scope.source
            if source.assigns(f"{cls.node.name}.{name}") or source.assigns(f"cls.{name}"):
                return True
            if source.mentions(name) and name in spelt_in(source.whole(cls.node)):
                return True
        return False

    def may_gain_members(self, owner: Owner) -> bool:
        """Whether a loop, a decorator or a metaclass may set attributes that the body lacks."""
        for ancestor in self.readable(owner):
            node, source = ancestor.node, ancestor.scope.source
            if any(source.mentions(f"setattr({name},") for name in (node.name, "cls", "self")):
                return True
            marks = [getattr(decorator, "func", decorator) for decorator in node.decorator_list]
            marks += [word.value for word in node.keywords if word.arg == "metaclass"]
            if any(_may_add(self._evaluator.value(mark, ancestor.scope)) for mark in marks):
                return True
        return False

    def abstract_methods(self, cls: Class) -> dict[str, Class] | None:
        """Those that stop it from being instantiated, each with its class. None if unknown."""
        lineage = self.lineage(cls)
        if not any(_uses_abc(ancestor.node) for ancestor in self.readable(cls)):
            return {}
        abstract: dict[str, Class] = {}
        seen: set[str] = set()
        for ancestor in lineage:
            if not is_readable(ancestor):
                # It may implement whatever the ancestors after it ask for.
                return abstract or None
            for name, bindings in self._classes.scope(ancestor).bindings.items():
                if name not in seen and all(_is_abstract(binding.node) for binding in bindings):
                    abstract[name] = ancestor
                seen.add(name)
        return abstract


def _may_add(maker: Value) -> bool:
    if identity(maker)[0] in HARMLESS_PACKAGES:
        return False
    if not isinstance(maker, Function):
        return True
    text = maker.text
    return "setattr(" in text or bool(_STORES.search(text))


def _uses_abc(node: ast.ClassDef) -> bool:
    """Without its metaclass, `abstractmethod` has no effect."""
    header = (*node.bases, *(word.value for word in node.keywords))
    names = {last_name(part.value if isinstance(part, ast.Subscript) else part) for part in header}
    return bool(names & {"ABC", "ABCMeta", "Protocol"})


def _is_abstract(node: ast.AST | None) -> bool:
    return isinstance(node, FunctionNode) and has_decorator(node, "abstractmethod")
