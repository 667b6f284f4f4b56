"""Where each name of a module, class or function is bound, and under which branches."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from engine_pins.python.source import FunctionNode, Source, last_name
from engine_pins.python.values import Value

GROWING_METHODS = frozenset({"append", "extend", "add", "update", "insert", "setdefault"})
STAR = "*"
_SUPPRESSORS = ("suppress", "raises", "assertRaises", "assertRaisesRegex")

Kind = Literal["assign", "loop", "define", "import", "declare", "grow", "delete", "opaque"]


class Branch(NamedTuple):
    """One block of a compound statement, which may or may not run."""

    statement: ast.stmt
    block: list[ast.stmt]


class Binding(NamedTuple):
    """One statement that gives a name a value, adds to it or deletes it."""

    kind: Kind
    node: ast.AST | None
    """The value, the iterable, the definition, the annotation or the growing statement."""
    position: tuple[int, int] = (0, 0)
    """From where on it holds."""
    branches: tuple[Branch, ...] = ()
    unpack: tuple[int, ...] = ()
    module: str = ""
    name: str = ""
    """An import is `from module import name`, or with no name the module. A parameter has one."""


@dataclass(eq=False)
class Scope:
    """The names of one module, class, function or comprehension."""

    source: Source
    parent: "Scope | None" = None
    node: ast.AST | None = None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    known: dict[str, Value] = field(default_factory=dict)
    """The variables of a call that is being followed."""

    def outward(self) -> Iterator["Scope"]:
        """The scopes in which a name is looked for. A class's is hidden from those inside it."""
        yield self
        scope = self.parent
        while scope:
            if not isinstance(scope.node, ast.ClassDef):
                yield scope
            scope = scope.parent

    def bindings_of(self, name: str) -> list[Binding]:
        return next((s.bindings[name] for s in self.outward() if name in s.bindings), [])


@lru_cache(maxsize=512)
def outline_scope(source: Source) -> Scope:
    return module_scope(source)


def module_scope(source: Source) -> Scope:
    scope = Scope(source)
    _Collector(scope).block(source.tree.body, ())
    for name in source.declared_global:
        # A function may bind it at any time, or never.
        sometime = Branch(ast.Global([name]), [])
        scope.bindings.setdefault(name, []).append(Binding("opaque", None, branches=(sometime,)))
    return scope


def inner_scope(node: ast.AST, parent: Scope) -> Scope:
    """The scope of a class, a function, a lambda or a comprehension."""
    scope = Scope(parent.source, parent, node)
    collector = _Collector(scope)
    if isinstance(node, FunctionNode | ast.Lambda):
        for parameter in (*parameters(node.args), node.args.vararg, node.args.kwarg):
            if parameter:
                plain = parameter not in (node.args.vararg, node.args.kwarg)
                annotation = parameter.annotation if plain else None
                collector.add(parameter.arg, Binding("declare", annotation, name=parameter.arg))
    if isinstance(node, FunctionNode | ast.ClassDef):
        collector.block(node.body, ())
    for generator in getattr(node, "generators", ()):
        collector.target(generator.target, Binding("loop", generator.iter))
    return scope


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]


def grown_name(node: ast.AST) -> str | None:
    """The variable whose container this statement adds to."""
    target: ast.expr | None = None
    if isinstance(node, ast.AugAssign):
        target = node.target
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        target = node.targets[0]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and method.attr in GROWING_METHODS:
            target = method.value
    while isinstance(target, ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None


def is_suppress(item: ast.withitem) -> bool:
    call = item.context_expr
    return isinstance(call, ast.Call) and last_name(call.func) in _SUPPRESSORS


class _Collector:
    """Goes through a scope's statements, and records each binding."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.has_walrus = scope.source.mentions(":=")

    def add(self, name: str, binding: Binding) -> None:
        self.scope.bindings.setdefault(name, []).append(binding)

    def block(self, block: Sequence[ast.stmt], branches: tuple[Branch, ...]) -> None:
        for node in block:
            self._statement(node, Binding("opaque", None, _end(node), branches))

    def target(self, target: ast.AST | None, binding: Binding) -> None:
        if isinstance(target, ast.Name):
            self.add(target.id, binding)
        elif isinstance(target, ast.Starred):
            self.target(target.value, binding._replace(kind="opaque"))
        elif isinstance(target, ast.Tuple | ast.List):
            if any(isinstance(part, ast.Starred) for part in target.elts):
                binding = binding._replace(kind="opaque")
            for position, part in enumerate(target.elts):
                self.target(part, binding._replace(unpack=(*binding.unpack, position)))

    def _statement(self, node: ast.stmt, here: Binding) -> None:
        if isinstance(node, FunctionNode | ast.ClassDef):
            self.add(node.name, here._replace(kind="define", node=node))
            return
        if self.has_walrus:
            self._walruses(node, here)
        if (grown := grown_name(node)) and grown in self.scope.bindings:
            self.add(grown, here._replace(kind="grow", node=node))
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, here._replace(kind="import"))
            case ast.Assign():
                for target in node.targets:
                    self.target(target, here._replace(kind="assign", node=node.value))
            case ast.AnnAssign(value=ast.expr()):
                self.target(node.target, here._replace(kind="assign", node=node))
            case ast.Delete():
                for target in node.targets:
                    self.target(target, here._replace(kind="delete"))
            case ast.stmt() if type(node).__name__ == "TypeAlias":
                self.target(getattr(node, "name", None), here)
            case _:
                self._compound(node, here)

    def _compound(self, node: ast.stmt, here: Binding) -> None:
        def under(block: list[ast.stmt]) -> tuple[Branch, ...]:
            return (*here.branches, Branch(node, block))

        match node:
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self.target(item.optional_vars, here._replace(position=_end(item.context_expr)))
                may_stop = any(map(is_suppress, node.items))
                self.block(node.body, under(node.body) if may_stop else here.branches)
            case ast.Try() | ast.TryStar():
                self.block([*node.body, *node.orelse], under(node.body))
                for handler in node.handlers:
                    if handler.name:
                        start = handler.lineno, 0
                        self.add(handler.name, Binding("opaque", None, start, under([])))
                    self.block(handler.body, under(handler.body))
                self.block(node.finalbody, here.branches)
            case ast.Match():
                for case in node.cases:
                    for part in ast.walk(case.pattern):
                        if name := getattr(part, "name", None) or getattr(part, "rest", None):
                            captured = Binding("opaque", None, _end(case.pattern), under(case.body))
                            self.add(name, captured)
                    self.block(case.body, under(case.body))
            case ast.If() | ast.While() | ast.For() | ast.AsyncFor():
                if isinstance(node, ast.For | ast.AsyncFor):
                    looped = Binding("loop", node.iter, _end(node.iter), under(node.body))
                    self.target(node.target, looped)
                self.block(node.body, under(node.body))
                self.block(node.orelse, under(node.orelse))

    def _import(self, node: ast.Import | ast.ImportFrom, here: Binding) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                module = self.scope.source.imported_by(node)
                self.add(alias.asname or alias.name, here._replace(module=module, name=alias.name))
            else:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                self.add(alias.asname or module, here._replace(module=module))

    def _walruses(self, node: ast.stmt, here: Binding) -> None:
        expressions = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        for part in (part for expression in expressions for part in ast.walk(expression)):
            if isinstance(part, ast.NamedExpr):
                maybe = (*here.branches, Branch(ast.Expr(part), []))
                self.target(part.target, Binding("assign", part.value, _end(part), maybe))


def _end(node: ast.stmt | ast.expr | ast.pattern) -> tuple[int, int]:
    return node.end_lineno or node.lineno, node.end_col_offset or 0
