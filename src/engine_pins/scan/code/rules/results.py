"""What the caller does with a function's result: unpacking it, and awaiting it or not."""

import ast
from collections.abc import Callable, Iterator

from engine_pins.python.classes import HARMLESS_PACKAGES, is_readable
from engine_pins.python.source import FunctionNode, last_name
from engine_pins.python.values import Class, Function, Instance, Truth, Value, identity
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import WRONG_ARGUMENTS, WRONG_FIELD
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import span_of
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.decorators import Decorators
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.wording import counted, label_of

Callee = Callable[[Environment], Value]

_AWAITABLE = ("Await", "Coroutine", "Future", "Task", "Any")


def check_result(
    module: CheckedModule, call: ast.Call, context: Context, layout: Layout, callee: Callee
) -> None:
    user = module.parents[call]
    is_awaited = isinstance(user, ast.Await)
    if is_awaited:
        user = module.parents[user]
    if is_awaited or isinstance(user, ast.Expr | ast.Assign):
        _check_awaiting(module, call, context, layout, callee)
    if isinstance(user, ast.Assign) and isinstance(user.targets[0], ast.Tuple | ast.List):
        _check_unpacking(module, user.targets[0], context, layout, callee)


def _check_unpacking(
    module: CheckedModule,
    target: ast.Tuple | ast.List,
    context: Context,
    layout: Layout,
    callee: Callee,
) -> None:
    plain = [node for node in target.elts if not isinstance(node, ast.Starred)]
    takes_the_rest = len(plain) < len(target.elts)

    def is_broken(environment: Environment) -> Truth:
        if _plain_class_returned(callee(environment), environment):
            return True
        lengths = _result_lengths(callee(environment))
        if not lengths:
            return None
        return max(lengths) < len(plain) if takes_the_rest else len(plain) not in lengths

    if not is_broken(module.now):
        return
    function = callee(module.now)
    worked = module.worked(is_broken)
    # An override or a decorator may return something else, so only a change is evidence there.
    if not worked and (function.is_bound or _is_wrapped(function, module.now)):
        return
    label, span = label_of(function), span_of(target, module.source)
    if module.surfaces(context, WRONG_FIELD, f"{label}()", layout, span.line):
        result = " or ".join(map(str, sorted(_result_lengths(function)))) + " values"
        if cls := _plain_class_returned(function, module.now):
            result = f"a `{cls.node.name}`"
        message = (
            f"`{label}` returns {result} in {layout}, and this unpacks that into "
            f"{counted(len(plain), 'name')}{module.since(layout, is_broken)}"
        )
        hint = _results_shown(module, layout, callee)
        module.report("broken-call", "error", f"{label}()", layout, span, context, message, hint)


def _check_awaiting(
    module: CheckedModule, call: ast.Call, context: Context, layout: Layout, callee: Callee
) -> None:
    """For a function that has become a coroutine, or has ceased to be one."""
    is_awaited = isinstance(module.parents[call], ast.Await)

    def is_broken(environment: Environment) -> Truth:
        is_coroutine = _is_coroutine(callee(environment))
        return None if is_coroutine is None else is_coroutine != is_awaited

    if not module.before or not _has_changed_kind(callee(module.before), callee(module.now)):
        return
    if not is_broken(module.now) or is_broken(module.before) is not False:
        return
    label, span = label_of(callee(module.now)), span_of(call, module.source)
    subject = f"await {label}()"
    if _is_wrapped(callee(module.now), module.now):
        return
    if module.surfaces(context, WRONG_ARGUMENTS, subject, layout, span.line):
        since = module.since(layout, is_broken)
        if is_awaited:
            message = f"`{label}` is no longer `async` in {layout}, and this awaits it{since}"
            module.report("broken-call", "error", subject, layout, span, context, message)
        else:
            message = f"`{label}` is `async` in {layout}, and this doesn't await it{since}"
            module.report("broken-call", "warning", subject, layout, span, context, message)


def _has_changed_kind(old: Value, new: Value) -> bool:
    are_functions = isinstance(old, Function) and isinstance(new, Function)
    return are_functions and type(old.node) is not type(new.node)


def _is_coroutine(function: Value) -> Truth:
    """None for one that may return something to await."""
    if not isinstance(function, Function):
        return None
    if isinstance(function.node, ast.AsyncFunctionDef):
        return None if _is_generator(function) else True
    declared = ast.unparse(function.node.returns) if function.node.returns else None
    if declared is not None:
        return None if any(word in declared for word in _AWAITABLE) else False
    return None if any(isinstance(value, ast.Call) for value in _returned(function)) else False


def _result_lengths(function: Value) -> set[int]:
    """Of the tuples that its `return`s, or else its annotation, show. Empty if unknown."""
    if not isinstance(function, Function) or _is_generator(function):
        return set()
    returned = [value for value in _returned(function) if ast.unparse(value) != "None"]
    lengths = set(map(_length, returned))
    if returned and None not in lengths:
        return {length for length in lengths if length is not None}
    match function.node.returns:
        case ast.Subscript(slice=ast.Tuple() as items) as declared:
            is_fixed = "..." not in map(ast.unparse, items.elts)
            if is_fixed and last_name(declared.value).lower() == "tuple":
                return {len(items.elts), *filter(None, lengths)}
    return set()


def _plain_class_returned(function: Value, environment: Environment) -> Class | None:
    """The class that its annotation names, if an object of that can't be unpacked."""
    if not isinstance(function, Function) or not function.node.returns:
        return None
    result = environment.evaluator.names.annotated(function.node.returns, function.scope)
    members = environment.members
    if not isinstance(result, Instance) or not all(map(is_readable, members.lineage(result))):
        return None
    if members.definer(result, "__iter__") or members.definer(result, "__getitem__"):
        return None
    return result.of


def _length(value: ast.expr) -> int | None:
    if isinstance(value, ast.Tuple) and not any(isinstance(e, ast.Starred) for e in value.elts):
        return len(value.elts)
    return None


def _results_shown(module: CheckedModule, layout: Layout, callee: Callee) -> str:
    lines = []
    for environment in filter(None, (module.before, module.now)):
        function = callee(environment)
        if isinstance(function, Function):
            tuples = [value for value in _returned(function) if isinstance(value, ast.Tuple)]
            if shown := tuples[-1] if tuples else function.node.returns:
                version = environment.view.installed_version(layout.name)
                lines.append(f"{version}: {function.node.name}(...) -> {ast.unparse(shown)}")
    return "\n".join(dict.fromkeys(lines))


def _is_wrapped(function: Function, environment: Environment) -> bool:
    decorators = Decorators(environment.evaluator)
    values = (decorators.value(node, function.scope) for node in function.node.decorator_list)
    return any(identity(value)[0] not in HARMLESS_PACKAGES for value in values)


def _returned(function: Function) -> list[ast.expr]:
    returns = (node for node in _own_nodes(function) if isinstance(node, ast.Return))
    return sorted((node.value for node in returns if node.value), key=lambda node: node.lineno)


def _is_generator(function: Function) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _own_nodes(function))


def _own_nodes(function: Function) -> Iterator[ast.AST]:
    """Those of its body, without the functions and classes inside it."""
    pending: list[ast.AST] = list(function.scope.source.whole(function.node).body)
    while pending:
        node = pending.pop()
        if not isinstance(node, FunctionNode | ast.ClassDef | ast.Lambda):
            yield node
            pending += ast.iter_child_nodes(node)
