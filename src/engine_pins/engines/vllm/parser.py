"""Trace the code that builds vLLM's argument parser, and collect its `add_argument` calls.

The code is read, not run. Strings, lists and dicts are followed; everything else is UNKNOWN.
"""

import ast
import builtins
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from engine_pins.engines.modules import Definition, Module, imports_of, last_name
from engine_pins.engines.vllm.configs import Configs, Field

UNKNOWN = object()
PARSER = object()

_MAX_DEPTH = 12
_MAX_STEPS = 200_000
_STRING_METHODS = ("replace", "removeprefix", "removesuffix", "lstrip")


@dataclass(slots=True)
class _Frame:
    module: Module
    names: dict[str, Any] = field(default_factory=dict)
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)
    owner: ast.ClassDef | None = None
    result: Any = UNKNOWN


class ParserTrace:
    def __init__(self, configs: Configs) -> None:
        self.configs = configs
        self.modules = configs.modules
        self.arguments: list[tuple[list[str], dict[str, Any]]] = []
        """Each call's names and keywords. The keyword `field` is the config field it came from."""
        self.gaps: list[str] = []
        self._depth = self._steps = 0
        self._has_parsed = False

    def run_main(self, module: Module) -> None:
        for statement in module.tree.body:
            if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
                self._run(statement.body, _Frame(module))

    def run_method(self, cls: Definition, name: str) -> None:
        self._call_method(cls, name, [PARSER], {})

    def _run(self, statements: Sequence[ast.stmt], frame: _Frame) -> None:
        for statement in statements:
            self._steps += 1
            if self._has_parsed:
                return
            if self._steps > _MAX_STEPS:
                self.gaps.append("the code that builds the parser is too long to follow")
                self._has_parsed = True
            match statement:
                case ast.Expr(value=value):
                    self._value(value, frame)
                case (
                    ast.Assign(targets=[target], value=value)
                    | ast.AnnAssign(target=target, value=ast.expr() as value)
                ):
                    self._store(target, self._value(value, frame), frame)
                case ast.AugAssign(target=target):
                    self._store(target, UNKNOWN, frame)
                case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]):
                    self._method(self._value(owner, frame), "pop", [self._value(key, frame)])
                case ast.Return(value=ast.expr() as value):
                    frame.result = self._value(value, frame)
                case ast.ImportFrom():
                    frame.imports.update(imports_of(frame.module, statement))
                case ast.For(target=target, iter=iterable):
                    items = self._value(iterable, frame)
                    for item in list(items) if isinstance(items, list | dict) else [UNKNOWN]:
                        self._store(target, item, frame)
                        self._run(statement.body, frame)
                case ast.If() | ast.Try() | ast.While():
                    self._run([*statement.body, *statement.orelse], frame)
                case ast.With():
                    self._run(statement.body, frame)
                case _ if "add_argument" in ast.unparse(statement):
                    self._gap(statement, frame)

    def _store(self, target: ast.expr, value: Any, frame: _Frame) -> None:
        match target:
            case ast.Name(id=name):
                frame.names[name] = value
            case ast.Tuple(elts=targets):
                fits = isinstance(value, list) and len(value) == len(targets)
                for position, inner in enumerate(targets):
                    self._store(inner, value[position] if fits else UNKNOWN, frame)
            case ast.Subscript(value=owner, slice=index):
                container, key = self._value(owner, frame), self._value(index, frame)
                if isinstance(container, dict) and isinstance(key, str):
                    container[key] = value

    def _value(self, node: ast.AST, frame: _Frame) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return frame.names[name] if name in frame.names else self._global(name, frame)
            case ast.Attribute(attr="BooleanOptionalAction" as name):
                return name
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._values(items, frame)
            case ast.Dict(keys=keys, values=values):
                names = [self._value(key, frame) if key else None for key in keys]
                return self._keywords(list(zip(names, values, strict=True)), frame)
            case ast.JoinedStr(values=parts):
                texts = self._values(parts, frame)
                return "".join(texts) if all(isinstance(text, str) for text in texts) else UNKNOWN
            case ast.FormattedValue(value=inner):
                return self._value(inner, frame)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                first, second = self._value(left, frame), self._value(right, frame)
                adds = type(first) is type(second) and isinstance(first, str | list)
                return first + second if adds else UNKNOWN
            case ast.Subscript(value=owner, slice=index):
                container, key = self._value(owner, frame), self._value(index, frame)
                is_lookup = isinstance(container, dict) and isinstance(key, str)
                return container.get(key, UNKNOWN) if is_lookup else UNKNOWN
            case ast.Call():
                return self._call(node, frame)
        if "add_argument" in ast.unparse(node):
            self._gap(node, frame)
        return UNKNOWN

    def _values(self, nodes: Sequence[ast.expr], frame: _Frame) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self._value(node.value, frame)
                values += spread if isinstance(spread, list) else [UNKNOWN]
            else:
                values.append(self._value(node, frame))
        return values

    def _keywords(self, pairs: Sequence[tuple[Any, ast.expr]], frame: _Frame) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for name, node in pairs:
            # A default can be anything, and to find out what would parse half of the release.
            value = UNKNOWN if name == "default" else self._value(node, frame)
            if isinstance(name, str):
                keywords[name] = value
            else:
                keywords.update(value if isinstance(value, dict) else {"**": UNKNOWN})
        return keywords

    def _global(self, name: str, frame: _Frame) -> Any:
        if name in ("int", "float", "str", "BooleanOptionalAction"):
            return name
        if name in frame.imports:
            origin, name = frame.imports[name]
            found = self.modules.resolve(self.modules.get(origin), name)
        else:
            found = self.modules.resolve(frame.module, name)
        if found and isinstance(found.node, ast.Constant | ast.List | ast.Tuple):
            return self._nested(found, lambda: self._value(found.node, _Frame(found.module)))
        return found or UNKNOWN

    def _call(self, call: ast.Call, frame: _Frame) -> Any:
        name, function = last_name(call), call.func
        if name in ("add_parser", "add_argument_group", "add_mutually_exclusive_group"):
            return PARSER
        if name.endswith("ArgumentParser"):
            return PARSER
        arguments = self._values(call.args, frame)
        keywords = self._keywords([(item.arg, item.value) for item in call.keywords], frame)
        given = [*arguments, *keywords.values()]
        if name == "add_argument":
            if not arguments or "**" in keywords or not all(type(a) is str for a in arguments):
                self._gap(call, frame)
            self.arguments.append(([word for word in arguments if isinstance(word, str)], keywords))
            return UNKNOWN
        if name in ("get_kwargs", "get_args") and given and isinstance(given[0], Definition):
            return self._introspect(name, given[0])
        builds = any(value is PARSER or isinstance(value, dict) for value in given)
        if isinstance(function, ast.Name):
            if builds or name == "main" or ("parse" in name and not given):
                target = self._value(function, frame)
                if isinstance(target, Definition) and isinstance(target.node, ast.FunctionDef):
                    return self._enter(target.node, _Frame(target.module), arguments, keywords)
        elif isinstance(function, ast.Attribute):
            if last_name(function.value) == "super":
                cls, after = frame.names.get("cls", frame.names.get("self")), frame.owner
                return self._call_method(cls, name, arguments, keywords, after)
            # A platform plugin may add flags, but none of them is the release's own.
            if last_name(function.value).endswith("platform"):
                return UNKNOWN
            is_local = not isinstance(function.value, ast.Name) or function.value.id in frame.names
            owner = self._value(function.value, frame) if builds or is_local else UNKNOWN
            if owner is PARSER:
                self._has_parsed |= name.startswith("parse_")
            elif isinstance(owner, str | list | dict):
                return self._method(owner, name, arguments)
            elif builds and isinstance(owner, Definition):
                return self._call_method(owner, name, arguments, keywords)
        if PARSER in given and not hasattr(builtins, name):
            self._gap(call, frame)
        return UNKNOWN

    def _call_method(
        self,
        cls: Any,
        name: str,
        arguments: list[Any],
        keywords: dict[str, Any],
        after: ast.ClassDef | None = None,
    ) -> Any:
        lineage = list(self.modules.lineage(cls)) if isinstance(cls, Definition) else []
        start = next((i + 1 for i, (_, owner) in enumerate(lineage) if owner is after), 0)
        for module, owner in lineage[start:]:
            for method in owner.body:
                if isinstance(method, ast.FunctionDef) and method.name == name:
                    is_static = "staticmethod" in map(last_name, method.decorator_list)
                    bound = arguments if is_static else [cls, *arguments]
                    return self._enter(method, _Frame(module, owner=owner), bound, keywords)
        if PARSER in arguments:
            self.gaps.append(f"the method {name} was not found")
        return UNKNOWN

    def _enter(
        self, function: ast.FunctionDef, frame: _Frame, given: list[Any], keywords: dict[str, Any]
    ) -> Any:
        parameters = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)]
        frame.names = dict.fromkeys(parameters, UNKNOWN)
        frame.names.update(zip(parameters, given, strict=False), **keywords)
        self._nested(Definition(frame.module, function), lambda: self._run(function.body, frame))
        return frame.result

    def _nested(self, where: Definition, work: Any) -> Any:
        if self._depth >= _MAX_DEPTH:
            self._gap(where.node, _Frame(where.module))
            return UNKNOWN
        self._depth += 1
        result = work()
        self._depth -= 1
        return result

    def _method(self, owner: Any, name: str, arguments: list[Any]) -> Any:
        first = arguments[0] if arguments else None
        if isinstance(owner, dict):
            if name == "items":
                return [list(item) for item in owner.items()]
            if name in ("pop", "get") and isinstance(first, str):
                return getattr(owner, name)(first, arguments[1] if arguments[1:] else UNKNOWN)
            if name == "update":
                owner.update(first if isinstance(first, dict) else {"**": UNKNOWN})
            elif name == "copy":
                return dict(owner)
        elif isinstance(owner, list):
            if name == "remove" and first in owner:
                owner.remove(first)
            elif name in ("append", "extend", "insert"):
                owner.append(first if name == "append" else UNKNOWN)
        elif name in _STRING_METHODS and {type(argument) for argument in arguments} == {str}:
            with suppress(TypeError):
                return getattr(owner, name)(*arguments)
        return UNKNOWN

    def _introspect(self, function: str, subject: Definition) -> Any:
        if function == "get_args":
            hints = self.configs.hints(subject.module, subject.node)
            return UNKNOWN if hints.types or hints.classes else hints.literals
        fields = self.configs.fields(subject)
        return {name: _keywords_of(item) for name, item in fields.items()} or UNKNOWN

    def _gap(self, node: ast.AST, frame: _Frame) -> None:
        where = f"{self.modules.paths[frame.module.name]}:{getattr(node, 'lineno', 1)}"
        self.gaps.append(f"can't follow {where}")


def _keywords_of(item: Field) -> dict[str, Any]:
    """What vLLM's `get_kwargs` gives argparse for a field."""
    hints = item.hints
    keywords: dict[str, Any] = {"field": item, "help": ""}
    plain = hints.types - {"None"}
    if hints.classes:
        return keywords
    if hints.types == {"bool", "str", "None"}:
        keywords["nargs"] = "?"
    elif "bool" in plain:
        keywords["action"] = "BooleanOptionalAction"
    elif hints.literals:
        if not plain & {"str", "Any"}:
            keywords["choices"] = list(hints.literals)
    elif hints.items:
        keywords["nargs"] = "+"
        if hints.items.literals and not hints.items.types:
            keywords["choices"] = list(hints.items.literals)
    elif plain in ({"int"}, {"float"}):
        keywords["type"] = plain.pop()
    return keywords
