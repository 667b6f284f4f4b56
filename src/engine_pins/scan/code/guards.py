"""Whether code that would fail is ever reached, and whether its failure is handled."""

import ast

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope
from engine_pins.python.source import (
    last_name,
    strings_in,
)
from engine_pins.python.values import Truth, negated
from engine_pins.scan.code.probes import OwnScope, Probes
from engine_pins.scan.code.uses import (
    Attempt,
    Condition,
    Context,
    Import,
    find_mentions,
    imports_of,
    required_module,
)
from engine_pins.scan.view.modules import View

_ANY_ERROR = frozenset({"Exception", "BaseException"})
MISSING_NAME = _ANY_ERROR | {"ImportError"}
MISSING_MODULE = MISSING_NAME | {"ModuleNotFoundError"}
MISSING_ATTRIBUTE = _ANY_ERROR | {"AttributeError"}
WRONG_ARGUMENTS = _ANY_ERROR | {"TypeError"}
WRONG_FIELD = _ANY_ERROR | {"ValueError", "ValidationError"}
"""Each is the set of errors whose handler catches that failure."""

_MAX_CALLERS = 3
_PRESENCE_TESTS = ("_available", "_installed", "type_checking")


class Guards:
    """Evaluates the conditions and the `try` statements around a use."""

    def __init__(
        self,
        view: View,
        *,
        every_condition_gates: bool,
        evaluator: Evaluator | None = None,
        own_scope: OwnScope = lambda module: None,
    ) -> None:
        """At the top of a library's module, nearly every condition tests the installation.

        In a script it is as likely `if args.serve:`, which protects nothing.
        """
        self._view = view
        self.evaluator = evaluator or view.evaluator
        self._probes = Probes(self.evaluator.classes, own_scope)
        self._every_condition_gates = every_condition_gates
        self._mentions: dict[Scope, dict[str, list[Context]]] = {}

    def fails(self, context: Context, handled_by: frozenset[str], line: int = 0) -> Truth:
        """Whether a failure in this context would surface."""
        always_gates = self._every_condition_gates and not context.in_function
        here = self._surfaces(context, handled_by, line, always_gates)
        # A catch-all around a caller reports a failure; it doesn't provide for one.
        return here and self._is_called(context, handled_by - _ANY_ERROR, _MAX_CALLERS)

    def tells_releases_apart(self, context: Context) -> bool:
        """Whether the code here may be one of several ways, each for other releases."""
        for guard in context.guards:
            if isinstance(guard, Attempt):
                return True
            asked = last_name(getattr(guard.test, "func", guard.test)).lower()
            if not asked.endswith(_PRESENCE_TESTS) and self._is_probe(guard):
                return True
        return bool(context.caught & (MISSING_MODULE | MISSING_ATTRIBUTE))

    def import_failure(self, use: Import) -> frozenset[str] | None:
        """The errors that catch this import's failure: empty if it works, None if unknown."""
        exists = self._view.can_import(use.module).holds
        if exists is False:
            return MISSING_MODULE
        if exists and use.name:
            exists = self._view.name_exists(use.module, use.name)
        return None if exists is None else frozenset() if exists else MISSING_NAME

    def _surfaces(
        self,
        context: Context,
        handled_by: frozenset[str],
        line: int = 0,
        always_gates: bool = False,
    ) -> Truth:
        if context.caught & handled_by:
            return False
        passes = {self._passes(guard, context, line, always_gates) for guard in context.guards}
        return False if False in passes else None if None in passes else True

    def _is_called(self, context: Context, handled_by: frozenset[str], depth: int) -> Truth:
        """A function that its own file uses only behind a guard is guarded too."""
        *inner, module = _enclosing(context.scope)
        if not context.in_function or not depth:
            return True
        if module not in self._mentions:
            self._mentions = {module: find_mentions(module)}
        mentions = self._mentions[module]
        definition = inner[-1].node
        name = getattr(definition, "name", "")
        if isinstance(definition, ast.ClassDef) and len(inner) > 1:
            # Anyone may call a public method, but a private one is called by its own class.
            method = f"self.{getattr(inner[-2].node, 'name', '')}"
            if method.startswith("self._") and method in mentions and not method.endswith("__"):
                definition, name = inner[-2].node, method
        reached = {
            self._surfaces(place, handled_by) and self._is_called(place, handled_by, depth - 1)
            for place in mentions.get(name, ())
            if all(scope.node is not definition for scope in _enclosing(place.scope))
        }
        return True if True in reached or not reached else None if None in reached else False

    def _passes(
        self, guard: Condition | Attempt, context: Context, line: int, always_gates: bool
    ) -> Truth:
        if isinstance(guard, Attempt):
            failed = self._attempt_fails(guard, line)
            if guard.fails:
                return failed
            return True if failed is None and context.in_function else negated(failed)
        if module := required_module(guard.test):
            return self._view.can_import(module).holds is not False
        if _is_main_test(guard.test):
            return None if always_gates else True
        holds = self.evaluator.truth(guard.test, guard.scope)
        if holds is not None:
            return holds == guard.holds
        return None if always_gates or self._is_probe(guard) else True

    def _is_probe(self, condition: Condition) -> bool:
        if condition.else_raises:
            return False
        return self._probes.is_probe(condition.test, condition.scope)

    def _attempt_fails(self, attempt: Attempt, line: int) -> Truth:
        body, context = attempt.statement.body, Context(attempt.scope)
        imports = [use for node in body for use in imports_of(node, context)]
        failures = [self.import_failure(use) for use in imports]
        if any(failure and failure & attempt.errors for failure in failures):
            return True
        if attempt.fails and self._is_same_under_alias(imports, attempt, line):
            return True
        harmless = (ast.Import, ast.ImportFrom, ast.Pass)
        only_imports = all(
            isinstance(node, harmless) or isinstance(getattr(node, "value", 0), ast.Constant)
            for node in body
        )
        return False if only_imports and None not in failures else None

    def _is_same_under_alias(self, tried: list[Import], attempt: Attempt, line: int) -> bool:
        """`try: from host.packages.lib import x`, then `from lib import x`: both fail as one."""
        handled = (node for handler in attempt.statement.handlers for node in handler.body)
        fallbacks = (use for node in handled for use in imports_of(node, Context(attempt.scope)))
        return any(
            first.module.endswith(f".{fallback.module}")
            and first.name == fallback.name
            and self._view.installation.providers(first.module.partition(".")[0])
            and self.import_failure(first) is None
            for fallback in fallbacks
            if fallback.line == line
            for first in tried
        )


def _enclosing(scope: Scope) -> list[Scope]:
    return [scope, *_enclosing(scope.parent)] if scope.parent else [scope]


def _is_main_test(test: ast.expr) -> bool:
    return isinstance(test, ast.Compare) and "__main__" in strings_in(test)
