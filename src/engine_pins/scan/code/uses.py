"""Where a module imports, reads an attribute or calls, and what protects each place."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine_pins.python.scopes import Scope, inner_scope, is_suppress
from engine_pins.python.source import FunctionNode, dotted_name, fails, last_name, leaves

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_RUNS_IF = {"skipif": False, "skipIf": False, "skipUnless": True}


class Condition(NamedTuple):
    """Reached only where the test comes out as `holds`."""

    test: ast.expr
    holds: bool
    scope: Scope
    else_raises: bool = False
    """The other side raises, so it is no way to provide for another release."""


class Attempt(NamedTuple):
    """Reached only where a `try` fails with one of `errors`, or only where it doesn't."""

    statement: ast.Try | ast.TryStar
    errors: frozenset[str]
    fails: bool
    scope: Scope


class Context(NamedTuple):
    """Where a use is, and what stands between the start of its module and it."""

    scope: Scope
    guards: tuple[Condition | Attempt, ...] = ()
    caught: frozenset[str] = frozenset()
    """The errors that a handler around it swallows."""
    in_function: bool = False

    def given(self, test: ast.expr, holds: bool, else_raises: bool = False) -> "Context":
        return self._replace(guards=(*self.guards, Condition(test, holds, self.scope, else_raises)))

    def after(self, attempt: Attempt) -> "Context":
        return self._replace(guards=(*self.guards, attempt))


class Import(NamedTuple):
    """One name in an import statement."""

    module: str
    name: str
    """Empty for the module itself."""
    line: int
    context: Context
    node: ast.alias


class Expression(NamedTuple):
    """A node that may run. Only `find_every_use` gives any that is a statement."""

    node: ast.expr | ast.stmt
    context: Context


def find_uses(scope: Scope, *, inside_functions: bool = True) -> Iterator[Import | Expression]:
    """Imports are always found everywhere; expressions in function bodies only if asked."""
    return _Walker(inside_functions, ast.Attribute, ast.Call).block(
        scope.source.tree.body, Context(scope)
    )


def find_every_use(scope: Scope) -> Iterator[Import | Expression]:
    """Also the names, constants, subscripts, classes and `return`s."""
    expressions = ast.Attribute, ast.Call, ast.Name, ast.Constant, ast.Subscript
    walker = _Walker(True, *expressions, ast.ClassDef, ast.Return)
    return walker.block(scope.source.tree.body, Context(scope))


def find_mentions(scope: Scope) -> dict[str, list[Context]]:
    """For each of a module's own names, and each `self.name`, the places in it that read it."""
    mentions: dict[str, list[Context]] = {}
    for use in _Walker(True, ast.Name, ast.Attribute).block(scope.source.tree.body, Context(scope)):
        name = dotted_name(use.node) if isinstance(use, Expression) else ""
        if name in scope.bindings or name.startswith("self."):
            mentions.setdefault(name, []).append(use.context)
    return mentions


def imports_of(node: ast.stmt, context: Context) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        yield from (Import(alias.name, "", alias.lineno, context, alias) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = context.scope.source.imported_by(node)
        for alias in node.names:
            yield Import(module, alias.name.strip("*"), alias.lineno, context, alias)


def required_module(node: ast.AST | None) -> str | None:
    """For `pytest.importorskip("module")`."""
    match node:
        case ast.Call(args=[ast.Constant(str(module)), *_]) if (
            last_name(node.func) == "importorskip"
        ):
            return module
    return None


def _skip_marks(node: FunctionNode | ast.ClassDef, scope: Scope) -> Iterator[ast.Call]:
    """Its own, and for a test those of its file."""
    shared = scope.bindings.get("pytestmark", ()) if node.name.lower().startswith("test") else ()
    marks = (mark for binding in shared for mark in getattr(binding.node, "elts", [binding.node]))
    for mark in (*node.decorator_list, *marks):
        if isinstance(mark, ast.Call) and mark.args and last_name(mark.func) in _RUNS_IF:
            yield mark


def _error_names(types: Sequence[ast.expr | None], scope: Scope) -> frozenset[str]:
    """Also through a variable: `except OPTIONAL_ERRORS`."""
    bindings = (b for node in types for b in scope.bindings_of(dotted_name(node)))
    assigned = (b.node for b in bindings if b.kind == "assign")
    values = (node.value if isinstance(node, ast.AnnAssign) else node for node in assigned)
    parts = (part for node in (*types, *values) for part in getattr(node, "elts", [node]))
    return frozenset(last_name(part) or "BaseException" for part in parts)


class _Walker:
    """Goes through a module in order, and keeps track of the context."""

    def __init__(self, inside_functions: bool, *wanted: type[ast.expr | ast.stmt]) -> None:
        self.inside_functions, self.wanted = inside_functions, wanted

    def block(self, block: Sequence[ast.stmt], context: Context) -> Iterator[Import | Expression]:
        for node in block:
            yield from self._statement(node, context)
            # An early exit protects all that follows it. One that raises protects nothing.
            if isinstance(node, ast.If) and leaves(node.body) != leaves(node.orelse):
                raises = fails(node.body)
                if context.in_function or not raises:
                    context = context.given(node.test, leaves(node.orelse), raises)
            elif isinstance(node, ast.Expr | ast.Assign) and required_module(node.value):
                context = context.given(node.value, True)
            elif isinstance(node, ast.Try):
                errors = _error_names([handler.type for handler in node.handlers], context.scope)
                if leaves(node.body) or leaves(node.orelse):
                    context = context.after(Attempt(node, errors, True, context.scope))
                elif any(
                    leaves(handler.body) and not fails(handler.body) for handler in node.handlers
                ):
                    context = context.after(Attempt(node, errors, False, context.scope))

    def _statement(self, node: ast.stmt, context: Context) -> Iterator[Import | Expression]:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from imports_of(node, context)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from self._definition(node, context)
            case ast.If() | ast.While():
                yield from self._expressions([node.test], context)
                yield from self.block(node.body, context.given(node.test, True))
                yield from self.block(node.orelse, context.given(node.test, False))
            case ast.Try() | ast.TryStar():
                yield from self._try(node, context)
            case ast.With() | ast.AsyncWith():
                yield from self._expressions(node.items, context)
                calls = [item.context_expr for item in node.items if is_suppress(item)]
                caught = _error_names(
                    [part for call in calls for part in getattr(call, "args", ())], context.scope
                )
                yield from self.block(node.body, context._replace(caught=context.caught | caught))
            case ast.For() | ast.AsyncFor():
                yield from self._expressions([node.iter], context)
                yield from self.block([*node.body, *node.orelse], context)
            case ast.Match():
                yield from self._expressions([node.subject], context)
                for case in node.cases:
                    undecided = ast.Call(ast.Constant(None), [node.subject], [])
                    yield from self.block(case.body, context.given(undecided, True))
            case ast.AnnAssign():
                skipped = context.in_function or context.scope.source.postpones_annotations
                annotation = None if skipped else node.annotation
                yield from self._expressions([node.target, node.value, annotation], context)
            case _ if type(node).__name__ != "TypeAlias":
                yield from self._expressions([node], context)

    def _definition(
        self, node: FunctionNode | ast.ClassDef, context: Context
    ) -> Iterator[Import | Expression]:
        header: list[ast.AST | None] = [*node.decorator_list]
        if isinstance(node, ast.ClassDef):
            header += [*node.bases, *node.keywords]
        elif context.scope.source.postpones_annotations:
            header += [*node.args.defaults, *node.args.kw_defaults]
        else:
            header += [node.args, node.returns]
        yield from self._expressions(header, context)
        is_deferred = context.in_function or not isinstance(node, ast.ClassDef)
        if is_deferred and not self.inside_functions and not context.scope.source.imports_in(node):
            return
        for skip in _skip_marks(node, context.scope):
            context = context.given(skip.args[0], _RUNS_IF[last_name(skip.func)])
        if isinstance(node, self.wanted):
            yield Expression(node, context)
        inner = context._replace(scope=inner_scope(node, context.scope))
        if not isinstance(node, ast.ClassDef):
            # A `try` around the definition is long over when the function is called.
            inner = inner._replace(caught=frozenset(), in_function=True)
        yield from self.block(node.body, inner)

    def _try(self, node: ast.Try | ast.TryStar, context: Context) -> Iterator[Import | Expression]:
        swallowed = _error_names(
            [h.type for h in node.handlers if not fails(h.body)], context.scope
        )
        yield from self.block(node.body, context._replace(caught=context.caught | swallowed))
        for handler in node.handlers:
            failed = Attempt(node, _error_names([handler.type], context.scope), True, context.scope)
            yield from self.block(handler.body, context.after(failed))
        errors = _error_names([handler.type for handler in node.handlers], context.scope)
        yield from self.block(
            node.orelse, context.after(Attempt(node, errors, False, context.scope))
        )
        yield from self.block(node.finalbody, context)

    def _expressions(
        self, nodes: Sequence[ast.AST | None], context: Context
    ) -> Iterator[Expression]:
        pending = [(node, context) for node in reversed(nodes) if node]
        while pending:
            node, context = pending.pop()
            if context.in_function and not self.inside_functions:
                continue
            if isinstance(node, self.wanted):
                yield Expression(node, context)
            pending += reversed(list(_parts(node, context)))


def _parts(node: ast.AST, context: Context) -> Iterator[tuple[ast.AST, Context]]:
    if isinstance(node, ast.IfExp):
        yield node.test, context
        yield node.body, context.given(node.test, True)
        yield node.orelse, context.given(node.test, False)
    elif isinstance(node, ast.BoolOp):
        for operand in node.values:
            yield operand, context
            context = context.given(operand, isinstance(node.op, ast.And))
    elif isinstance(node, ast.Lambda):
        yield node.body, Context(inner_scope(node, context.scope), context.guards, in_function=True)
    else:
        if isinstance(node, _COMPREHENSIONS):
            context = context._replace(scope=inner_scope(node, context.scope))
            for test in (test for loop in node.generators for test in loop.ifs):
                context = context.given(test, True)
        yield from ((child, context) for child in ast.iter_child_nodes(node))
