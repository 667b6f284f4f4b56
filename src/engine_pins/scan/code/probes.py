"""Whether a condition that can't be evaluated looks like a test of what is installed."""

import ast
import re
from collections.abc import Callable, Iterator

from engine_pins.python.classes import Classes, class_of
from engine_pins.python.scopes import Binding, Scope
from engine_pins.python.source import (
    FunctionNode,
    Source,
    dotted_name,
    last_name,
    statements,
    strings_in,
)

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

OwnScope = Callable[[str], Scope | None]
"""Gives a module of the user's by its name."""


class Probes:
    """Goes by a condition's own words, and by those of the definitions of the variables in it."""

    def __init__(self, classes: Classes, own_scope: OwnScope = lambda module: None) -> None:
        self._classes = classes
        self._own_scope = own_scope

    def is_probe(self, test: ast.AST, scope: Scope, depth: int = _MAX_DEFINITIONS) -> bool:
        parts = list(ast.walk(test))
        calls = [part for part in parts if isinstance(part, ast.Call)]
        harmless = {call.func for call in calls if _is_about_data(call, scope)}
        parts = [part for part in parts if part not in harmless]
        if "__version__" in strings_in(test) or any(map(_is_probing, parts)):
            return True
        # In `options.serve` or `isinstance(layer, A)`, how the object was made is beside the point.
        objects = {part.value for part in parts if isinstance(part, ast.Attribute)}
        for call in calls:
            objects.update(call.args if last_name(call.func) == "isinstance" else ())
        for part in parts:
            if _FLAG.fullmatch(last_name(part)) and self._is_probe_elsewhere(part, scope, depth):
                return True
            if depth and part not in objects and self._is_defined_by_probe(part, scope, depth - 1):
                return True
        return False

    def _is_probe_elsewhere(self, flag: ast.AST, scope: Scope, depth: int) -> bool:
        """An imported flag, such as `compat.IS_OLD`, may test anything unless it can be read."""
        for binding in scope.bindings_of(dotted_name(flag).partition(".")[0]):
            if binding.kind != "import":
                continue
            home = self._own_scope(binding.module) if isinstance(flag, ast.Name) else None
            found = home.bindings.get(binding.name, []) if home and depth else []
            if not home or not found or any(each.kind == "import" for each in found):
                return True
            if any(self._is_set_by_probe(each, home, depth - 1) for each in found):
                return True
        return False

    def _is_defined_by_probe(self, variable: ast.AST, scope: Scope, depth: int) -> bool:
        if isinstance(variable, ast.Name):
            bindings = scope.bindings_of(variable.id)
            return any(self._is_set_by_probe(binding, scope, depth) for binding in bindings)
        stores = _stores(variable, scope, self._classes)
        return any(self.is_probe(store, method, 0) for store, method in stores)

    def _is_set_by_probe(self, binding: Binding, scope: Scope, depth: int) -> bool:
        around = [branch.statement for branch in binding.branches]
        inside = statements([binding.node]) if isinstance(binding.node, FunctionNode) else ()
        for node in (*around, *inside):
            if isinstance(node, ast.Try) and _tests_the_installation(node):
                return True
        tests: list[ast.AST] = [node.test for node in around if isinstance(node, ast.If)]
        if binding.node and binding.kind in ("assign", "define"):
            tests.append(binding.node)
        return any(self.is_probe(test, scope, depth) for test in tests)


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
        case [owner, ast.Constant(str(text)), *_]:
            return not _is_imported(owner, scope) and text in _declared_fields(scope.source)
        case [owner, _, *_]:
            return not _is_imported(owner, scope)
    return False


def _declared_fields(source: Source) -> set[str]:
    """Those of the module's own classes."""
    names = set()
    for node in statements(source.tree.body):
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(member, ast.AnnAssign):
                names.add(last_name(member.target))
    return names


def _is_imported(node: ast.AST, scope: Scope) -> bool:
    bindings = scope.bindings_of(dotted_name(node).partition(".")[0])
    return any(binding.kind == "import" for binding in bindings)


def _stores(node: ast.AST, scope: Scope, classes: Classes) -> Iterator[tuple[ast.stmt, Scope]]:
    """For `self.name`, where the class around the scope sets it."""
    if isinstance(node, ast.Attribute) and dotted_name(node.value) == "self":
        for outer in scope.outward():
            if outer.parent and (cls := class_of(outer.parent)):
                yield from classes.stores(cls, node.attr)


def _tests_the_installation(attempt: ast.Try) -> bool:
    for handler in attempt.handlers:
        if _ERRORS_OF_A_GAP & set(map(last_name, getattr(handler.type, "elts", [handler.type]))):
            return True
    return any(isinstance(node, ast.Import | ast.ImportFrom) for node in attempt.body)
