"""Whether a name is bound once a block has run, and to what."""

import ast
import builtins
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from engine_pins.python import operations
from engine_pins.python.scopes import STAR, Binding, Scope, grown_name
from engine_pins.python.source import FunctionNode, fails, last_name, statements
from engine_pins.python.values import (
    CONTAINERS,
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Items,
    Truth,
    Value,
    agreed,
    either,
    elements,
    options,
)

if TYPE_CHECKING:
    from engine_pins.python.evaluate import Evaluator

_SEQUENCES = ("list", "List", "Sequence", "Iterable", "Iterator", "set", "Set")
_WRAPPERS = ("Optional", "Union", "Annotated", "Final")


class Names:
    """Looks names up for an evaluator, and remembers what each set of bindings gives."""

    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._values: dict[tuple[object, ...], Value] = {}
        self._conditions: dict[ast.expr, Truth] = {}

    def look_up(self, node: ast.Name, scope: Scope) -> Value:
        name = node.id
        for candidate in scope.outward():
            if name in candidate.known:
                return candidate.known[name]
            bindings = candidate.bindings.get(name, [])
            if candidate is scope:
                earlier = [b for b in bindings if b.position <= (node.lineno, node.col_offset)]
                if bindings and not earlier and isinstance(scope.node, FunctionNode):
                    return UNKNOWN
                bindings = earlier
            if bindings:
                return self.value(name, _seen_from(node.lineno, bindings), candidate)
        source = scope.source
        if name in ("__name__", "__package__"):
            return source.name if name == "__name__" else source.package
        if hasattr(builtins, name):
            return External(f"builtins.{name}")
        modules = self._evaluator.modules
        stars = (star.module for star in reversed(scope.bindings_of(STAR)))
        giver = next((star for star in stars if modules.exports(star, name)), None)
        return modules.value_of(giver, name) if giver else UNKNOWN

    def value(self, name: str, bindings: Sequence[Binding], scope: Scope) -> Value:
        key = scope, name, *map(id, bindings)
        if key not in self._values:
            self._values[key] = UNKNOWN  # What a definition in terms of itself sees.
            self._values[key] = self._value(name, bindings, scope)
        return self._values[key]

    def is_bound(
        self,
        bindings: Sequence[Binding],
        scope: Scope,
        star_gives: Callable[[str], Truth],
        state: Truth = False,
        depth: int = 0,
    ) -> Truth:
        """Follow one name's bindings, and the star imports among them, through the branches."""

        def statement_of(binding: Binding) -> ast.stmt | None:
            return binding.branches[depth].statement if len(binding.branches) > depth else None

        for statement, grouped in groupby(bindings, statement_of):
            group = list(grouped)
            if statement is not None:
                paths = self._paths(statement, scope) or [
                    *(binding.branches[depth].block for binding in group),
                    None,
                ]
                taken = [[b for b in group if b.branches[depth].block is path] for path in paths]
                state = agreed(self.is_bound(t, scope, star_gives, state, depth + 1) for t in taken)
                continue
            for binding in group:
                if binding.name == STAR:
                    state = state or (
                        state if (gives := star_gives(binding.module)) is False else gives
                    )
                elif binding.kind != "grow":
                    state = binding.kind != "delete"
        return state

    def annotated(self, node: ast.AST | None, scope: Scope) -> Value:
        """What a variable with this annotation holds."""
        match node:
            case None:
                return UNKNOWN
            case ast.Constant(value=None):
                return None
            case ast.Constant(value=str(text)):
                return self.annotated(_quoted_annotation(text), scope)
            case ast.BinOp(op=ast.BitOr()):
                return either(self.annotated(side, scope) for side in (node.left, node.right))
            case ast.Subscript():
                parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                generic = last_name(node.value)
                if generic in _SEQUENCES and parts:
                    return Items(self.annotated(parts[0], scope))
                if generic in _WRAPPERS:
                    wrapped = parts if generic == "Union" else parts[:1]
                    return either(self.annotated(part, scope) for part in wrapped)
                return self.annotated(node.value, scope)
        # A type checker's view: it sees the imports under TYPE_CHECKING.
        kind = self._evaluator.value(node, scope)
        if isinstance(node, ast.Name) and kind is UNKNOWN:
            imports = [b for b in scope.bindings_of(node.id) if b.kind == "import"]
            kind = either(self._bound_value(binding, scope) for binding in imports)
        return Instance(kind) if isinstance(kind, Class) else UNKNOWN

    def _paths(self, statement: ast.stmt, scope: Scope) -> list[list[ast.stmt] | None]:
        """The blocks of which one runs to its end; empty for a statement that may skip them all."""
        blocks: list[list[ast.stmt]] = []
        if isinstance(statement, ast.If):
            holds = self._holds(statement.test, scope)
            blocks = [statement.body, statement.orelse]
            blocks = blocks if holds is None else [blocks[not holds]]
        elif isinstance(statement, ast.Try | ast.TryStar):
            blocks = [statement.body, *(handler.body for handler in statement.handlers)]
        return [block for block in blocks if not fails(block)]

    def _holds(self, test: ast.expr, scope: Scope) -> Truth:
        if test not in self._conditions:
            self._conditions[test] = None
            self._conditions[test] = self._evaluator.truth(test, scope)
        return self._conditions[test]

    def _imports_succeed(self, attempt: ast.Try, scope: Scope) -> Truth:
        """For a `try` that imports from other packages and sets flags, with one handler."""
        modules, source = self._evaluator.modules, scope.source
        results: list[Truth] = []
        for node in attempt.body:
            if isinstance(node, ast.Import):
                results += [modules.module_exists(alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                results += [modules.name_exists(node.module or "", a.name) for a in node.names]
            elif not isinstance(getattr(node, "value", None), ast.Constant):
                return None
        # A package's own optional module fails for want of what it imports in turn.
        own = source.name.partition(".")[0]
        is_own = any(
            getattr(node, "level", 0) or own in re.split(r"\W", ast.unparse(node))
            for node in attempt.body
        )
        if is_own or len(attempt.handlers) != 1 or not results:
            return None
        return False if results[0] is False else True if all(results) else None

    def _runs(self, binding: Binding, scope: Scope) -> Truth:
        runs: Truth = True
        for statement, block in binding.branches:
            takes_body: Truth = None
            if isinstance(statement, ast.If):
                takes_body = self._holds(statement.test, scope)
            elif isinstance(statement, ast.Try):
                takes_body = self._imports_succeed(statement, scope)
            if takes_body is None:
                runs = None
            elif takes_body != (block is getattr(statement, "body", None)):
                return False
        return runs

    def _value(self, name: str, bindings: Sequence[Binding], scope: Scope) -> Value:
        live: list[Binding] = []
        for binding in reversed(bindings):
            runs = binding.kind != "delete" and self._runs(binding, scope)
            if runs is not False:
                live.insert(0, binding)
            if runs and binding.kind != "grow":
                break
        value = either(self._bound_value(b, scope) for b in live if b.kind != "grow")
        for binding in live:
            if binding.kind == "grow":
                value = either(self._grown(option, binding, scope) for option in options(value))
        is_table = scope.parent is None and isinstance(value, list | set | dict)
        if is_table and ((not value and name != "__all__") or _grows_in_a_function(name, scope)):
            # A registry: other code fills it.
            return operations.combine(ast.Add(), value, UNKNOWN)
        return value

    def _bound_value(self, binding: Binding, scope: Scope) -> Value:
        node, evaluator = binding.node, self._evaluator
        match binding.kind, node:
            case "import", _:
                return evaluator.imported(binding.module, binding.name)
            case "define", ast.ClassDef() as definition:
                return Class(definition, scope)
            case "define", ast.FunctionDef() | ast.AsyncFunctionDef() as function:
                return Function(function, scope)
            case "declare", _:
                if receiver := evaluator.classes.receiver(binding.name, scope):
                    return Instance(receiver)
                return self.annotated(node, scope.parent or scope)
            case "assign", ast.AnnAssign() as declared:
                value = evaluator.value(declared.value, scope)
                return self.annotated(declared.annotation, scope) if value is UNKNOWN else value
            case "assign", _:
                value = evaluator.value(node, scope)
            case "loop", _:
                value = either(elements(evaluator.value(node, scope)))
            case _:
                return UNKNOWN
        for position in binding.unpack:
            value = operations.unpacked(value, position)
        return value

    def _grown(self, value: Value, binding: Binding, scope: Scope) -> Value:
        """A container with all that the statement may add, whether or not it runs."""
        node, evaluate = binding.node, self._evaluator.value
        if not isinstance(value, CONTAINERS):
            return UNKNOWN if isinstance(node, ast.AugAssign) else value
        added: Value = UNKNOWN
        match node:
            case ast.AugAssign(target=ast.Name(), op=ast.Add() | ast.BitOr()):
                added = evaluate(node.value, scope)
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(), slice=key), *_]):
                keys = options(evaluate(key, scope))
                added = dict.fromkeys((k if isinstance(k, str) else UNKNOWN for k in keys), UNKNOWN)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name()) as method) as call):
                if call.args and not call.keywords:
                    given = evaluate(call.args[-1], scope)
                    added = given if method.attr in ("extend", "update") else options(given)
            case _ if isinstance(value, dict):
                # It changes one of the values, and none of the keys.
                return dict.fromkeys(value, UNKNOWN)
        return operations.combine(ast.Add(), value, added)


def _seen_from(line: int, bindings: list[Binding]) -> list[Binding]:
    """Code in a branch doesn't see what a binding in that same branch has replaced."""
    for position, binding in reversed(list(enumerate(bindings))):
        blocks = [branch.block for branch in binding.branches]
        encloses = all(b and b[0].lineno <= line <= (b[-1].end_lineno or 0) for b in blocks)
        if encloses and binding.kind not in ("grow", "delete"):
            return bindings[position:]
    return bindings


@lru_cache(maxsize=16)
def _grows_in_a_function(name: str, scope: Scope) -> bool:
    source = scope.source
    if not any(source.mentions(name + sign) for sign in (".a", ".e", ".u", ".i", ".s", "[", " +=")):
        return False
    at_top = sum(binding.kind == "grow" for binding in scope.bindings[name])
    return sum(grown_name(node) == name for node in statements(source.whole_tree().body)) > at_top


def _quoted_annotation(text: str) -> ast.expr | None:
    try:
        tree = ast.parse(text.strip(), "<scanned>", "eval")
    except (SyntaxError, ValueError):
        return None
    # A quoted annotation sees every binding of its scope, also those further down.
    return ast.increment_lineno(tree, 1 << 30).body
