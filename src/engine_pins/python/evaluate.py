"""The value of an expression, as far as the source fixes it. Nothing that is read is run."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from engine_pins.python import operations
from engine_pins.python.classes import Classes
from engine_pins.python.follow import Follower, bind
from engine_pins.python.names import Names
from engine_pins.python.scopes import Scope
from engine_pins.python.source import absolute_name, dotted_name, last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    Either,
    External,
    Function,
    Instance,
    Module,
    Raised,
    Spec,
    Super,
    Truth,
    Value,
    either,
    elements,
    identity,
    is_concrete,
    negated,
    truth,
)

_MAX_COMPREHENSION = 20_000
_METADATA_PACKAGES = ("importlib", "importlib_metadata")

_MARKER_VARIABLES = {
    "sys.version_info": "python_full_version",
    "sys.platform": "sys_platform",
    "os.name": "os_name",
}


class Modules(Protocol):
    """What an evaluator asks about the world outside the module in hand."""

    def marker_value(self, variable: str) -> str | None: ...
    def installed_version(self, distribution: str) -> str | None: ...
    def module_exists(self, module: str) -> Truth: ...
    def name_exists(self, module: str, name: str) -> Truth: ...
    def exports(self, module: str, name: str) -> Truth: ...
    def value_of(self, module: str, name: str) -> Value: ...


class Evaluator:
    """Gives the value of an expression in a scope, or UNKNOWN."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.names = Names(self)
        self.classes = Classes(self)
        self.follower = Follower(self)

    def truth(self, node: ast.AST, scope: Scope) -> Truth:
        return truth(self.value(node, scope))

    def value(self, node: ast.AST | None, scope: Scope) -> Value:
        try:
            return self.value_or_raise(node, scope)
        except Raised:
            return UNKNOWN

    def imported(self, module: str, name: str = "") -> Value:
        if not self.modules.module_exists(module):
            return self.attribute(External(module), name) if name else External(module)
        return self.modules.value_of(module, name) if name else Module(module)

    def attribute(self, value: Value, name: str) -> Value:
        match value:
            case Module() if name == "__dict__":
                return self.follower.namespace_of(value.name)
            case Module():
                return self.modules.value_of(value.name, name)
            case External():
                return self._of_the_target(f"{value.dotted}.{name}")
            case Class() | Instance() | Super():
                return self.classes.member(value, name)
            case Either():
                return either(self.attribute(v, name) for v in value.options if v is not None)
        return operations.field_of(value, name)

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        """Raises `Raised` where the expression is sure to raise."""
        value = self.value_or_raise
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() | ast.Attribute() if last_name(node) in ("TYPE_CHECKING", "MYPY"):
                return False
            case ast.Name():
                return self.names.look_up(node, scope)
            case ast.Attribute():
                if dotted_name(node) == "__spec__.parent":
                    return scope.source.package
                return self.attribute(value(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
            case ast.Compare():
                return self._compare(node, scope)
            case ast.BoolOp():
                return self._short_circuit(node, scope)
            case ast.UnaryOp(op=ast.Not()):
                return _as_value(negated(truth(value(node.operand, scope))))
            case ast.UnaryOp(op=ast.USub()):
                return operations.combine(ast.Sub(), 0, value(node.operand, scope))
            case ast.BinOp():
                left, right = value(node.left, scope), value(node.right, scope)
                return operations.combine(node.op, left, right)
            case ast.IfExp():
                holds = truth(value(node.test, scope))
                if holds is None:
                    return either(self.value(side, scope) for side in (node.body, node.orelse))
                return value(node.body if holds else node.orelse, scope)
            case ast.NamedExpr():
                result = value(node.value, scope)
                if scope.known:
                    bind(node.target, result, scope)
                return result
            case ast.Subscript():
                container, key = value(node.value, scope), value(node.slice, scope)
                if container == External("sys.modules") and isinstance(key, str):
                    return self.imported(key)
                self.follower.notice(container, key)
                return operations.subscript(container, key)
            case ast.Slice():
                ends = [end and value(end, scope) for end in (node.lower, node.upper, node.step)]
                return slice(*ends) if is_concrete(ends) else UNKNOWN
            case ast.JoinedStr():
                return operations.call_method("", "join", [[value(p, scope) for p in node.values]])
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return operations.call_pure(("builtins", "str"), [value(node.value, scope)])
            case ast.Await():
                return value(node.value, scope)
        return self._container(node, scope)

    def _container(self, node: ast.AST | None, scope: Scope) -> Value:
        match node:
            case ast.List() | ast.Set():
                return operations.bounded(self._spread(node.elts, scope))
            case ast.Tuple():
                return operations.bounded(tuple(self._spread(node.elts, scope)))
            case ast.Dict():
                table: Value = {}
                for key, item in zip(node.keys, node.values, strict=True):
                    if key is None:
                        table = operations.combine(ast.BitOr(), table, self.value(item, scope))
                    else:
                        table[_as_key(self.value(key, scope))] = self._entry(item, scope)
                return table
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                rounds = self._rounds(node.generators, scope)
                return [self.value(node.elt, at) if at else UNKNOWN for at in rounds]
            case ast.DictComp():
                return dict(
                    (_as_key(self.value(node.key, at)), self._entry(node.value, at))
                    if at
                    else (UNKNOWN, UNKNOWN)
                    for at in self._rounds(node.generators, scope)
                )
        return UNKNOWN

    def _entry(self, node: ast.expr, scope: Scope) -> Value:
        # A table's keys are what matters, and following a call for each value is slow.
        return UNKNOWN if isinstance(node, ast.Call) else self.value(node, scope)

    def _spread(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Value]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += elements(self.value(node.value, scope))
            else:
                values.append(self.value_or_raise(node, scope))
        return values

    def _rounds(self, loops: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope | None]:
        """A scope for each element that a comprehension may make; None for the unknown rest."""
        if not loops:
            yield scope
            return
        for element in elements(self.value(loops[0].iter, scope)):
            if element is UNKNOWN or not self.follower.spend(_MAX_COMPREHENSION):
                yield None
                return
            inner = Scope(scope.source, scope)
            bind(loops[0].target, element, inner)
            if all(self.truth(test, inner) is not False for test in loops[0].ifs):
                yield from self._rounds(loops[1:], inner)

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        values = [self.value_or_raise(side, scope) for side in (node.left, *node.comparators)]
        results = list(map(operations.compare, node.ops, values, values[1:]))
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            self.follower.notice(values[1], values[0])
        elif isinstance(node.ops[0], ast.Eq | ast.NotEq):
            self.follower.notice([values[1]], values[0])
        return False if False in results else UNKNOWN if None in results else True

    def _short_circuit(self, node: ast.BoolOp, scope: Scope) -> Value:
        stops_at, sure = isinstance(node.op, ast.Or), True
        for operand in node.values:
            value = self.value(operand, scope)
            if truth(value) is stops_at:
                return value if sure else Either((stops_at,))
            sure = sure and truth(value) is not None
        return value if sure else UNKNOWN

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        if isinstance(node.func, ast.Attribute):
            receiver = self.value_or_raise(node.func.value, scope)
            if not isinstance(receiver, Module | External | Class | Instance | Super | Either):
                arguments = self._spread(node.args, scope)
                if node.func.attr == "get" and arguments:
                    self.follower.notice(receiver, arguments[0])
                return operations.call_method(receiver, node.func.attr, arguments)
            callee = self.attribute(receiver, node.func.attr)
        else:
            callee = self.value_or_raise(node.func, scope)
        who = identity(callee)
        if isinstance(callee, Class) and who[0] != "packaging":
            return Instance(callee)
        if who == ("builtins", "globals"):
            return self.follower.namespace_of(scope.source.name)
        if who == ("builtins", "super"):
            named = self.value(node.args[0], scope) if node.args else None
            return self.classes.super_of(named, scope)
        if who == ("typing", "cast") and len(node.args) == 2:
            declared = self.names.annotated(node.args[0], scope)
            return self.value(node.args[1], scope) if declared is UNKNOWN else declared
        if not who[0]:
            return UNKNOWN
        arguments = self._spread(node.args, scope)
        keywords = {word.arg or "**": self.value(word.value, scope) for word in node.keywords}
        if (result := operations.call_pure(who, arguments)) is not None:
            return result
        if isinstance(callee, Function):
            return self.follower.result(callee, arguments, keywords)
        return self._reflect(who, arguments, keywords)

    def _reflect(
        self, who: tuple[str, str], arguments: list[Value], keywords: Mapping[str, Value]
    ) -> Value:
        """The calls by which code asks what is installed."""
        modules = self.modules
        match who, arguments:
            case ("builtins", "hasattr"), [Module(module), str(name)]:
                return _as_value(modules.name_exists(module, name))
            case ("builtins", "getattr"), [Module(module), str(name), *default]:
                exists = modules.name_exists(module, name)
                if exists is False and not default:
                    raise Raised
                if exists is False:
                    return default[0]
                return modules.value_of(module, name) if exists else UNKNOWN
            case ("builtins", "map"), [function, list(items)] if identity(function)[1] == "int":
                return [operations.call_pure(identity(function), [item]) for item in items]
            case ("importlib", "import_module"), [str(name), *rest]:
                package = rest[0] if rest else keywords.get("package", "")
                if name.startswith(".") and not isinstance(package, str):
                    return UNKNOWN
                module = absolute_name(name, package)
                if modules.module_exists(module) is False:
                    raise Raised
                return self.imported(module)
            case ("importlib", "find_spec"), [str(name)]:
                exists = modules.module_exists(name)
                return UNKNOWN if exists is None else Spec(name) if exists else None
            case (package, "version"), [str(name)] if package in _METADATA_PACKAGES:
                return modules.installed_version(name) or UNKNOWN
        return UNKNOWN

    def _of_the_target(self, dotted: str) -> Value:
        variable = _MARKER_VARIABLES.get(dotted)
        known = variable and self.modules.marker_value(variable)
        if not known:
            return External(dotted)
        if dotted == "sys.version_info":
            return (*map(int, known.split(".")), "final", 0)
        return known


def _as_value(holds: Truth) -> Value:
    return UNKNOWN if holds is None else holds


def _as_key(value: Value) -> Value:
    return value if isinstance(value, str | int) else UNKNOWN
