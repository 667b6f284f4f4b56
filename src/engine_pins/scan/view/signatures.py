"""What a call of a function or a class reaches, and which arguments that takes.

A callee is a `Function`, a `Class`, or a `Super`, which stands for the `__init__` that it leads to.
"""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from engine_pins.python.classes import class_of, is_readable
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import inner_scope
from engine_pins.python.source import FunctionNode, last_name
from engine_pins.python.values import UNKNOWN, Class, Function, Super, Value
from engine_pins.scan.view.decorators import Decorators, forwarding_calls, relayed_call, spelt_in
from engine_pins.scan.view.parameters import Signature, declared_parameters
from engine_pins.scan.view.records import UNDECIDED, Acceptance, Records

_MAX_FORWARDS = 8
_MAY_SKIP = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.GeneratorExp)


class Signatures:
    """Follows a call through constructors, decorators and forwarded arguments."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._classes = evaluator.classes
        self._decorators = Decorators(evaluator)
        self._records = Records(evaluator)

    def signature(self, callee: Value, depth: int = 0) -> Signature | None:
        """None where the source doesn't show it."""
        target, later = self._target(callee, "")
        if isinstance(target, Class):
            is_record = self._records.has_made_init(target, later)
            return self._records.signature(target) if is_record else Signature(target, ())
        if not isinstance(target, Function):
            return None
        wrappers = []
        for node in target.node.decorator_list:
            if not self._decorators.is_transparent(node, target.scope):
                wrappers.append(last_name(getattr(node, "func", node)))
        if target.node.args.vararg and not wrappers and depth < _MAX_FORWARDS:
            definition = target.scope.source.whole(target.node)
            call = relayed_call(definition)
            if call and len(call.args) == 1 and _always_reaches(definition, call):
                return self.signature(self._onward(target, call, later), depth + 1)
        return Signature(target, declared_parameters(target), tuple(wrappers))

    def accepts(self, callee: Value, keyword: str, depth: int = 0) -> Acceptance:
        """False only where passing the keyword raises."""
        target, later = self._target(callee, keyword)
        if isinstance(target, Function) and depth <= _MAX_FORWARDS:
            return self._function_accepts(target, keyword, later, depth)
        if not isinstance(target, Class):
            return UNDECIDED
        if self._records.has_made_init(target, later):
            return self._records.accepts(target, keyword)
        return Acceptance(False, target)

    def _target(self, callee: Value, keyword: str) -> tuple[Value, Sequence[Value]]:
        """The function that gets the arguments, with the ancestors that come after its class.

        It is a class where the constructor is made from fields, or where there is none.
        """
        if isinstance(callee, Super):
            return self._initializer(callee.lineage, keyword)
        if not isinstance(callee, Class):
            return callee, ()
        lineage = self._classes.lineage(callee)
        if any(map(self._intercepts_calls, filter(is_readable, lineage))):
            return UNKNOWN, ()
        return self._initializer(lineage, keyword)

    def _initializer(self, lineage: Sequence[Value], keyword: str) -> tuple[Value, Sequence[Value]]:
        for position, cls in enumerate(lineage):
            if not is_readable(cls) or cls.scope.source.assigns(f"{cls.node.name}.__init__"):
                return UNKNOWN, ()
            if not self._records.decorators_keep_init(cls, keyword):
                return UNKNOWN, ()
            scope, later = self._classes.scope(cls), lineage[position + 1 :]
            if "__init__" in scope.bindings:
                method = self._evaluator.names.value("__init__", scope.bindings["__init__"], scope)
                is_function = isinstance(method, Function)
                return replace(method, is_bound=True) if is_function else UNKNOWN, later
            if self._records.has_made_init(cls, later):
                return cls, later
        return lineage[0] if lineage else UNKNOWN, ()

    def _function_accepts(
        self, function: Function, keyword: str, later: Sequence[Value], depth: int
    ) -> Acceptance:
        declared = function.node.args
        own = tuple(parameter.arg for parameter in (*declared.args, *declared.kwonlyargs))
        if keyword in own:
            return Acceptance(True, function, own)
        for node in function.node.decorator_list:
            if not self._decorators.passes_on(node, function.scope, keyword):
                return UNDECIDED
        if not declared.kwarg:
            return Acceptance(False, function, own)
        definition = function.scope.source.whole(function.node)
        calls = forwarding_calls(definition, declared.kwarg.arg) or []
        if len(calls) != 1 or keyword in spelt_in(definition):
            return Acceptance(True, function)
        onward = self.accepts(self._onward(function, calls[0], later), keyword, depth + 1)
        if not onward.holds and not _always_reaches(definition, calls[0]):
            return UNDECIDED
        return onward._replace(keywords=(*own, *onward.keywords))

    def _onward(self, function: Function, call: ast.Call, later: Sequence[Value]) -> Value:
        """What a call in the function's body calls."""
        scope = inner_scope(function.scope.source.whole(function.node), function.scope)
        if isinstance(call.func, ast.Attribute) and call.func.attr == "__init__":
            owner = self._evaluator.value(call.func.value, scope)
            if isinstance(owner, Super):
                return Super(tuple(later)) if later else owner
            return Super(tuple(self._classes.lineage(owner))) if is_readable(owner) else UNKNOWN
        callee = self._evaluator.value(call.func, scope)
        # A subclass may put another method in the place of one that is called on `self`.
        is_on_self = last_name(getattr(call.func, "value", None)) == "self"
        return UNKNOWN if is_on_self and class_of(function.scope) else callee

    def _intercepts_calls(self, cls: Class) -> bool:
        """Whether a `__new__`, a metaclass or a subclass hook may change the constructor."""
        bindings = self._classes.scope(cls).bindings
        if "__new__" in bindings:
            return True
        for word in cls.node.keywords:
            if word.arg == "metaclass" and last_name(word.value) != "ABCMeta":
                return True
        if "__init_subclass__" not in bindings:
            return False
        hook = self._classes.member(cls, "__init_subclass__")
        return (
            not isinstance(hook, Function) or ".__init__" in hook.text or "dataclass" in hook.text
        )


@lru_cache(maxsize=256)
def _always_reaches(function: FunctionNode, call: ast.Call) -> bool:
    """Whether no run of the function returns without making the call."""
    for node in function.body:
        parts = list(ast.walk(node))
        if call in parts:
            skippable = (part for part in parts if isinstance(part, _MAY_SKIP))
            return not hasattr(node, "body") and not any(call in ast.walk(p) for p in skippable)
        if not isinstance(node, FunctionNode) and any(isinstance(p, ast.Return) for p in parts):
            break
    return False
