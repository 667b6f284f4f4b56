"""What one call in the checked code calls, in any release, and what it passes."""

import ast
from functools import cached_property

from engine_pins.python.source import dotted_name, last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Super,
    Value,
    identity,
)
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Span, name_span, span_of
from engine_pins.scan.code.rules.arguments import KeywordFinder, Keywords
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.parameters import Arguments, Signature
from engine_pins.scan.wording import label_of

_PARTIAL = "functools", "partial"
_IN_THREAD = "asyncio", "to_thread"
_REPLACE = {("dataclasses", "replace"), ("copy", "replace")}


class CallSite:
    """One call, with `partial`, `replace`, `Base.__init__` and the like reduced to their callee."""

    def __init__(
        self, module: CheckedModule, node: ast.Call, context: Context, finder: KeywordFinder
    ) -> None:
        self.node = node
        self.context = context
        self._module = module
        self._finder = finder
        self.function: ast.expr = node.func
        self.positional = node.args
        self.is_complete = True
        """False where other arguments are supplied elsewhere."""
        who = identity(module.now.value(node.func, context)) if node.args else None
        self._replaces = who in _REPLACE
        if who in (_PARTIAL, _IN_THREAD) or self._replaces:
            self.function, self.positional = node.args[0], node.args[1:]
            self.is_complete = who == _IN_THREAD
        elif last_name(node.func) == "__init__" and not isinstance(self.owner(module.now), Super):
            self.positional = node.args[1:]

    @cached_property
    def keywords(self) -> Keywords:
        return self._finder.of_call(self.node, self.context)

    @cached_property
    def arguments(self) -> Arguments:
        """A keyword that is only added to a dictionary on some paths counts as given."""
        plain = [node for node in self.positional if not isinstance(node, ast.Starred)]
        return Arguments(
            len(plain),
            tuple(keyword.name for keyword in self.keywords.known),
            len(plain) < len(self.positional) or not self.is_complete,
            self.keywords.is_open or not self.is_complete,
        )

    def owner(self, environment: Environment) -> Value:
        """What the method is taken from."""
        if isinstance(self.function, ast.Attribute):
            return environment.value(self.function.value, self.context)
        return UNKNOWN

    def callee(self, environment: Environment) -> Value:
        function = self.function
        if last_name(function) == "__init__":
            owner = self.owner(environment)
            if isinstance(owner, Class):
                return Super(tuple(environment.members.lineage(owner)))
            return owner if isinstance(owner, Super) else UNKNOWN
        if isinstance(function, ast.Subscript):
            generic = environment.value(function.value, self.context)
            return generic if isinstance(generic, Class) else UNKNOWN
        value = environment.value(function, self.context)
        if self._replaces:
            return value.of if isinstance(value, Instance) else UNKNOWN
        if isinstance(value, Instance):
            method = environment.evaluator.attribute(value, "__call__")
            # One that takes anything is a proxy, and says nothing of what it stands for.
            return UNKNOWN if isinstance(method, Function) and method.node.args.kwarg else method
        return value

    def signature(self, environment: Environment) -> Signature | None:
        return environment.signatures.signature(self.callee(environment))

    def provider(self) -> Layout | None:
        """The scanned release that the callee is from, or inherits from."""
        now = self._module.now
        callee = self.callee(now)
        if isinstance(callee, Class | Super):
            callee = next(iter(now.released_ancestors(callee)), None)
        return now.layout_of(callee) if isinstance(callee, Class | Function) else None

    @property
    def span(self) -> Span:
        """From the callee's own name, which in a chain of calls is not on the first line."""
        function, span = self.node.func, span_of(self.node, self._module.source)
        if isinstance(function, ast.Attribute) and function.end_lineno != span.line:
            name = name_span(function, self._module.source)
            return span._replace(line=name.line, column=name.column)
        return span

    @property
    def is_relayed(self) -> bool:
        """Whether it spreads the `**kwargs` of its own function, which the release may fill."""
        declared = getattr(self.context.scope.node, "args", None)
        catch_all = declared.kwarg.arg if declared and declared.kwarg else None
        return any(last_name(word.value) == catch_all for word in self.node.keywords)

    @property
    def is_patched(self) -> bool:
        """Whether this file replaces the callee. An original saved in a variable is unharmed."""
        bindings = self.context.scope.bindings_of(dotted_name(self.function))
        if {binding.kind for binding in bindings} == {"assign"}:
            return False
        callee, patched = self.callee(self._module.now), self._module.additions.names
        if isinstance(callee, Function):
            return callee.node.name in patched
        return "__init__" in patched or label_of(callee) in patched
