"""Follows a call through a function's body, down both sides of whatever it can't decide."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engine_pins.python import operations
from engine_pins.python.classes import class_of, has_decorator
from engine_pins.python.scopes import Scope, grown_name, parameters
from engine_pins.python.source import last_name
from engine_pins.python.values import (
    CONTAINERS,
    UNKNOWN,
    Function,
    Instance,
    Lacking,
    Raised,
    Symbolic,
    Value,
    either,
    truth,
)

if TYPE_CHECKING:
    from engine_pins.python.evaluate import Evaluator

_MAX_DEPTH = 6
_MAX_STEPS = 5_000
_Variables = dict[str, Value]


@dataclass
class Outcome:
    """What a module's `__getattr__` does when it is asked for one name."""

    returns: list[Value] = field(default_factory=list)
    """Empty where every path raises."""
    singled_out: bool = False
    """The watched name was found in a table, or compared equal."""
    may_have_bound: bool = False
    """The hook has done something that may have put the name in its module."""


class Follower:
    """Works out what calls return, within a budget of depth and steps."""

    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._depth = 0
        self._steps = 0
        self._watched: tuple[str, str, Outcome] | None = None

    def ask(self, hook: Function, arguments: Sequence[Value], module: str, name: str) -> Outcome:
        """Call a `__getattr__` for a name that the module lacks, on a budget of its own."""
        outer = self._watched, self._depth, self._steps
        outcome = Outcome()
        self._watched, self._depth, self._steps = (module, name, outcome), 0, 0
        try:
            outcome.returns = self._returns(hook, arguments, {})
        finally:
            self._watched, self._depth, self._steps = outer
        return outcome

    def notice(self, table: Value, key: Value) -> None:
        """Told of each look-up, to learn whether a hook treats the watched name specially."""
        if self._watched and isinstance(key, str) and isinstance(table, CONTAINERS):
            _, name, outcome = self._watched
            is_about_it = key == name or key.endswith((f".{name}", f":{name}"))
            outcome.singled_out |= is_about_it and bool(operations.contains(table, key))

    def namespace_of(self, module: str) -> Value:
        """A module's dictionary: its hook is asked only for what that lacks."""
        if not self._watched:
            return UNKNOWN
        watched_module, name, outcome = self._watched
        return Lacking(name) if watched_module == module and not outcome.may_have_bound else UNKNOWN

    def notice_effect(self) -> None:
        """Told of each statement that may write to a module's dictionary."""
        if self._watched:
            self._watched[2].may_have_bound = True

    def spend(self, limit: int = _MAX_STEPS) -> bool:
        """Count a step. False once the call in hand has taken too many."""
        self._steps += 1
        return self._steps <= limit

    def result(
        self, function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        if isinstance(function.scope.node, ast.ClassDef):
            return self._declared_result(function)
        if not self._depth:
            self._steps = 0
        returns = self._returns(function, arguments, keywords)
        if not returns and not function.node.decorator_list:
            raise Raised
        value = either(returns)
        return self._declared_result(function) if value is UNKNOWN else value

    def _declared_result(self, function: Function) -> Value:
        if (owner := class_of(function.scope)) and _makes_its_own_class(function):
            return Instance(owner)
        outer = Scope(function.scope.source, function.scope)
        return self._evaluator.names.annotated(function.node.returns, outer)

    def _returns(
        self, function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> list[Value]:
        if self._depth >= _MAX_DEPTH:
            return [UNKNOWN]
        node = function.scope.source.whole(function.node)
        frame = Scope(function.scope.source, function.scope)
        frame.known = self._passed(node.args, arguments, keywords, function.scope)
        call = _Call(self._evaluator, frame)
        self._depth += 1
        try:
            falls_through = call.block(node.body)
        finally:
            self._depth -= 1
        return [*call.returns, None] if falls_through else call.returns

    def _passed(
        self,
        declared: ast.arguments,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
        scope: Scope,
    ) -> _Variables:
        positional = [*declared.posonlyargs, *declared.args]
        defaults = [
            *zip(reversed(positional), reversed(declared.defaults), strict=False),
            *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
        ]
        everything = (*parameters(declared), declared.vararg, declared.kwarg)
        variables: _Variables = {parameter.arg: UNKNOWN for parameter in everything if parameter}
        if "**" not in keywords:
            variables |= {p.arg: self._evaluator.value(default, scope) for p, default in defaults}
        variables |= {p.arg: value for p, value in zip(positional, arguments, strict=False)}
        return variables | dict(keywords)


def bind(target: ast.AST | None, value: Value, frame: Scope) -> None:
    if isinstance(target, ast.Name):
        frame.known[target.id] = value
    elif isinstance(target, ast.Starred):
        bind(target.value, UNKNOWN, frame)
    elif isinstance(target, ast.Tuple | ast.List):
        if any(isinstance(part, ast.Starred) for part in target.elts):
            value = UNKNOWN
        for position, part in enumerate(target.elts):
            bind(part, operations.unpacked(value, position), frame)


def _makes_its_own_class(method: Function) -> bool:
    """By `-> Self`, or as a class method without an annotation that returns a `cls(...)`."""
    if method.node.returns or not has_decorator(method.node, "classmethod"):
        return last_name(method.node.returns) == "Self"
    body = method.scope.source.whole(method.node).body
    made = set()
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=ast.Name(id="cls"))):
                made.add(name)
    match body[-1]:
        case ast.Return(value=ast.Call(func=ast.Name(id="cls"))):
            return True
        case ast.Return(value=ast.Name(id=name)):
            return name in made
    return False


def _has_effect(node: ast.stmt) -> bool:
    match node:
        case ast.Assign():
            return not all(isinstance(target, ast.Name | ast.Tuple) for target in node.targets)
        case ast.Expr(value=ast.Call()) | ast.Global():
            return True
    return False


class _Call:
    """Each method says whether control may go on to the next statement."""

    def __init__(self, evaluator: "Evaluator", frame: Scope) -> None:
        self.evaluator, self.frame = evaluator, frame
        self.returns: list[Value] = []
        self.doubts = 0
        """How many steps so far might raise for all that is known."""

    def block(self, block: Sequence[ast.stmt]) -> bool:
        for node in block:
            if not self.evaluator.follower.spend():
                self.returns.append(UNKNOWN)
                return False
            try:
                if not self._statement(node):
                    return False
            except Raised:
                self.doubts += 1
                return False
        return True

    def _value(self, node: ast.AST | None) -> Value:
        value = self.evaluator.value_or_raise(node, self.frame)
        self.doubts += isinstance(value, Symbolic) and not operations.is_described(value)
        return value

    def _statement(self, node: ast.stmt) -> bool:
        if (grown := grown_name(node)) in self.frame.known:
            self.frame.known[grown] = UNKNOWN
        if _has_effect(node):
            self.evaluator.follower.notice_effect()
        match node:
            case ast.Return():
                self.returns.append(self._value(node.value) if node.value else None)
                return False
            case ast.Raise():
                raise Raised
            case ast.Expr(value=ast.Yield() | ast.YieldFrom()):
                self.returns.append(UNKNOWN)
            case ast.Expr():
                self.doubts += not isinstance(node.value, ast.Constant)
            case ast.Assign():
                value = self._value(node.value)
                for target in node.targets:
                    bind(target, value, self.frame)
            case ast.AnnAssign(value=ast.expr()):
                bind(node.target, self._value(node.value), self.frame)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.frame.known[node.name] = Function(node, self.frame)
            case ast.ClassDef():
                self.frame.known[node.name] = UNKNOWN
            case ast.If():
                holds = truth(self._value(node.test))
                sides = [node.body, node.orelse]
                return self._any_of(sides if holds is None else [sides[not holds]])
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    bind(item.optional_vars, UNKNOWN, self.frame)
                return self._any_of([node.body, []])
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.Match():
                return self._any_of([*(case.body for case in node.cases), []])
        return True

    def _any_of(
        self, blocks: Sequence[Sequence[ast.stmt]], ends: Sequence[_Variables] = ()
    ) -> bool:
        start, ends = self.frame.known, list(ends)
        for block in blocks:
            self.frame.known = dict(start)
            if self.block(block):
                ends.append(self.frame.known)
        names = {name for end in ends for name in end}
        merged = {name: either(end[name] for end in ends if name in end) for name in names}
        self.frame.known = merged if ends else start
        return bool(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        if not isinstance(node, ast.While):
            iterable = self._value(node.iter)
            bind(node.target, iterable if isinstance(iterable, Lacking) else UNKNOWN, self.frame)
        # The second round sees what the first may have changed.
        for _ in range(2):
            self._any_of([node.body, []])
        return self._any_of([node.orelse, []])

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        start, doubts = self.frame.known, self.doubts
        self.frame.known = dict(start)
        completes = self.block(node.body)
        handlers = [handler.body for handler in node.handlers] if self.doubts > doubts else []
        ends = [self.frame.known] if completes and self.block(node.orelse) else []
        self.frame.known = start
        return self._any_of(handlers, ends) and self.block(node.finalbody)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name = alias.asname or alias.name
                value = self.evaluator.imported(self.frame.source.imported_by(node), alias.name)
            else:
                name = alias.asname or alias.name.partition(".")[0]
                value = self.evaluator.imported(alias.name if alias.asname else name)
            self.frame.known[name] = value
            self.doubts += not operations.is_described(value)
