"""Read vLLM's config classes: each field as the JSON key that vLLM makes of it."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from engine_pins.engines.annotations import Field, Hints, read_fields
from engine_pins.engines.notes import warnings_in, with_note, with_warning
from engine_pins.engines.options import Option, as_flag
from engine_pins.engines.source import ReleaseModules, head_name
from engine_pins.python.source import strings_in
from engine_pins.python.values import Class


class Key(NamedTuple):
    """A config class's field, and the option that it is, without the keys of its own value."""

    field: Field
    option: Option


class Configs:
    """The config classes of one release, each read once."""

    def __init__(self, release: ReleaseModules) -> None:
        self.release = release
        self.registered: dict[str, dict[str, Option]] = {}
        self._keys: dict[Class, dict[str, Key]] = {}
        self._warnings: dict[Class, dict[str, str]] = {}

    def keys(self, cls: Class) -> dict[str, Key]:
        if cls not in self._keys:
            fields = read_fields(self.release, cls)
            self._keys[cls] = {name: self._key(name, field) for name, field in fields.items()}
        return self._keys[cls]

    def register(self, hints: Hints) -> str | None:
        """Record the keys of the config class among some hints, and name its entry."""
        classes = [cls for cls in hints.classes if _is_config(cls.node)]
        if len(classes) != 1:
            return None
        cls = classes[0]
        entry = f"{cls.scope.source.name}.{cls.node.name}"
        if entry not in self.registered:
            options = {name: Option(name) for name in self._translated_keys(cls)}
            self.registered[entry] = options
            for name, key in self.keys(cls).items():
                is_open = key.field.hints.types & {"dict", "Any"}
                nested = None if is_open else self.register(key.field.hints)
                options[name] = replace(key.option, config=nested)
        return entry

    def _key(self, name: str, field: Field) -> Key:
        owner, kind = field.owner, field.hints.plain_type
        if owner not in self._warnings:
            self._warnings[owner] = warnings_in(self.release, owner.scope, owner.node)
        warnings = self._warnings[owner]
        option = Option(
            name,
            takes="nothing" if kind == "bool" else "one",
            choices=_choices(field.hints, _validators(owner.node, name)),
            normalised=True,
        )
        option = with_note(option, _docstring(field))
        return Key(field, with_warning(option, warnings.get(name) or warnings.get(as_flag(name))))

    def _translated_keys(self, cls: Class) -> Iterator[str]:
        """Keys that are no field, but an alias of one or taken out before validation."""
        for owner in self.release.lineage(cls):
            for node in ast.walk(owner.node):
                if isinstance(node, ast.keyword) and node.arg in ("alias", "validation_alias"):
                    yield from sorted(strings_in(node.value))
                elif isinstance(node, ast.FunctionDef) and _runs_before(node, "model_validator"):
                    yield from _popped_keys(node)


def _docstring(field: Field) -> str | None:
    for statement, following in pairwise(field.owner.node.body):
        if statement is field.statement and isinstance(following, ast.Expr):
            return "".join(strings_in(following))
    return None


def _choices(hints: Hints, validators: Sequence[ast.AST]) -> list[str] | None:
    """The strings that a key accepts, where the annotation is the whole truth."""
    if hints.types - {"None"} or len(hints.classes) > 1:
        return None
    if not hints.classes:
        # A validator that looks a name up elsewhere may accept more than it spells out.
        is_textual = hints.literals and all(isinstance(each, str) for each in hints.literals)
        return hints.literals if is_textual and not validators else None
    enum = hints.classes[0].node
    is_enum = any("Enum" in head_name(base) for base in enum.bases)
    by_name = all(f"{enum.name}[" in ast.unparse(validator) for validator in validators)
    if not (is_enum and validators and by_name):
        return None
    choices = [head_name(item.targets[0]) for item in enum.body if isinstance(item, ast.Assign)]
    choices += hints.literals
    for validator in validators:
        choices += sorted(filter(str.isidentifier, strings_in(validator)))
    return choices


def _is_config(node: ast.ClassDef) -> bool:
    """A dataclass that takes only the keys that it declares."""
    is_dataclass = any(head_name(each) in ("config", "dataclass") for each in node.decorator_list)
    return is_dataclass and not any("allow" in strings_in(each) for each in node.decorator_list)


def _popped_keys(method: ast.FunctionDef) -> Iterator[str]:
    for call in ast.walk(method):
        if isinstance(call, ast.Call) and head_name(call) == "pop" and call.args:
            yield from strings_in(call.args[0])


def _validators(cls: ast.ClassDef, name: str) -> list[ast.AST]:
    """The bodies of the methods that may change a field's value before its type is checked."""
    bodies: list[ast.AST] = []
    for method in cls.body:
        if not (isinstance(method, ast.FunctionDef) and _runs_before(method, "field_validator")):
            continue
        if any({name, "*"} & strings_in(decorator) for decorator in method.decorator_list):
            bodies.append(ast.Module(method.body, []))
    return bodies


def _runs_before(method: ast.FunctionDef, decorator: str) -> bool:
    return any(
        head_name(each) == decorator and {"before", "wrap", "plain"} & strings_in(each)
        for each in method.decorator_list
    )
