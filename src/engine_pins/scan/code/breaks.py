"""The imports, and attributes of imported modules, that fail in one source file."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope
from engine_pins.python.source import Source, dotted_name, last_name, strings_in
from engine_pins.python.values import Module, identity, options
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE, MISSING_MODULE, MISSING_NAME, Guards
from engine_pins.scan.code.uses import Context, Expression, Import
from engine_pins.scan.view.answers import GATED, NO, PATCHED, YES, Answer, unknown
from engine_pins.scan.view.modules import View

_IMPORTERS = {"import_module": "importlib", "__import__": "builtins"}


class Symbol(NamedTuple):
    """A module, or a name in one."""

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
    """Says of each use of a scanned package's name whether it fails."""

    def __init__(
        self,
        view: View,
        guards: Guards,
        vanished: Iterable[str] = (),
        evaluator: Evaluator | None = None,
    ) -> None:
        """The `vanished` top-level modules were a scanned package's, and are now nobody's."""
        self._view = view
        self._guards = guards
        self._vanished = frozenset(vanished)
        self._evaluator = evaluator or view.evaluator

    def exists(self, symbol: Symbol) -> Answer:
        return NO if symbol.top_level in self._vanished else self._view.can_import(*symbol)

    def is_scanned(self, symbol: Symbol) -> bool:
        owner = self._view.installation.owner(str(symbol))
        return bool(owner) or symbol.top_level in self._vanished

    def verdicts(self, source: Source, uses: list[Import | Expression]) -> Iterator[Verdict]:
        patched = patched_names(source, uses)
        return filter(None, (self.verdict(use, patched) for use in uses))

    def verdict(self, use: Import | Expression, patched: set[str]) -> Verdict | None:
        """None for a use of something else."""
        node, symbol = use.node, None
        line, errors = node.lineno, MISSING_MODULE
        if isinstance(use, Import):
            symbol, errors = Symbol(use.module, use.name), MISSING_NAME
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            symbol = self._module_attribute(node, use.context.scope)
            line, errors = node.end_lineno or line, MISSING_ATTRIBUTE
        elif isinstance(node, ast.Call) and node.args and last_name(node.func) in _IMPORTERS:
            symbol = self._imported_by_string(node, use.context.scope)
        if symbol and self.is_scanned(symbol):
            return self._verdict(symbol, line, use.context, errors, patched)
        return None

    def _imported_by_string(self, call: ast.Call, scope: Scope) -> Symbol | None:
        package, function = identity(self._evaluator.value(call.func, scope))
        module = self._evaluator.value(call.args[0], scope)
        is_import = _IMPORTERS.get(function) == package
        return Symbol(module) if is_import and isinstance(module, str) else None

    def _module_attribute(self, node: ast.Attribute, scope: Scope) -> Symbol | None:
        root = dotted_name(node).partition(".")[0]
        if not {binding.kind for binding in scope.bindings_of(root)} & {"import", "assign"}:
            return None
        values = options(self._evaluator.value(node.value, scope))
        modules = [value for value in values if value is not None]
        if len(modules) == 1 and isinstance(modules[0], Module):
            return Symbol(modules[0].name, node.attr)
        return None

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


def patched_names(source: Source, uses: Sequence[Import | Expression]) -> set[str]:
    """What a file may add to other modules: attributes that it sets, and `sys.modules` entries."""
    names: set[str] = set()
    for use in uses:
        node = use.node if isinstance(use, Expression) else None
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            roots = use.context.scope.bindings_of(dotted_name(node).partition(".")[0])
            names.update(node.attr for binding in roots if binding.kind == "import")
        elif isinstance(node, ast.Call) and (
            dotted_name(node.func) == "setattr"
            or any(word.arg in ("create", "raising") for word in node.keywords)
        ):
            names.update(text.rpartition(".")[2] for text in strings_in(node))
    if source.mentions("sys.modules"):
        for part in ast.walk(source.tree):
            is_write = isinstance(part, ast.Call) or isinstance(getattr(part, "ctx", 0), ast.Store)
            if is_write and isinstance(part, ast.Call | ast.Subscript):
                names |= strings_in(part) if "sys.modules" in ast.unparse(part) else set()
    return names
