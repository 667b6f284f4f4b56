"""The fields of an engine's config classes, and what their annotations admit."""

import ast
import json
from dataclasses import dataclass, field
from typing import Any

from engine_pins.engines.source import ReleaseModules, head_name
from engine_pins.python.classes import annotated_fields, field_name
from engine_pins.python.scopes import Scope
from engine_pins.python.values import Class, Value

_TRANSPARENT = ("Annotated", "SkipValidation", "InitVar", "Final")
_COLLECTIONS = ("list", "List", "tuple", "set", "Sequence")
_MAX_DEPTH = 20


@dataclass(slots=True)
class Hints:
    """The members of an annotation's union."""

    types: set[str] = field(default_factory=set)
    literals: list[Any] = field(default_factory=list)
    classes: list[Class] = field(default_factory=list)
    items: "Hints | None" = None
    """Of a collection."""
    metadata: list[ast.expr] = field(default_factory=list)
    """What `Annotated` adds."""

    @property
    def plain_type(self) -> str | None:
        """The one type that it names, but for None."""
        types = self.types - {"None"}
        return min(types) if len(types) == 1 and not (self.classes or self.literals) else None

    @property
    def is_mapping(self) -> bool:
        """A dict and nothing else, so that only a JSON object will do."""
        kinds = self.types - {"None"}
        for cls in self.classes:
            kinds.update(map(head_name, cls.node.bases) if cls.node.bases else ["object"])
        return kinds == {"dict"} and not self.literals


@dataclass(frozen=True, slots=True)
class Field:
    """One annotated name in a class's body."""

    statement: ast.AnnAssign
    owner: Class
    hints: Hints


def read_fields(release: ReleaseModules, cls: Class) -> dict[str, Field]:
    """The inherited ones first."""
    fields = {}
    for owner in reversed(release.lineage(cls)):
        for statement in annotated_fields(owner):
            if head_name(statement.annotation) == "ClassVar":
                continue
            hints = read_hints(release, statement.annotation, owner.scope)
            fields[field_name(statement)] = Field(statement, owner, hints)
    return fields


def default_of(release: ReleaseModules, declared: Field) -> Value:
    return release.evaluator.value(declared.statement.value, declared.owner.scope)


def as_json(value: Value) -> str | None:
    """None for anything but a constant."""
    return json.dumps(value) if isinstance(value, str | int | float | None) else None


def read_hints(release: ReleaseModules, annotation: ast.AST, scope: Scope, depth: int = 0) -> Hints:
    hints = Hints()
    pending = [(annotation, scope, depth)]
    for node, scope, depth in pending:
        members: list[ast.expr] = []
        match node:
            case _ if depth > _MAX_DEPTH:
                hints.types.add("Any")
            case ast.BinOp(left=left, right=right):
                members = [left, right]
            case ast.Constant(value=str(text)):
                members = [_unquoted(text)]
            case ast.Constant(value=None):
                hints.types.add("None")
            case ast.Subscript():
                members = _read_generic(release, node, scope, depth, hints)
            case ast.Name(id=name) if found := release.definition(scope, name):
                if isinstance(found.node, ast.ClassDef):
                    hints.classes.append(Class(found.node, found.scope))
                else:
                    pending.append((found.node, found.scope, depth + 1))
            case _:
                hints.types.add(head_name(node) or "Any")
        pending += [(member, scope, depth + 1) for member in members]
    return hints


def _read_generic(
    release: ReleaseModules, node: ast.Subscript, scope: Scope, depth: int, hints: Hints
) -> list[ast.expr]:
    """Note what `name[...]` says by itself, and return the annotations inside it."""
    name = head_name(node)
    alias = release.definition(scope, name)
    if alias and isinstance(alias.node, ast.Name | ast.Attribute):
        name = head_name(alias.node)
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if name == "Literal":
        hints.literals += [item.value for item in arguments if isinstance(item, ast.Constant)]
        return [item for item in arguments if not isinstance(item, ast.Constant)]
    if name == "Optional":
        hints.types.add("None")
    if name in ("Union", "Optional"):
        return arguments
    if name in _TRANSPARENT:
        hints.metadata += arguments[1:]
        return arguments[:1]
    hints.types.add(name)
    if name in _COLLECTIONS and arguments:
        hints.items = read_hints(release, arguments[0], scope, depth + 1)
    return []


def _unquoted(annotation: str) -> ast.expr:
    try:
        return ast.parse(annotation, mode="eval").body
    except SyntaxError:
        return ast.Name("Any")
