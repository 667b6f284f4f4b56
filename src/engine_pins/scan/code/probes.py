"""Whether a condition that can't be evaluated looks like a test of what is installed."""

import ast
import re
from collections.abc import Iterator

from engine_pins.python.classes import Classes, class_of
from engine_pins.python.scopes import Binding, Scope
from engine_pins.python.source import FunctionNode, dotted_name, last_name, statements, strings_in

_MAX_DEFINITIONS = 3
_PROBE = re.compile(
    r"(?i:version|available|installed|supports|^_*has_|(^|_)(ver|major|minor|legacy)(_|$))"
    r"|^(hasattr|getattr|dir|find_spec|signature|getfullargspec|co_varnames)$"
    r"|^(__dict__|__all__|__annotations__|__members__|model_fields|_fields|__\w*fields__)$"
)
_PROBING_CALLS = ("vars", "fields")
"""As the names of variables, these mean nothing."""
_PLATFORM = frozenset({"sys.platform", "os.name", "platform.system", "platform.machine"})
_FLAG = re.compile(r"_*(is_\w+|[A-Z0-9_]+)")
_ERRORS_OF_A_GAP = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError"})


def is_probe(test: ast.AST, scope: Scope, classes: Classes, depth: int = _MAX_DEFINITIONS) -> bool:
    """By its own words, or by those of the definitions of the variables in it."""
    parts = list(ast.walk(test))
    calls = [part for part in parts if isinstance(part, ast.Call)]
    harmless = {call.func for call in calls if _is_about_data(call, scope)}
    parts = [part for part in parts if part not in harmless]
    if "__version__" in strings_in(test) or any(map(_is_probing, parts)):
        return True
    # In `options.serve`, how `options` was made is beside the point.
    owners = {part.value for part in parts if isinstance(part, ast.Attribute)}
    owners.update(
        node for call in calls if last_name(call.func) == "isinstance" for node in call.args
    )
    for part in parts:
        if _FLAG.fullmatch(last_name(part)) and _is_imported(part, scope):
            return True
        if not depth or part in owners:
            continue
        for store, method in _stores(part, scope, classes):
            if is_probe(store, method, classes, 0):
                return True
        for binding in scope.bindings_of(part.id) if isinstance(part, ast.Name) else ():
            if _is_set_by_probe(binding, scope, classes, depth - 1):
                return True
    return False


def _is_probing(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) in _PROBING_CALLS
    return bool(_PROBE.search(last_name(node))) or dotted_name(node) in _PLATFORM


def _is_about_data(call: ast.Call, scope: Scope) -> bool:
    """As `hasattr(self, "_ready")` and `getattr(layer, name)` are, which ask of no release."""
    if last_name(call.func) not in ("hasattr", "getattr"):
        return False
    match call.args:
        case [ast.Name(id="self"), ast.Constant(str(text)), *_]:
            return text.startswith("_") or scope.source.assigns(f"self.{text}")
        case [owner, name, *_]:
            return not isinstance(name, ast.Constant) and not _is_imported(owner, scope)
    return False


def _is_imported(flag: ast.AST, scope: Scope) -> bool:
    """A flag from another file, such as `compat.IS_OLD`, may be a test of anything."""
    bindings = scope.bindings_of(dotted_name(flag).partition(".")[0])
    return any(binding.kind == "import" for binding in bindings)


def _stores(node: ast.AST, scope: Scope, classes: Classes) -> Iterator[tuple[ast.stmt, Scope]]:
    """For `self.name`, where the class around the scope sets it."""
    if isinstance(node, ast.Attribute) and dotted_name(node.value) == "self":
        for outer in scope.outward():
            if outer.parent and (cls := class_of(outer.parent)):
                yield from classes.stores(cls, node.attr)


def _is_set_by_probe(binding: Binding, scope: Scope, classes: Classes, depth: int) -> bool:
    around = [branch.statement for branch in binding.branches]
    inside = statements([binding.node]) if isinstance(binding.node, FunctionNode) else ()
    for node in (*around, *inside):
        if isinstance(node, ast.Try) and _tests_the_installation(node):
            return True
    tests: list[ast.AST] = [node.test for node in around if isinstance(node, ast.If)]
    if binding.node and binding.kind in ("assign", "define"):
        tests.append(binding.node)
    return any(is_probe(test, scope, classes, depth) for test in tests)


def _tests_the_installation(attempt: ast.Try) -> bool:
    for handler in attempt.handlers:
        if _ERRORS_OF_A_GAP & set(map(last_name, getattr(handler.type, "elts", [handler.type]))):
            return True
    return any(isinstance(node, ast.Import | ast.ImportFrom) for node in attempt.body)
