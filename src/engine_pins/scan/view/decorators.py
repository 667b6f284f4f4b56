"""What a decorator does to the arguments of the function or class under it."""

import ast
from functools import lru_cache

from engine_pins.python.classes import HARMLESS_PACKAGES
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, parameters
from engine_pins.python.source import last_name, strings_in
from engine_pins.python.values import Class, External, Function, Value, identity


class Decorators:
    """Reads each decorator's source. One that can't be read may do anything."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def value(self, node: ast.expr, scope: Scope) -> Value:
        """The decorator, or the factory that is called to make it."""
        return self._evaluator.value(node.func if isinstance(node, ast.Call) else node, scope)

    def passes_on(self, node: ast.expr, scope: Scope, keyword: str) -> bool:
        """Whether it leaves this keyword to the function."""
        if keyword in strings_in(node) | keywords_in(node):
            return False
        if _is_harmless(self.value(node, scope)):
            return True
        definition = self._definition(node, scope)
        if not definition or keyword in _parameters_in(definition) | spelt_in(definition):
            return False
        return _forwards_keywords(definition)

    def is_transparent(self, node: ast.expr, scope: Scope) -> bool:
        """Whether it leaves every argument as it is, and adds none."""
        if _is_harmless(self.value(node, scope)):
            return True
        definition = self._definition(node, scope)
        if not definition:
            return False
        wrappers = []
        for part in ast.walk(definition):
            if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef) and part.args.kwarg:
                wrappers.append(part)
        if not wrappers:
            inner = (part for part in definition.body if isinstance(part, ast.FunctionDef))
            return not _returns_a_call(definition) and not any(inner)
        return all(map(relayed_call, wrappers))

    def _definition(
        self, node: ast.expr, scope: Scope
    ) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        value = self.value(node, scope)
        if isinstance(value, Class) and isinstance(node, ast.Call):
            value = self._evaluator.classes.member(value, "__call__")
        return value.scope.source.whole(value.node) if isinstance(value, Function) else None


@lru_cache(maxsize=2048)
def keywords_in(node: ast.AST) -> set[str]:
    return {part.arg for part in ast.walk(node) if isinstance(part, ast.keyword) and part.arg}


@lru_cache(maxsize=512)
def spelt_in(definition: ast.AST) -> set[str]:
    """Its strings. A definition is asked about each keyword of each call."""
    return strings_in(definition)


@lru_cache(maxsize=512)
def forwarding_calls(function: ast.AST, catch_all: str) -> list[ast.Call] | None:
    """The calls that get `**kwargs`. None if anything else is done to it but to use a fixed key."""
    calls, uses, understood = [], 0, 0
    for node in ast.walk(function):
        match node:
            case ast.Name(id=name) if name == catch_all:
                uses += 1
            case (
                ast.Subscript(value=ast.Name(id=name), slice=ast.Constant())
                | ast.Compare(left=ast.Constant(), comparators=[ast.Name(id=name)])
                | ast.Call(func=ast.Attribute(value=ast.Name(id=name)), args=[ast.Constant(), *_])
            ) if name == catch_all:
                understood += 1
            case ast.Call():
                spread = [w for w in node.keywords if not w.arg and last_name(w.value) == catch_all]
                calls += [node] * len(spread)
    return calls if uses == understood + len(calls) else None


def relayed_call(function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.Call | None:
    """The one call to which a `def f(*args, **kwargs)` hands just that, untouched."""
    declared = function.args
    named = [parameter.arg for parameter in parameters(declared)]
    if not declared.vararg or not declared.kwarg or named not in ([], ["self"]):
        return None
    catch_alls = declared.vararg.arg, declared.kwarg.arg
    mentions = [node for node in ast.walk(function) if getattr(node, "id", "") in catch_alls]
    calls = forwarding_calls(function, declared.kwarg.arg)
    if not calls or len(mentions) != len(catch_alls):
        return None
    given = [ast.unparse(node) for node in calls[0].args]
    is_whole = given in ([f"*{catch_alls[0]}"], [*named, f"*{catch_alls[0]}"])
    return calls[0] if is_whole and len(calls[0].keywords) == 1 else None


@lru_cache(maxsize=128)
def _parameters_in(decorator: ast.AST) -> set[str]:
    """Its own, and those of the functions inside it."""
    return {parameter.arg for each in _signatures_in(decorator) for parameter in parameters(each)}


@lru_cache(maxsize=128)
def _forwards_keywords(decorator: ast.AST) -> bool:
    catch_alls = {each.kwarg.arg for each in _signatures_in(decorator) if each.kwarg}
    if not catch_alls:
        return not _returns_a_call(decorator)
    return all(forwarding_calls(decorator, name) for name in catch_alls)


def _signatures_in(decorator: ast.AST) -> list[ast.arguments]:
    return [part for part in ast.walk(decorator) if isinstance(part, ast.arguments)]


def _is_harmless(decorator: Value) -> bool:
    package, name = identity(decorator)
    dispatches = name.startswith(("single", "overload", "patch"))
    return isinstance(decorator, External) and package in HARMLESS_PACKAGES and not dispatches


def _returns_a_call(decorator: ast.AST) -> bool:
    """With no wrapper of its own, one that returns a call's result has it made elsewhere."""
    returns = (part for part in ast.walk(decorator) if isinstance(part, ast.Return))
    return any(isinstance(statement.value, ast.Call) for statement in returns)
