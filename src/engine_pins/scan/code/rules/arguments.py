"""The keywords of a call, also those in a dictionary that is built in steps and then spread."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from engine_pins.python.scopes import Scope
from engine_pins.python.source import FunctionNode, dotted_name, last_name
from engine_pins.python.values import Function, options
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Placed
from engine_pins.scan.code.uses import Condition, Context, Expression

_MAX_DEPTH = 4
_READING_METHODS = frozenset({"get", "items", "keys", "values", "copy"})
_LOGGING = frozenset({"print", "pprint", "debug", "info", "warning", "error", "log"})


class Keyword(NamedTuple):
    """One keyword, where it is written."""

    name: str
    node: Placed
    context: Context


@dataclass
class Keywords:
    """Those that may be passed. If it is open, so may others."""

    known: list[Keyword] = field(default_factory=list)
    is_open: bool = False

    def add(self, other: "Keywords") -> None:
        self.known += other.known
        self.is_open |= other.is_open


class KeywordFinder:
    """Looks at each mention of a dictionary, from where it is made to where it is spread."""

    def __init__(self, module: CheckedModule) -> None:
        self._module = module
        self._mentions: dict[str, list[tuple[ast.expr, Context]]] = {}

    def of_call(self, call: ast.Call, context: Context, depth: int = 0) -> Keywords:
        keywords = Keywords()
        for word in call.keywords:
            if word.arg:
                keywords.known.append(Keyword(word.arg, word, context))
            else:
                keywords.add(self._of_table(word.value, context, depth + 1))
        return keywords

    def _of_table(self, node: ast.expr | None, context: Context, depth: int) -> Keywords:
        keywords = Keywords()
        match node:
            case _ if depth > _MAX_DEPTH:
                keywords.is_open = True
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    if key:
                        keywords.add(self._of_key(key, context))
                    else:
                        keywords.add(self._of_table(value, context, depth + 1))
            case ast.BinOp(op=ast.BitOr()):
                keywords.add(self._of_table(node.left, context, depth))
                keywords.add(self._of_table(node.right, context, depth))
            case ast.IfExp():
                keywords.add(self._of_table(node.body, context.given(node.test, True), depth))
                keywords.add(self._of_table(node.orelse, context.given(node.test, False), depth))
            case ast.Call(func=ast.Name(id="dict")):
                return self._of_update(node, context, depth)
            case ast.Call(func=ast.Attribute(attr="copy") as method, args=[]):
                return self._of_table(method.value, context, depth + 1)
            case ast.Call(args=[original]) if last_name(node.func) in ("copy", "deepcopy"):
                return self._of_table(original, context, depth + 1)
            case ast.Call():
                return self._of_result(node, context, depth)
            case ast.Name() | ast.Attribute() if dotted_name(node):
                return self._of_variable(node, context, depth)
            case _:
                keywords.is_open = True
        return keywords

    def _of_key(self, key: ast.expr, context: Context) -> Keywords:
        name = self._module.now.evaluator.value(key, context.scope)
        if isinstance(name, str):
            return Keywords([Keyword(name, key, context)])
        return Keywords(is_open=True)

    def _of_update(self, call: ast.Call, context: Context, depth: int) -> Keywords:
        """`dict` and `update` take the same arguments."""
        keywords = self.of_call(call, context, depth)
        for table in call.args:
            keywords.add(self._of_table(table, context, depth + 1))
        return keywords

    def _of_result(self, call: ast.Call, context: Context, depth: int) -> Keywords:
        """What a function of this module returns, if it has one `return`."""
        function = self._module.now.value(call.func, context)
        if not isinstance(function, Function) or function.scope.source is not self._module.source:
            return Keywords(is_open=True)
        returns = []
        for use in self._module.uses:
            if isinstance(use.node, ast.Return) and use.context.scope.node is function.node:
                returns.append((use.node.value, use.context))
        if len(returns) != 1:
            return Keywords(is_open=True)
        return self._of_table(*returns[0], depth + 1)

    def _of_variable(self, spread: ast.expr, context: Context, depth: int) -> Keywords:
        keywords = Keywords(is_open=True)
        for mention, where in self._earlier_mentions(spread, context):
            if _excludes(where, context) or self._is_never_run(where, context):
                continue
            user = self._module.parents[mention]
            if isinstance(user, ast.Assign | ast.AnnAssign) and mention is not user.value:
                assigned = self._of_table(user.value, where, depth + 1)
                replaces = where.scope is context.scope and _leads_to(where, context)
                is_shared_default = not keywords.known and where.scope.parent is None
                if replaces or is_shared_default:
                    keywords = assigned
                else:
                    keywords.add(assigned)
            else:
                self._change(keywords, user, where, depth + 1)
        return keywords

    def _change(self, keywords: Keywords, user: ast.AST, context: Context, depth: int) -> None:
        """Apply what `user`, the node around a mention of the dictionary, does to it."""
        outer = self._module.parents.get(user)
        match user, outer:
            case ast.AugAssign(op=ast.BitOr(), value=table), _:
                keywords.add(self._of_table(table, context, depth))
            case ast.Subscript(ctx=ast.Store(), slice=key), _:
                keywords.add(self._of_key(key, context))
            case ast.Attribute(attr="setdefault"), ast.Call(args=[key, *_]):
                keywords.add(self._of_key(key, context))
            case ast.Attribute(attr="update"), ast.Call() as call:
                keywords.add(self._of_update(call, context, depth))
            case (ast.Subscript(ctx=ast.Del(), slice=key), _) | (
                ast.Attribute(attr="pop"),
                ast.Call(args=[key, *_]),
            ):
                self._remove(keywords, key, context)
            case ast.Attribute(attr=method), _ if method not in _READING_METHODS:
                keywords.known, keywords.is_open = [], True
            case ast.Call(func=function), ast.Expr() if last_name(function) not in _LOGGING:
                # A function that is called for its effect may take keys out.
                keywords.known, keywords.is_open = [], True
            case ast.Call() | ast.Assign() | ast.keyword(arg=str()), _:
                keywords.is_open = True

    def _remove(self, keywords: Keywords, key: ast.expr, context: Context) -> None:
        names = options(self._module.now.evaluator.value(key, context.scope))
        if all(isinstance(name, str) for name in names):
            keywords.known = [keyword for keyword in keywords.known if keyword.name not in names]
        else:
            keywords.known = []
        keywords.is_open |= len(names) > 1 or not isinstance(names[0], str) or bool(context.guards)

    def _is_never_run(self, step: Context, spread: Context) -> bool:
        own_guards = tuple(guard for guard in step.guards if guard not in spread.guards)
        only_those = Context(step.scope, own_guards)
        return bool(own_guards) and self._module.guards.fails(only_those, frozenset()) is False

    def _earlier_mentions(
        self, spread: ast.expr, context: Context
    ) -> Iterator[tuple[ast.expr, Context]]:
        """Those in other functions come first, since any of them may have run."""
        if not self._mentions:
            for use in self._module.uses:
                if isinstance(use, Expression) and isinstance(use.node, ast.Name | ast.Attribute):
                    mention = use.node, use.context
                    self._mentions.setdefault(dotted_name(use.node), []).append(mention)
        name = dotted_name(spread)
        home = _home(name, context.scope)
        same = [each for each in self._mentions.get(name, ()) if _home(name, each[1].scope) is home]
        yield from (each for each in same if each[1].scope is not context.scope)
        statement = self._statement_of(spread)
        for node, where in same:
            is_earlier = (node.lineno, node.col_offset) < (spread.lineno, spread.col_offset)
            is_beside = self._statement_of(node) is statement
            if where.scope is context.scope and is_earlier and not is_beside:
                yield node, where

    def _statement_of(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt):
            node = self._module.parents[node]
        return node


def _home(dotted: str, scope: Scope) -> ast.AST | None:
    """The definition that a variable belongs to. For `self.name`, that is the class."""
    root = dotted.partition(".")[0]
    home = next((outer for outer in scope.outward() if root in outer.bindings), None)
    if home and home.parent and root == "self" and isinstance(home.node, FunctionNode):
        return home.parent.node
    return home.node if home else None


def _leads_to(earlier: Context, later: Context) -> bool:
    """Whether code in the one context has always run by the time that the other is reached."""
    return all(guard in later.guards for guard in earlier.guards)


def _excludes(one: Context, other: Context) -> bool:
    """Whether they are the two sides of one `if`."""
    conditions = (guard for guard in one.guards if isinstance(guard, Condition))
    return any(guard._replace(holds=not guard.holds) in other.guards for guard in conditions)
