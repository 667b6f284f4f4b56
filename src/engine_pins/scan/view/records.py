"""Classes whose constructor is made from their fields: dataclasses, models, structs and tuples."""

import ast
from collections.abc import Sequence
from inspect import Parameter
from typing import NamedTuple

from engine_pins.python.classes import (
    DICT_BASES,
    FIELD_BASES,
    MODEL_BASES,
    RECORD_BASES,
    annotated_fields,
    field_name,
    is_parameter,
    is_readable,
    turns_init_off,
)
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.source import last_name, strings_in
from engine_pins.python.values import Class, Function, Truth, Value, identity
from engine_pins.scan.view.decorators import Decorators, keywords_in, spelt_in
from engine_pins.scan.view.parameters import Signature

_DATACLASS = "dataclasses", "dataclass"
_MODEL_MAKER = "pydantic", "dataclass"
_RECORD_MAKERS = frozenset(
    {_DATACLASS, _MODEL_MAKER, ("attr", "s"), ("attr", "attrs"), ("attr", "dataclass")}
    | {(package, name) for package in ("attr", "attrs") for name in ("define", "frozen", "mutable")}
)
_FIELD_MAKERS = ("field", "Field")
_FILLS_FIELDS = frozenset({"before", "wrap", "root_validator", "alias_generator"})
"""With one of these words in it, a model may supply a field that its caller left out."""


class Acceptance(NamedTuple):
    """Whether a function or a class takes a keyword."""

    holds: Truth
    by: Function | Class | None = None
    """The definition that decides."""
    keywords: tuple[str, ...] = ()
    """Those that it does take."""
    validates: bool = False
    """A wrong keyword raises a model's `ValidationError`, not a `TypeError`."""


UNDECIDED = Acceptance(None)


class _Maker(NamedTuple):
    """A dataclass decorator, with the strings that it is given."""

    identity: tuple[str, str]
    strings: set[str]


class Records:
    """Knows the constructors that dataclasses, attrs, pydantic, msgspec and `typing` make."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._classes = evaluator.classes
        self._decorators = Decorators(evaluator)

    def decorators_keep_init(self, cls: Class, keyword: str) -> bool:
        """Whether each of them either makes the usual constructor or leaves it alone."""
        for node in cls.node.decorator_list:
            value = self._decorators.value(node, cls.scope)
            if identity(value) in _RECORD_MAKERS:
                continue
            if isinstance(value, Function):
                text = value.text
                if "__init__" in text or keyword in strings_in(node):
                    return False
                if "dataclass(" in text:
                    continue
            if not self._decorators.passes_on(node, cls.scope, keyword):
                return False
        return True

    def has_made_init(self, cls: Class, later: Sequence[Value]) -> bool:
        """`later` are the ancestors that come after it."""
        if self._makers(cls):
            return not any(map(turns_init_off, cls.node.decorator_list))
        for ancestor in filter(is_readable, later):
            if "__init__" in self._classes.scope(ancestor).bindings:
                return False
        return any(identity(ancestor) in FIELD_BASES for ancestor in later)

    def accepts(self, cls: Class, keyword: str) -> Acceptance:
        readable, bases = self._ancestors(cls)
        if not bases and all(map(self._is_plain, readable)):
            taken = tuple(parameter.name for parameter in self._parameters(cls))
            return Acceptance(keyword in taken, cls, taken)
        names = [field_name(field) for ancestor in readable for field in annotated_fields(ancestor)]
        if keyword in names or f"_{keyword}" in names:
            return Acceptance(True, cls)
        if bases - FIELD_BASES or any(self._spells(ancestor, keyword) for ancestor in readable):
            return UNDECIDED
        makers = self._makers(cls)
        if not self._is_model(cls):
            is_strict = bool(makers or bases & RECORD_BASES) and not bases & DICT_BASES
            return Acceptance(not is_strict, cls, tuple(names))
        settings = [maker.strings for maker in makers] + [_settings(each) for each in readable]
        if any("alias_generator" in words for words in settings):
            return UNDECIDED
        extra = next((words for words in settings if words & {"allow", "ignore", "forbid"}), set())
        return Acceptance("forbid" not in extra, cls, tuple(names), validates=True)

    def signature(self, cls: Class) -> Signature | None:
        """Which keywords it refuses is for `accepts` to say."""
        readable, bases = self._ancestors(cls)
        makers = {maker.identity for ancestor in readable for maker in self._makers(ancestor)}
        if bases - MODEL_BASES - RECORD_BASES or makers - {_DATACLASS, _MODEL_MAKER}:
            return None
        parameters = self._parameters(cls)
        if self._is_model(cls) and any(map(_may_fill_fields, readable)):
            parameters = [parameter.replace(default=...) for parameter in parameters]
        # What a wrapper around `dataclass` asks of it is not followed.
        wrappers = []
        for node in cls.node.decorator_list:
            if identity(self._decorators.value(node, cls.scope)) not in _RECORD_MAKERS:
                wrappers.append(last_name(getattr(node, "func", node)))
        return Signature(cls, tuple(parameters), tuple(wrappers))

    def _parameters(self, cls: Class) -> list[Parameter]:
        """A field keeps the place that its first declaration gave it."""
        readable, bases = self._ancestors(cls)
        found: dict[str, Parameter] = {}
        for ancestor in reversed(readable):
            if not bases and not ancestor.node.decorator_list:
                continue
            by_keyword = bool(bases & MODEL_BASES) or _asks_for_keywords(ancestor)
            for field in annotated_fields(ancestor):
                name = field_name(field)
                if last_name(field.annotation) == "KW_ONLY":
                    by_keyword = True
                elif not is_parameter(field) or (bases & MODEL_BASES and name.startswith("_")):
                    found.pop(name, None)
                else:
                    is_named = by_keyword or "kw_only" in keywords_in(field)
                    kind = Parameter.KEYWORD_ONLY if is_named else Parameter.POSITIONAL_OR_KEYWORD
                    default = ... if self._has_default(cls, field) else Parameter.empty
                    found[name] = Parameter(name, kind, default=default)
        return sorted(found.values(), key=lambda parameter: parameter.kind)

    def _has_default(self, cls: Class, field: ast.AnnAssign) -> bool:
        """A field that may be given under another name counts as one with a default."""
        name = field_name(field)
        if name == "model_config" or any(map(_excuses_a_field, keywords_in(field))):
            return True
        if isinstance(field.value, ast.Call) and last_name(field.value.func) in _FIELD_MAKERS:
            return any(ast.unparse(node) != "..." for node in field.value.args)
        if field.value:
            return True
        # Pydantic 1 takes `Optional` for a default, and a dataclass inherits a class attribute.
        if self._evaluator.modules.name_exists("pydantic", "field_validator") is False:
            return True
        return any(name in self._classes.scope(each).bindings for each in self._ancestors(cls)[0])

    def _ancestors(self, cls: Class) -> tuple[list[Class], set[tuple[str, str]]]:
        """Those that can be read, and who the others are."""
        lineage = self._classes.lineage(cls)
        others = {identity(ancestor) for ancestor in lineage if not is_readable(ancestor)}
        return list(filter(is_readable, lineage)), others

    def _spells(self, cls: Class, keyword: str) -> bool:
        """An alias, or a validator that takes an old name, spells the keyword in a string."""
        is_bound = keyword in self._classes.scope(cls).bindings
        return is_bound or keyword in spelt_in(cls.scope.source.whole(cls.node))

    def _is_model(self, cls: Class) -> bool:
        makers = {maker.identity for maker in self._makers(cls)}
        return _MODEL_MAKER in makers or bool(self._ancestors(cls)[1] & MODEL_BASES)

    def _is_plain(self, cls: Class) -> bool:
        """A standard dataclass or an undecorated class: neither has aliases or validators."""
        decorators = (self._decorators.value(node, cls.scope) for node in cls.node.decorator_list)
        return all(identity(decorator) == _DATACLASS for decorator in decorators)

    def _makers(self, cls: Class) -> list[_Maker]:
        """The dataclass decorators on it, also those inside a wrapper."""
        makers = []
        for node in cls.node.decorator_list:
            value = self._decorators.value(node, cls.scope)
            candidates, strings = [value], strings_in(node)
            if isinstance(value, Function) and identity(value) != _MODEL_MAKER:
                wrapper = value.scope.source.whole(value.node)
                for part in ast.walk(wrapper):
                    if isinstance(part, ast.Call) and last_name(part.func) == "dataclass":
                        candidates.append(self._evaluator.value(part.func, value.scope))
                # What the class asks for wins over the wrapper's default.
                if not strings & {"allow", "ignore"}:
                    strings |= strings_in(wrapper)
            for who in map(identity, candidates):
                if who in _RECORD_MAKERS:
                    makers.append(_Maker(who, strings))
        return makers


def _excuses_a_field(keyword: str) -> bool:
    return keyword.startswith("default") or keyword.endswith("alias")


def _asks_for_keywords(cls: Class) -> bool:
    header = (*cls.node.decorator_list, *cls.node.keywords)
    return any("kw_only=True" in ast.unparse(node) for node in header)


def _may_fill_fields(cls: Class) -> bool:
    words = _settings(cls)
    for method in cls.node.body:
        for decorator in getattr(method, "decorator_list", ()):
            name = last_name(getattr(decorator, "func", decorator))
            if name != "field_validator":
                words |= {name, *strings_in(decorator)}
    return bool(words & _FILLS_FIELDS)


def _settings(cls: Class) -> set[str]:
    """The words in a model's configuration, wherever its version of the library keeps that."""
    nodes: list[ast.AST] = [*cls.node.keywords]
    for node in cls.node.body:
        targets = getattr(node, "targets", [getattr(node, "target", None)])
        if getattr(node, "name", "") == "Config" or last_name(targets[0]) == "model_config":
            nodes.append(node)
    for setting in list(nodes):
        shared = cls.scope.bindings_of(last_name(getattr(setting, "value", None)))
        nodes += [binding.node for binding in shared if binding.node]
    words = {last_name(part) for setting in nodes for part in ast.walk(setting)}
    return words.union(*map(strings_in, nodes), *map(keywords_in, nodes))
