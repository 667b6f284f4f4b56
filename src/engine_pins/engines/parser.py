"""Trace the code that builds an engine's argument parser, and collect its `add_argument` calls.

The evaluator gives the values. This adds what it leaves out: statements that change something.
"""

import ast
import builtins
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine_pins.engines.annotations import as_json
from engine_pins.engines.options import Option, Takes, as_keyword
from engine_pins.engines.source import ReleaseModules, StartUpEvaluator, head_name
from engine_pins.python.follow import bind
from engine_pins.python.scopes import Scope, inner_scope
from engine_pins.python.source import last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    External,
    Function,
    Symbolic,
    Value,
    elements,
    identity,
    is_concrete,
)

PARSER = Symbolic()
"""The parser, or one of its groups."""
BOOLEAN = "BooleanOptionalAction"

_MAKES_PARSER = ("add_parser", "add_argument_group", "add_mutually_exclusive_group")
_SWITCHES = (BOOLEAN, "store_true", "store_false", "store_const", "count", "version", "help")
_COUNTS: dict[Value, Takes] = {None: "one", 0: "nothing", 1: "one", "?": "optional", "+": "some"}
_MAX_DEPTH = 12
_MAX_STEPS = 200_000


class Declaration(NamedTuple):
    """One call of `add_argument`. UNKNOWN among its keywords stands for any others."""

    names: Sequence[str]
    keywords: Mapping[Value, Value]

    @property
    def is_flag(self) -> bool:
        return self.names[0].startswith("-")

    def named(self, keyword: str) -> Value:
        """The value, with a type or an action from outside the release as its bare name."""
        value = self.keywords.get(keyword)
        return identity(value)[1] if isinstance(value, External) else value

    def option(self) -> Option:
        """As far as argparse itself gives it a meaning."""
        name = next((name for name in self.names if name.startswith("--")), self.names[0])
        kind, choices, setting = self.named("type"), self.named("choices"), self.named("dest")
        is_closed = isinstance(choices, list | tuple | set | dict) and is_concrete(choices)
        unset = False if self.named("action") == "store_true" else UNKNOWN
        words = [str(choice) for choice in choices] if is_closed else []
        return Option(
            name,
            takes=self._takes(),
            choices=(sorted(words) if isinstance(choices, set) else words) or None,
            numeric=kind in ("int", "float"),
            is_json=kind == "loads",
            normalised=kind not in (None, "str", "int", "float"),
            setting=setting if isinstance(setting, str) else as_keyword(name),
            default=as_json(self.keywords.get("default", unset)),
            deprecated=self.named("deprecated") is True,
        )

    def spellings(self) -> list[str]:
        spellings = list(self.names)
        if self.named("action") == BOOLEAN:
            spellings += [f"--no-{name[2:]}" for name in self.names if name.startswith("--")]
        return spellings

    def _takes(self) -> Takes:
        action, count = self.named("action"), self.named("nargs")
        if action in _SWITCHES:
            return "nothing"
        is_open = UNKNOWN in self.keywords or (count is None and isinstance(action, Symbolic))
        return "any" if is_open else _COUNTS.get(count, "any")


class ParserTrace(StartUpEvaluator):
    """Runs both sides of every branch, and enters each function that is given the parser."""

    def __init__(self, release: ReleaseModules) -> None:
        super().__init__(release)
        self.declarations: list[Declaration] = []
        self.gaps: list[str] = []
        self._depth = self._steps = 0
        self._has_parsed = False

    def run_module(self, name: str) -> None:
        """As `python -m` would."""
        module = self.release.scope(f"{name}.__main__") or self.release.scope(name)
        if module is None:
            return
        for statement in module.source.tree.body:
            if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
                # As a function's body, since to the evaluator no module is the main one.
                (main,) = ast.parse("def main(): ...").body
                assert isinstance(main, ast.FunctionDef)
                main.body = statement.body
                self._enter(Function(main, module), [], {})

    def run_method(self, cls: Class, name: str) -> None:
        self._call_method(self.release.lineage(cls), cls, name, [PARSER], {})

    def all_gaps(self) -> list[str]:
        if any(declaration.is_flag for declaration in self.declarations):
            return list(dict.fromkeys(self.gaps))
        return ["found no code that builds its argument parser"]

    def engine_call(self, call: ast.Call, scope: Scope) -> Value | None:
        """The result of a call that an engine's reader knows better. None for any other."""
        return None

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        if isinstance(node, ast.Call):
            result = self.engine_call(node, scope)
            if result is None:
                result = self._effect(node, scope)
            if result is not None:
                return result
        return super().value_or_raise(node, scope)

    def _run(self, statements: Sequence[ast.stmt], frame: Scope) -> None:
        for statement in statements:
            self._steps += 1
            if self._steps == _MAX_STEPS:
                self.gaps.append("the code that builds the parser is too long to follow")
            if self._has_parsed or self._steps >= _MAX_STEPS:
                return
            match statement:
                case ast.For(target=target, iter=iterable):
                    for item in elements(self.value(iterable, frame)):
                        bind(target, item, frame)
                        self._run(statement.body, frame)
                case ast.If() | ast.Try() | ast.While():
                    self._run([*statement.body, *statement.orelse], frame)
                case ast.With():
                    self._run(statement.body, frame)
                case _:
                    before = len(self.declarations)
                    self._run_simple(statement, frame)
                    if len(self.declarations) == before and _adds_argument(statement):
                        self._gap(statement, frame)

    def _run_simple(self, statement: ast.stmt, frame: Scope) -> None:
        match statement:
            case ast.Expr(value=ast.Call() as call):
                # What it returns is dropped, so there is no need to follow it for that.
                if self.engine_call(call, frame) is None:
                    self._effect(call, frame)
            case ast.Expr(value=value):
                self.value(value, frame)
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                self._store(target, self.value(value, frame), frame)
            case ast.AugAssign(target=target):
                self._store(target, UNKNOWN, frame)
            case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]):
                _change(self.value(owner, frame), "pop", [self.value(key, frame)])
            case ast.Return(value=ast.expr() as value):
                frame.known["return"] = self.value(value, frame)

    def _store(self, target: ast.expr, value: Value, frame: Scope) -> None:
        bind(target, value, frame)
        if isinstance(target, ast.Subscript):
            table, key = self.value(target.value, frame), self.value(target.slice, frame)
            if isinstance(table, dict) and isinstance(key, str):
                table[key] = value

    def _effect(self, call: ast.Call, scope: Scope) -> Value | None:
        """Make a call that builds the parser, or changes its keywords. None for any other."""
        name = head_name(call)
        if name in _MAKES_PARSER or name.endswith("ArgumentParser"):
            return PARSER
        if name == "add_argument":
            self._declare(call, scope)
            return UNKNOWN
        if isinstance(call.func, ast.Attribute) and _starts_at_local(call.func.value, scope):
            owner = self.value(call.func.value, scope)
            if owner is PARSER:
                self._has_parsed |= name.startswith("parse_")
                if name.startswith("parse_known"):
                    self._gap(call, scope)
                return UNKNOWN
            if isinstance(owner, dict | list | set):
                return _change(owner, name, self._arguments(call, scope)[0])
        return self._enter_builder(call, scope)

    def _declare(self, call: ast.Call, scope: Scope) -> None:
        names, keywords = self._arguments(call, scope)
        known = [name for name in names if isinstance(name, str)]
        if not known or len(known) < len(names) or UNKNOWN in keywords:
            self._gap(call, scope)
        if known:
            self.declarations.append(Declaration(known, keywords))

    def _enter_builder(self, call: ast.Call, scope: Scope) -> Value | None:
        name = head_name(call)
        is_entry = isinstance(call.func, ast.Name) and (
            name.endswith("main") or ("parse" in name and "choices" not in name and not call.args)
        )
        if hasattr(builtins, name) or not (is_entry or _is_given_local(call, scope)):
            return None
        arguments, keywords = self._arguments(call, scope)
        given = [*arguments, *keywords.values()]
        if not (is_entry or PARSER in given or any(isinstance(each, dict) for each in given)):
            return None
        if isinstance(call.func, ast.Attribute):
            cls, candidates = self._receiver(call.func.value, scope)
            if cls:
                return self._call_method(candidates, cls, name, arguments, keywords)
        function = self.value(call.func, scope)
        if isinstance(function, Function):
            return self._enter(function, arguments, keywords)
        if PARSER in given:
            self._gap(call, scope)
        return UNKNOWN

    def _receiver(self, node: ast.expr, scope: Scope) -> tuple[Class | None, list[Class]]:
        """The class that a method is called on, and those that may define the method."""
        is_super = head_name(node) == "super"
        own = scope.known.get("cls", scope.known.get("self"))
        cls = own if is_super else self.value(node, scope)
        if not isinstance(cls, Class):
            return None, []
        lineage = self.release.lineage(cls)
        nodes: list[ast.AST | None] = [each.node for each in lineage]
        if is_super and scope.parent and scope.parent.node in nodes:
            return cls, lineage[nodes.index(scope.parent.node) + 1 :]
        return cls, lineage

    def _call_method(
        self,
        candidates: Sequence[Class],
        cls: Class,
        name: str,
        arguments: list[Value],
        keywords: dict[Value, Value],
    ) -> Value:
        for owner in candidates:
            for method in owner.node.body:
                if isinstance(method, ast.FunctionDef) and method.name == name:
                    is_static = "staticmethod" in map(head_name, method.decorator_list)
                    bound = arguments if is_static else [cls, *arguments]
                    return self._enter(Function(method, self.classes.scope(owner)), bound, keywords)
        if PARSER in arguments:
            self.gaps.append(f"the method {name} was not found")
        return UNKNOWN

    def _enter(
        self, function: Function, arguments: list[Value], keywords: dict[Value, Value]
    ) -> Value:
        frame = inner_scope(function.node, function.scope)
        if self._depth >= _MAX_DEPTH:
            self._gap(function.node, frame)
            return UNKNOWN
        declared = function.node.args
        parameters = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        frame.known = dict.fromkeys(parameters, UNKNOWN)
        frame.known.update(zip(parameters, arguments, strict=False))
        frame.known.update(keywords)
        self._depth += 1
        self._run(function.node.body, frame)
        self._depth -= 1
        result = frame.known.get("return")
        return UNKNOWN if result is None else result

    def _arguments(self, call: ast.Call, scope: Scope) -> tuple[list[Value], dict[Value, Value]]:
        arguments = elements(self.value(ast.List(call.args), scope))
        keywords: dict[Value, Value] = {}
        for keyword in call.keywords:
            value = self.value(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                keywords.update(value if isinstance(value, dict) else {UNKNOWN: UNKNOWN})
        return arguments, keywords

    def _gap(self, node: ast.stmt | ast.expr, scope: Scope) -> None:
        self.gaps.append(f"can't follow {self.release.paths[scope.source.name]}:{node.lineno}")


def _adds_argument(statement: ast.stmt) -> bool:
    return any(last_name(node) == "add_argument" for node in ast.walk(statement))


def _starts_at_local(node: ast.expr, scope: Scope) -> bool:
    """Anything else is no value of the trace's, and to evaluate it could read much source."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name) and any(node.id in each.known for each in scope.outward())


def _is_given_local(call: ast.Call, scope: Scope) -> bool:
    for node in (*call.args, *(keyword.value for keyword in call.keywords)):
        if isinstance(node, ast.Call) or _starts_at_local(node, scope):
            return True
    return False


def _change(table: Value, method: str, arguments: Sequence[Value]) -> Value | None:
    """Call a method that changes or copies a container. None for any other method."""
    match table, method, arguments:
        case dict(), "pop", [str(key), *default]:
            removed = table.pop(key, default[0] if default else UNKNOWN)
            return UNKNOWN if removed is None else removed
        case dict(), "update", [more]:
            table.update(more if isinstance(more, dict) else {UNKNOWN: UNKNOWN})
        case dict() | list() | set(), "copy", []:
            return table.copy()
        case list(), "remove", [item] if item in table:
            table.remove(item)
        case list(), "append" | "insert", [*_, item]:
            table.append(item)
        case list(), "extend", [more]:
            table.extend(elements(more))
        case set(), "add", [item]:
            table.add(item if isinstance(item, str) else UNKNOWN)
        case set(), "update", _:
            table.add(UNKNOWN)
        case _:
            return None
    return UNKNOWN
