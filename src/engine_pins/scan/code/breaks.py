"""The imports, and attributes of imported modules, that fail in one source file."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine_pins.python.scopes import Scope
from engine_pins.python.source import Source, dotted_name, last_name, strings_in
from engine_pins.python.values import Module, identity, options
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE, MISSING_MODULE, MISSING_NAME, Guards
from engine_pins.scan.code.uses import Context, Expression, Import
from engine_pins.scan.view.answers import GATED, NO, PATCHED, YES, Answer, unknown
from engine_pins.scan.view.modules import View

_IMPORTERS = {"import_module": "importlib", "__import__": "builtins"}


class Symbol(NamedTuple):
    module: str
    name: str = ""
    """Empty for the module itself."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0]


class Verdict(NamedTuple):
    """On one use of a symbol. "No" means that it fails there, unhandled."""

    symbol: Symbol
    answer: Answer
    line: int
    in_function: bool
    lacks_module: bool = False


class Judge:
    def __init__(self, view: View, guards: Guards, vanished: Iterable[str] = ()) -> None:
        """The `vanished` top-level modules were a scanned package's, and are now nobody's."""
        self._view, self._guards = view, guards
        self._vanished = frozenset(vanished)

    def exists(self, symbol: Symbol) -> Answer:
        return NO if symbol.top_level in self._vanished else self._view.can_import(*symbol)

    def verdicts(self, source: Source, uses: list[Import | Expression]) -> Iterator[Verdict]:
        patched = patched_names(source, uses)
        for use in uses:
            if isinstance(use, Import):
                symbol = Symbol(use.module, use.name)
                if self.is_scanned(symbol):
                    yield self._verdict(symbol, use.line, use.context, MISSING_NAME, patched)
            elif isinstance(node := use.node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                yield from self._attribute(node, use.context, patched)
            elif isinstance(node, ast.Call) and node.args and last_name(node.func) in _IMPORTERS:
                yield from self._by_string(node, use.context, patched)

    def _by_string(self, call: ast.Call, context: Context, patched: set[str]) -> Iterator[Verdict]:
        value, scope = self._view.evaluator.value, context.scope
        package, function = identity(value(call.func, scope))
        if _IMPORTERS.get(function) == package:
            module = value(call.args[0], scope)
            if isinstance(module, str) and self.is_scanned(Symbol(module)):
                yield self._verdict(Symbol(module), call.lineno, context, MISSING_MODULE, patched)

    def _attribute(
        self, node: ast.Attribute, context: Context, patched: set[str]
    ) -> Iterator[Verdict]:
        root = dotted_name(node).partition(".")[0]
        kinds = {binding.kind for binding in context.scope.bindings_of(root)}
        if not kinds & {"import", "assign"}:
            return
        values = options(self._view.evaluator.value(node.value, context.scope))
        modules = [value for value in values if value is not None]
        if len(modules) == 1 and isinstance(modules[0], Module):
            symbol = Symbol(modules[0].name, node.attr)
            if self.is_scanned(symbol):
                line = node.end_lineno or node.lineno
                yield self._verdict(symbol, line, context, MISSING_ATTRIBUTE, patched)

    def is_scanned(self, symbol: Symbol) -> bool:
        owner = self._view.installation.owner(str(symbol))
        return bool(owner) or symbol.top_level in self._vanished

    def _verdict(
        self, symbol: Symbol, line: int, context: Context, errors: frozenset[str], patched: set[str]
    ) -> Verdict:
        answer = self.exists(symbol)
        lacks_module = answer is NO and self.exists(Symbol(symbol.module)) is NO
        if answer is not YES:
            fails = self._guards.fails(context, MISSING_MODULE if lacks_module else errors, line)
            if fails is False:
                answer = YES
            elif answer is NO and {symbol.module if lacks_module else symbol.name} & patched:
                answer = unknown(PATCHED)
            elif answer is NO and fails is None:
                answer = unknown(GATED)
        return Verdict(symbol, answer, line, context.in_function, lacks_module)


def spelled(node: ast.expr, scope: Scope) -> list[str]:
    """The dotted names that an expression stands for, by the file's imports alone."""
    root, dot, rest = dotted_name(node).partition(".")
    imports = (binding for binding in scope.bindings_of(root) if binding.kind == "import")
    return [f"{Symbol(binding.module, binding.name)}{dot}{rest}" for binding in imports]


def patched_names(source: Source, uses: list[Import | Expression]) -> set[str]:
    """What a file may add to other modules: attributes that it sets, and `sys.modules` entries."""
    names: set[str] = set()
    for use in uses:
        node = use.node if isinstance(use, Expression) else None
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            roots = use.context.scope.bindings_of(dotted_name(node).partition(".")[0])
            names.update(node.attr for binding in roots if binding.kind == "import")
        elif isinstance(node, ast.Call) and (
            last_name(node.func) == "setattr" or any(w.arg == "create" for w in node.keywords)
        ):
            names.update(text.rpartition(".")[2] for text in strings_in(node))
    if source.mentions("sys.modules"):
        for part in ast.walk(source.tree):
            is_write = isinstance(part, ast.Call) or isinstance(getattr(part, "ctx", 0), ast.Store)
            if is_write and isinstance(part, ast.Call | ast.Subscript):
                names |= strings_in(part) if "sys.modules" in ast.unparse(part) else set()
    return names
