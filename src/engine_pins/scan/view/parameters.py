"""Signatures as values, and how a call's arguments bind to them."""

import ast
from collections.abc import Collection
from inspect import Parameter
from typing import Literal, NamedTuple

from engine_pins.python.values import Class, Function

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_BY_KEYWORD = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


class Arguments(NamedTuple):
    """What a call is sure to pass."""

    positional: int
    keywords: tuple[str, ...] = ()
    has_more_positional: bool = False
    has_more_keywords: bool = False
    """A `*` or a `**` may add others."""

    @classmethod
    def written_in(cls, call: ast.Call) -> "Arguments":
        plain = [node for node in call.args if not isinstance(node, ast.Starred)]
        named = tuple(word.arg for word in call.keywords if word.arg)
        return cls(len(plain), named, len(plain) < len(call.args), len(named) < len(call.keywords))


class Mismatch(NamedTuple):
    """One reason why a call raises `TypeError`."""

    kind: Literal["too many", "unknown", "twice", "missing"]
    parameter: str = ""


class Signature(NamedTuple):
    """The parameters that a caller fills. A bound method's `self` is not among them."""

    definition: Function | Class
    parameters: tuple[Parameter, ...]
    wrappers: tuple[str, ...] = ()
    """The decorators that may add or drop arguments on the way."""

    @property
    def positional(self) -> list[str]:
        return [each.name for each in self.parameters if each.kind in _BY_POSITION]

    @property
    def keywords(self) -> list[str]:
        return [each.name for each in self.parameters if each.kind in _BY_KEYWORD]

    @property
    def names(self) -> set[str]:
        return {*self.positional, *self.keywords}

    @property
    def required(self) -> list[str]:
        names = self.names
        return [p.name for p in self.parameters if p.name in names and p.default is Parameter.empty]

    @property
    def takes_any_positional(self) -> bool:
        return any(each.kind is Parameter.VAR_POSITIONAL for each in self.parameters)

    @property
    def takes_any_keyword(self) -> bool:
        return any(each.kind is Parameter.VAR_KEYWORD for each in self.parameters)

    def mismatches(self, arguments: Arguments) -> list[Mismatch]:
        """All that is sure to go wrong. Python itself stops at the first."""
        found = []
        filled = self.positional[: arguments.positional]
        if arguments.positional > len(filled) and not self.takes_any_positional:
            found.append(Mismatch("too many"))
        for keyword in arguments.keywords:
            if keyword in self.keywords:
                if keyword in filled:
                    found.append(Mismatch("twice", keyword))
            elif not self.takes_any_keyword:
                found.append(Mismatch("unknown", keyword))
        for name in self.required:
            may_be_positional = arguments.has_more_positional and name in self.positional
            may_be_named = arguments.has_more_keywords or name in arguments.keywords
            if not (
                name in filled or may_be_positional or (may_be_named and name in self.keywords)
            ):
                found.append(Mismatch("missing", name))
        return found

    def shown(self, label: str, only: Collection[str] | None = None) -> str:
        """As it would be written. If `only` some parameters are shown, `...` stands for others."""
        words: list[str] = []
        previous = None
        for parameter in self.parameters:
            if previous is Parameter.POSITIONAL_ONLY and parameter.kind is not previous:
                words.append("/")
            if parameter.kind is Parameter.KEYWORD_ONLY and previous in (None, *_BY_POSITION):
                words.append("*")
            previous = parameter.kind
            if only is None or parameter.name in only:
                words.append(str(parameter).replace("=Ellipsis", "=..."))
            elif words[-1:] != ["..."]:
                words.append("...")
        return f"{label}({', '.join(words)})"


def declared_parameters(function: Function) -> tuple[Parameter, ...]:
    """Every default is `...`: only whether there is one matters here."""
    declared = function.node.args
    positional = [*declared.posonlyargs, *declared.args]
    first_optional = len(positional) - len(declared.defaults)
    parameters = []
    for position, node in enumerate(positional):
        kind = _BY_POSITION[position >= len(declared.posonlyargs)]
        default = ... if position >= first_optional else Parameter.empty
        parameters.append(Parameter(node.arg, kind, default=default))
    if function.is_bound:
        parameters = parameters[1:]
    if declared.vararg:
        parameters.append(Parameter(declared.vararg.arg, Parameter.VAR_POSITIONAL))
    for node, given in zip(declared.kwonlyargs, declared.kw_defaults, strict=True):
        default = ... if given else Parameter.empty
        parameters.append(Parameter(node.arg, Parameter.KEYWORD_ONLY, default=default))
    if declared.kwarg:
        parameters.append(Parameter(declared.kwarg.arg, Parameter.VAR_KEYWORD))
    return tuple(parameters)
