"""Which fields and methods a class has."""

import re

from engine_pins.python.classes import (
    FIELD_BASES,
    HARMLESS_PACKAGES,
    annotated_fields,
    field_name,
    is_readable,
)
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.source import strings_in
from engine_pins.python.values import Class, Function, Truth, Value, identity

_HOOKS = frozenset({"__getattr__", "__getattribute__"})
_STORES = re.compile(r"\.(?!__)\w+ = ")


class Members:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._classes = evaluator.classes

    def fields(self, cls: Class) -> set[str]:
        """The data attributes that it declares or inherits."""
        readable = self._readable(cls)
        declared = {field_name(f) for ancestor in readable for f in annotated_fields(ancestor)}
        return declared.union(*map(self._classes.stored_attributes, readable))

    def attributes(self, cls: Class) -> set[str]:
        """Its fields, and the methods, properties and constants in its body and its ancestors'."""
        return self.fields(cls).union(
            *(self._classes.scope(c).bindings for c in self._readable(cls))
        )

    def has(self, cls: Class, name: str) -> Truth:
        attributes = self.attributes(cls)
        if name in attributes:
            return True
        unread = {identity(c) for c in self._classes.lineage(cls) if not is_readable(c)}
        is_open = (
            any(base not in FIELD_BASES and base[0] != "enum" for base in unread)
            or attributes & _HOOKS
            or name.endswith("__")
            or any(_may_be_given(ancestor, name) for ancestor in self._readable(cls))
        )
        return None if is_open else False

    def may_gain_members(self, cls: Class) -> bool:
        """Whether a loop, a decorator or a metaclass may set attributes that the body lacks."""
        for ancestor in self._readable(cls):
            node, source = ancestor.node, ancestor.scope.source
            if any(source.mentions(f"setattr({owner},") for owner in (node.name, "cls", "self")):
                return True
            marks = [getattr(decorator, "func", decorator) for decorator in node.decorator_list]
            marks += [word.value for word in node.keywords if word.arg == "metaclass"]
            if any(self._may_add(self._evaluator.value(mark, ancestor.scope)) for mark in marks):
                return True
        return False

    def _may_add(self, maker: Value) -> bool:
        if identity(maker)[0] in HARMLESS_PACKAGES:
            return False
        if not isinstance(maker, Function):
            return True
        text = maker.text
        return "setattr(" in text or bool(_STORES.search(text))

    def _readable(self, cls: Class) -> list[Class]:
        return [ancestor for ancestor in self._classes.lineage(cls) if is_readable(ancestor)]


def _may_be_given(cls: Class, name: str) -> bool:
    source = cls.scope.source
    is_set = source.assigns(f"{cls.node.name}.{name}") or source.assigns(f"cls.{name}")
    return is_set or name in strings_in(source.whole(cls.node))
