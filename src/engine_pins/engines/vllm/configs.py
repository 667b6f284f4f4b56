"""Read config classes: each field as the JSON key, and as the flag, that vLLM makes of it."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from engine_pins.engines.modules import Definition, Module, Modules, last_name, strings_in
from engine_pins.engines.notes import warnings_in, with_note, with_warning
from engine_pins.engines.options import Option

_TRANSPARENT = ("Annotated", "SkipValidation", "InitVar", "Final")
_COLLECTIONS = ("list", "tuple", "set", "Sequence")


@dataclass(slots=True)
class Hints:
    """The members of an annotation's union."""

    types: set[str] = field(default_factory=set)
    literals: list[Any] = field(default_factory=list)
    classes: list[Definition] = field(default_factory=list)
    items: "Hints | None" = None
    """Of a collection."""

    @property
    def is_mapping(self) -> bool:
        """A dict and nothing else, so that only a JSON object will do."""
        bases = {last_name(base) for cls in self.classes for base in getattr(cls.node, "bases", ())}
        kinds = (self.types - {"None"}) | (bases or {"object" for _ in self.classes})
        return kinds == {"dict"} and not self.literals


@dataclass(frozen=True, slots=True)
class Field:
    hints: Hints
    option: Option
    """As a JSON key, without the class of its own keys."""


class Configs:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.keys: dict[str, dict[str, Option]] = {}
        self._fields: dict[Definition, dict[str, Field]] = {}

    def hints(self, module: Module, annotation: ast.AST, depth: int = 0) -> Hints:
        hints = Hints()
        self._collect(module, annotation, hints, depth)
        return hints

    def fields(self, cls: Definition) -> dict[str, Field]:
        if cls not in self._fields:
            lineage = reversed(list(self.modules.lineage(cls)))
            self._fields[cls] = dict(item for pair in lineage for item in self._own_fields(*pair))
        return self._fields[cls]

    def register(self, hints: Hints) -> str | None:
        """Record the keys of the config class among some hints, and name its entry in `keys`."""
        classes = [cls for cls in hints.classes if _is_config(cls.node)]
        if len(classes) != 1:
            return None
        cls = classes[0]
        name = f"{cls.module.name}.{getattr(cls.node, 'name', '')}"
        if name not in self.keys:
            keys = self.keys[name] = {}
            keys.update({key: Option(key) for key in self._translated_keys(cls)})
            for key, item in self.fields(cls).items():
                is_open = item.hints.types & {"dict", "Any"}
                nested = None if is_open else self.register(item.hints)
                keys[key] = replace(item.option, config=nested)
        return name

    def _own_fields(self, module: Module, cls: ast.ClassDef) -> Iterator[tuple[str, Field]]:
        warnings = warnings_in(self.modules, module, cls)
        for statement, following in pairwise([*cls.body, ast.Pass()]):
            if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
                name = statement.target.id
                if last_name(statement.annotation) == "ClassVar":
                    continue
                hints = self.hints(module, statement.annotation)
                docstring = "".join(strings_in(following)) if type(following) is ast.Expr else None
                option = Option(name, choices=self._choices(hints, _validators(cls, name)))
                option = with_note(replace(option, normalised=True), docstring)
                warning = warnings.get(name) or warnings.get("--" + name.replace("_", "-"))
                yield name, Field(hints, with_warning(option, warning))

    def _choices(self, hints: Hints, validators: Sequence[ast.AST]) -> list[str] | None:
        """The strings that a key accepts, where the annotation is the whole truth."""
        if hints.types - {"None"}:
            return None
        words = [word for validator in validators for word in strings_in(validator)]
        if not hints.classes:
            # A validator that looks a name up elsewhere may accept more than it spells out.
            is_textual = hints.literals and all(isinstance(v, str) for v in hints.literals)
            return hints.literals if is_textual and not validators else None
        enum = hints.classes[0].node
        if len(hints.classes) > 1 or not isinstance(enum, ast.ClassDef):
            return None
        by_name = all(f"{enum.name}[" in ast.unparse(validator) for validator in validators)
        if not (validators and by_name and any("Enum" in last_name(b) for b in enum.bases)):
            return None
        members = [last_name(item.targets[0]) for item in enum.body if isinstance(item, ast.Assign)]
        return [*members, *hints.literals, *(word for word in words if word.isidentifier())]

    def _translated_keys(self, cls: Definition) -> Iterator[str]:
        """Keys that are no field, but an alias of one or taken out before validation."""
        for _, node in self.modules.lineage(cls):
            for child in ast.walk(node):
                if isinstance(child, ast.keyword) and child.arg in ("alias", "validation_alias"):
                    yield from strings_in(child.value)
                elif isinstance(child, ast.FunctionDef) and _runs_before(child, "model_validator"):
                    for call in ast.walk(child):
                        if isinstance(call, ast.Call) and last_name(call) == "pop" and call.args:
                            yield from strings_in(call.args[0])

    def _collect(self, module: Module, node: ast.AST, hints: Hints, depth: int) -> None:
        name, members = last_name(node), []
        match node:
            case _ if depth > 20:
                hints.types.add("Any")
            case ast.BinOp(left=left, right=right):
                members = [left, right]
            case ast.Constant(value=str(text)):
                try:
                    members = [ast.parse(text, mode="eval").body]
                except SyntaxError:
                    hints.types.add("Any")
            case ast.Constant(value=None):
                hints.types.add("None")
            case ast.Subscript(slice=inner):
                arguments = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                if name == "Literal":
                    hints.literals += [a.value for a in arguments if isinstance(a, ast.Constant)]
                    members = [a for a in arguments if not isinstance(a, ast.Constant)]
                elif name in ("Union", "Optional"):
                    members = [*arguments, *([ast.Constant(None)] if name == "Optional" else [])]
                elif name in _TRANSPARENT:
                    members = arguments[:1]
                else:
                    hints.types.add(name)
                    if name in _COLLECTIONS and arguments:
                        hints.items = self.hints(module, arguments[0], depth + 1)
            case ast.Name() if found := self.modules.resolve(module, name):
                if isinstance(found.node, ast.ClassDef):
                    hints.classes.append(found)
                else:
                    self._collect(found.module, found.node, hints, depth + 1)
            case _:
                hints.types.add(name or "Any")
        for member in members:
            self._collect(module, member, hints, depth + 1)


def _is_config(node: ast.AST) -> bool:
    """A dataclass that takes only the keys that it declares."""
    return (
        isinstance(node, ast.ClassDef)
        and any(last_name(item) in ("config", "dataclass") for item in node.decorator_list)
        and not any("allow" in strings_in(item) for item in node.decorator_list)
    )


def _validators(cls: ast.ClassDef, name: str) -> list[ast.AST]:
    """The methods that may change a field's value before its type is checked."""
    return [
        ast.Module(method.body, [])
        for method in cls.body
        if isinstance(method, ast.FunctionDef)
        and _runs_before(method, "field_validator")
        and {name, "*"} & {word for item in method.decorator_list for word in strings_in(item)}
    ]


def _runs_before(method: ast.FunctionDef, decorator: str) -> bool:
    return any(
        last_name(item) == decorator and {"before", "wrap", "plain"} & set(strings_in(item))
        for item in method.decorator_list
    )
