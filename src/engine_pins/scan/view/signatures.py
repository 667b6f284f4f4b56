"""Whether a function or a class takes a keyword."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from engine_pins.python.classes import (
    DICT_BASES,
    FIELD_BASES,
    HARMLESS_PACKAGES,
    MODEL_BASES,
    RECORD_BASES,
    annotated_fields,
    field_name,
    is_parameter,
    is_readable,
    turns_init_off,
)
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, inner_scope
from engine_pins.python.source import FunctionNode, dotted_name, last_name, strings_in
from engine_pins.python.values import (
    Class,
    External,
    Function,
    Truth,
    Value,
    identity,
)

_MAX_FORWARDS = 8
_DATACLASS = "dataclasses", "dataclass"
_STRICT_RECORD_MAKERS = frozenset(
    {_DATACLASS, ("attr", "s"), ("attr", "attrs"), ("attr", "dataclass")}
    | {(package, name) for package in ("attr", "attrs") for name in ("define", "frozen", "mutable")}
)
_MODEL_MAKER = "pydantic", "dataclass"
_MAY_SKIP = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.GeneratorExp)


class Acceptance(NamedTuple):
    holds: Truth
    by: Function | Class | None = None
    """The definition that decides."""
    keywords: tuple[str, ...] = ()
    """Those that it does take."""
    validates: bool = False
    """A wrong keyword raises a model's `ValidationError`, not a `TypeError`."""


_UNDECIDED = Acceptance(None)


class Signatures:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._classes = evaluator.classes

    def accepts(self, callee: Value, keyword: str, depth: int = 0) -> Acceptance:
        """False only where passing the keyword raises."""
        if depth > _MAX_FORWARDS:
            return _UNDECIDED
        if isinstance(callee, Function):
            return self._function_accepts(callee, keyword, (), depth)
        if not isinstance(callee, Class):
            return _UNDECIDED
        lineage = self._classes.lineage(callee)
        if any(self._intercepts_calls(cls) for cls in lineage if is_readable(cls)):
            return _UNDECIDED
        return self.method_accepts(lineage, "__init__", keyword, depth)

    def method_accepts(
        self, lineage: Sequence[Value], method: str, keyword: str, depth: int = 0
    ) -> Acceptance:
        """For the method as it is found along these classes."""
        for position, cls in enumerate(lineage):
            if not is_readable(cls) or cls.scope.source.assigns(f"{cls.node.name}.{method}"):
                return _UNDECIDED
            scope = self._classes.scope(cls)
            if method == "__init__" and not self._decorators_keep_init(cls, keyword):
                return _UNDECIDED
            if method in scope.bindings:
                function = self._evaluator.names.value(method, scope.bindings[method], scope)
                if not isinstance(function, Function):
                    return _UNDECIDED
                return self._function_accepts(function, keyword, lineage[position + 1 :], depth)
            if method == "__init__" and self._has_made_init(cls, lineage[position + 1 :]):
                return self._record_accepts(cls, keyword)
        is_bare = method == "__init__" and lineage
        return Acceptance(False, lineage[0]) if is_bare else _UNDECIDED

    def _function_accepts(
        self, function: Function, keyword: str, later_classes: Sequence[Value], depth: int
    ) -> Acceptance:
        declared = function.node.args
        own = tuple(parameter.arg for parameter in (*declared.args, *declared.kwonlyargs))
        if keyword in own:
            return Acceptance(True, function, own)
        decorators = function.node.decorator_list
        if not all(self._passes_on(node, function.scope, keyword) for node in decorators):
            return _UNDECIDED
        if not declared.kwarg:
            return Acceptance(False, function, own)
        node = function.scope.source.whole(function.node)
        calls = _forwards(node, declared.kwarg.arg) or []
        if len(calls) != 1 or keyword in strings_in(node):
            return Acceptance(True, function)
        call = calls[0]
        if is_super_call(call) and isinstance(function.scope.node, ast.ClassDef):
            owner = Class(function.scope.node, function.scope.parent or function.scope)
            later = later_classes or self._classes.lineage(owner)[1:]
            onward = self.method_accepts(later, last_name(call.func), keyword, depth + 1)
        else:
            callee = self._evaluator.value(call.func, inner_scope(node, function.scope))
            onward = self.accepts(callee, keyword, depth + 1)
        if not onward.holds and not _always_reaches(node, call):
            return _UNDECIDED
        return onward._replace(keywords=(*own, *onward.keywords))

    def _passes_on(self, decorator: ast.expr, scope: Scope, keyword: str) -> bool:
        """Whether a decorator leaves the keyword to the function, as far as its source shows."""
        if keyword in strings_in(decorator) | _keywords_in(decorator):
            return False
        value = self._decorator(decorator, scope)
        if isinstance(value, External):
            package, name = identity(value)
            return package in HARMLESS_PACKAGES and not name.startswith(("single", "overload"))
        if isinstance(value, Class) and isinstance(decorator, ast.Call):
            value = self._classes.member(value, "__call__")
        if not isinstance(value, Function):
            return False
        node = value.scope.source.whole(value.node)
        wrappers = [part for part in ast.walk(node) if isinstance(part, ast.arguments)]
        named = {parameter.arg for part in wrappers for parameter in (*part.args, *part.kwonlyargs)}
        catch_alls = {part.kwarg.arg for part in wrappers if part.kwarg}
        returned = [part.value for part in ast.walk(node) if isinstance(part, ast.Return)]
        # With no wrapper of its own, one that returns a call's result has it made elsewhere.
        delegates = not catch_alls and any(isinstance(part, ast.Call) for part in returned)
        return (
            not delegates
            and keyword not in named | strings_in(node)
            and all(_forwards(node, name) for name in catch_alls)
        )

    def _decorator(self, node: ast.expr, scope: Scope) -> Value:
        return self._evaluator.value(node.func if isinstance(node, ast.Call) else node, scope)

    def _intercepts_calls(self, cls: Class) -> bool:
        metaclasses = (word.value for word in cls.node.keywords if word.arg == "metaclass")
        hooks = {"__new__", "__init_subclass__"} & set(self._classes.scope(cls).bindings)
        rewrites_init = "__new__" in hooks or (hooks and self._mentions_init(cls))
        return bool(rewrites_init) or any(last_name(node) != "ABCMeta" for node in metaclasses)

    def _mentions_init(self, cls: Class) -> bool:
        hook = self._classes.member(cls, "__init_subclass__")
        if not isinstance(hook, Function):
            return True
        text = hook.text
        return ".__init__" in text or "dataclass" in text

    def _decorators_keep_init(self, cls: Class, keyword: str) -> bool:
        for node in cls.node.decorator_list:
            value = self._decorator(node, cls.scope)
            if identity(value) in {*_STRICT_RECORD_MAKERS, _MODEL_MAKER}:
                continue
            if isinstance(value, Function):
                text = value.text
                if "__init__" in text or keyword in strings_in(node):
                    return False
                if "dataclass(" in text:
                    continue
            if not self._passes_on(node, cls.scope, keyword):
                return False
        return True

    def _record_makers(self, cls: Class) -> list[tuple[tuple[str, str], set[str]]]:
        """The dataclass decorators on it, also inside a wrapper, with the strings given to each."""
        makers = []
        for node in cls.node.decorator_list:
            value = self._decorator(node, cls.scope)
            candidates, strings = [value], strings_in(node)
            if isinstance(value, Function) and identity(value) != _MODEL_MAKER:
                whole = value.scope.source.whole(value.node)
                calls = (part.func for part in ast.walk(whole) if isinstance(part, ast.Call))
                named = (func for func in calls if last_name(func) == "dataclass")
                candidates += [self._evaluator.value(func, value.scope) for func in named]
                # What the class asks for wins over the wrapper's default.
                strings = strings if strings & {"allow", "ignore"} else strings | strings_in(whole)
            known = {*_STRICT_RECORD_MAKERS, _MODEL_MAKER}
            makers += [(who, strings) for who in map(identity, candidates) if who in known]
        return makers

    def _has_made_init(self, cls: Class, later: Sequence[Value]) -> bool:
        if self._record_makers(cls):
            return not any(map(turns_init_off, cls.node.decorator_list))
        inherited = (self._classes.scope(c).bindings for c in later if is_readable(c))
        return any(identity(ancestor) in FIELD_BASES for ancestor in later) and not any(
            "__init__" in bindings for bindings in inherited
        )

    def _record_accepts(self, cls: Class, keyword: str) -> Acceptance:
        lineage = self._classes.lineage(cls)
        readable = [ancestor for ancestor in lineage if is_readable(ancestor)]
        bases = {identity(ancestor) for ancestor in lineage if not is_readable(ancestor)}
        if not bases and all(map(self._is_plain, readable)):
            records = (c for c in reversed(readable) if c.node.decorator_list)
            fields = {field_name(f): f for record in records for f in annotated_fields(record)}
            taken = tuple(name for name, field in fields.items() if is_parameter(field))
            return Acceptance(keyword in taken, cls, taken)
        names = [field_name(field) for ancestor in readable for field in annotated_fields(ancestor)]
        if keyword in names or f"_{keyword}" in names:
            return Acceptance(True, cls)
        # An alias, or a validator that takes an old name, spells the keyword in a string.
        if bases - FIELD_BASES or any(
            keyword in {*strings_in(c.scope.source.whole(c.node)), *self._classes.scope(c).bindings}
            for c in readable
        ):
            return _UNDECIDED
        makers = self._record_makers(cls)
        if bases & MODEL_BASES or any(who == _MODEL_MAKER for who, _ in makers):
            settings = [strings for _, strings in makers] + [_settings(c) for c in readable]
            extra = next((s for s in settings if s & {"allow", "ignore", "forbid"}), set())
            if any("alias_generator" in strings for strings in settings):
                return _UNDECIDED
            return Acceptance("forbid" not in extra, cls, tuple(names), validates=True)
        is_strict = bool(makers or bases & RECORD_BASES) and not bases & DICT_BASES
        return Acceptance(not is_strict, cls, tuple(names))

    def _is_plain(self, cls: Class) -> bool:
        """A standard dataclass or an undecorated class: neither has aliases or validators."""
        decorators = (self._decorator(node, cls.scope) for node in cls.node.decorator_list)
        return all(identity(decorator) == _DATACLASS for decorator in decorators)


def is_super_call(call: ast.Call) -> bool:
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    return isinstance(receiver, ast.Call) and dotted_name(receiver.func) == "super"


def _settings(cls: Class) -> set[str]:
    """The words in a model's configuration, wherever its version of the library keeps that."""
    nodes: list[ast.AST] = [*cls.node.keywords]
    for node in cls.node.body:
        targets = getattr(node, "targets", [getattr(node, "target", None)])
        if getattr(node, "name", "") == "Config" or last_name(targets[0]) == "model_config":
            nodes.append(node)
    shared = (last_name(getattr(node, "value", None)) for node in list(nodes))
    nodes += [b.node for name in shared for b in cls.scope.bindings_of(name) if b.node]
    words = {last_name(part) for node in nodes for part in ast.walk(node)}
    return words.union(*map(strings_in, nodes), *map(_keywords_in, nodes))


def _keywords_in(node: ast.AST) -> set[str]:
    return {part.arg for part in ast.walk(node) if isinstance(part, ast.keyword) and part.arg}


def _always_reaches(function: FunctionNode, call: ast.Call) -> bool:
    """Whether no run of the function returns without making the call."""
    for node in function.body:
        parts = list(ast.walk(node))
        if call in parts:
            skippable = (part for part in parts if isinstance(part, _MAY_SKIP))
            return not hasattr(node, "body") and not any(call in ast.walk(p) for p in skippable)
        if not isinstance(node, FunctionNode) and any(isinstance(p, ast.Return) for p in parts):
            break
    return False


def _forwards(function: ast.AST, catch_all: str) -> list[ast.Call] | None:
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
