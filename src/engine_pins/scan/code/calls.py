"""Keywords that a release no longer takes, and fields and methods that its classes have lost."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from engine_pins.findings import did_you_mean
from engine_pins.python.classes import is_readable
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope
from engine_pins.python.source import last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Value,
    identity,
)
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE, WRONG_FIELD, WRONG_KEYWORD, Guards
from engine_pins.scan.code.receivers import sole_value
from engine_pins.scan.code.uses import Context, Expression
from engine_pins.scan.view.answers import GATED, PATCHED
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.members import Members
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.signatures import Acceptance, Signatures, is_super_call

_FIELD = "field"
_PARTIAL = "functools", "partial"
_NO_SIGNATURE = "its source doesn't show which keywords it takes"


class Misuse(NamedTuple):
    code: str
    """Empty for one that couldn't be judged; then the hint says why."""
    subject: str
    line: int
    layout: Layout
    message: str = ""
    hint: str | None = None
    is_guess: bool = False
    """The object's class is taken from the file's imports."""


class Calls:
    def __init__(self, view: View, guards: Guards, earlier: View | None) -> None:
        self._view, self._guards, self._earlier = view, guards, earlier
        self._lost: dict[Class, dict[str, str]] = {}

    @property
    def _evaluator(self) -> Evaluator:
        return self._view.evaluator

    @property
    def _members(self) -> Members:
        return Members(self._evaluator)

    def misuses(self, use: Expression, patched: Collection[str]) -> Iterator[Misuse]:
        """`patched` are the attributes that the file sets on what it imports."""
        if isinstance(use.node, ast.Call):
            yield from self._call(use.node, use.context, patched)
        elif self._earlier and isinstance(use.node, ast.Attribute):
            yield from self._field(use.node, use.context, patched)

    def _call(self, call: ast.Call, context: Context, patched: Collection[str]) -> Iterator[Misuse]:
        if not call.keywords:
            return
        scope, function = context.scope, call.func
        if call.args and identity(self._evaluator.value(function, scope)) == _PARTIAL:
            function = call.args[0]
        if isinstance(function, ast.Subscript) and isinstance(
            self._evaluator.value(function.value, scope), Class
        ):
            function = function.value
        lineage = self._inherited_by_super(call, scope)
        callee = lineage[0] if lineage else sole_value(self._evaluator, function, scope)
        layout = self._provider(callee, lineage)
        if isinstance(callee, External):
            yield from self._unread(callee, call.lineno)
        if not layout:
            return
        is_patched = callee.node.name in patched or (
            isinstance(callee, Class) and "__init__" in patched
        )
        label = callee.node.name + (f".{last_name(function)}" if lineage else "")
        signatures = Signatures(self._evaluator)
        for keyword, line in self._keywords(call, scope):
            if lineage:
                acceptance = signatures.method_accepts(lineage, last_name(function), keyword)
            else:
                acceptance = signatures.accepts(callee, keyword)
            unjudged = Misuse("", f"{label}({keyword}=)", line, layout)
            if acceptance.holds is False and is_patched:
                yield unjudged._replace(hint=PATCHED)
            elif acceptance.holds is False:
                yield from self._rejected(unjudged, label, keyword, acceptance, context)
            elif keyword in acceptance.keywords:
                continue  # A parameter may outlive the attribute that it was kept in.
            elif isinstance(callee, Class) and self._lost_as(callee, keyword) == _FIELD:
                yield from self._removed(callee, keyword, line, context)
            elif acceptance.holds is None:
                yield unjudged._replace(hint=_NO_SIGNATURE)

    def _unread(self, callee: External, line: int) -> Iterator[Misuse]:
        """For a release's name that no `def` or `class` is found for."""
        module, _, name = callee.dotted.rpartition(".")
        installation = self._view.installation
        if (owner := installation.owner(module)) and self._view.name_exists(module, name):
            yield Misuse("", f"{name}()", line, installation.require(owner), hint=_NO_SIGNATURE)

    def _rejected(
        self, misuse: Misuse, label: str, keyword: str, acceptance: Acceptance, context: Context
    ) -> Iterator[Misuse]:
        layout = self._layout(acceptance.by)
        fails = self._guards.fails(context, WRONG_FIELD if acceptance.validates else WRONG_KEYWORD)
        if layout and fails:
            message = f"`{label}` takes no keyword `{keyword}` in {layout}"
            hint = did_you_mean(keyword, acceptance.keywords)
            yield Misuse("broken-call", misuse.subject, misuse.line, layout, message, hint)
        elif layout and fails is None:
            yield misuse._replace(hint=GATED)

    def _keywords(self, call: ast.Call, scope: Scope) -> Iterator[tuple[str, int]]:
        for word in call.keywords:
            if word.arg:
                yield word.arg, word.lineno
                continue
            table = _untouched_value(word.value, scope)
            if isinstance(table, ast.Dict):
                keys = (key for key in table.keys if isinstance(key, ast.Constant))
                yield from ((str(key.value), key.lineno) for key in keys)
            elif isinstance(table, ast.Call) and last_name(table.func) == "dict":
                yield from ((entry.arg, entry.lineno) for entry in table.keywords if entry.arg)

    def _field(
        self, node: ast.Attribute, context: Context, patched: Collection[str]
    ) -> Iterator[Misuse]:
        line = node.end_lineno or node.lineno
        owner = sole_value(self._evaluator, node.value, context.scope)
        if isinstance(owner, Instance | Class):
            classes = [owner.of if isinstance(owner, Instance) else owner]
        elif owner is UNKNOWN and "_" in node.attr and last_name(node.value) not in ("self", "cls"):
            # Most objects have no annotation. A name of several words is seldom another class's.
            classes = self._imported_classes(context.scope, node.attr)
        else:
            return
        for cls in classes:
            kind = self._lost_as(cls, node.attr)
            if kind == _FIELD or (kind and node.attr not in patched):
                found = self._removed(cls, node.attr, line, context)
                yield from (misuse._replace(is_guess=owner is UNKNOWN) for misuse in found)
                break

    def _removed(self, cls: Class, name: str, line: int, context: Context) -> Iterator[Misuse]:
        owner = self._provided_ancestor(cls)
        layout = self._layout(owner)
        if owner and layout and self._earlier and self._guards.fails(context, MISSING_ATTRIBUTE):
            label, before = owner.node.name, self._earlier.installed_version(layout.name)
            kind = self._lost[owner][name]
            message = f"`{label}` has no {kind} `{name}` in {layout}; it had in {before}"
            others = self._members.fields if kind == _FIELD else self._members.attributes
            hint = did_you_mean(name, others(cls))
            yield Misuse("removed-field", f"{label}.{name}", line, layout, message, hint)

    def _imported_classes(self, scope: Scope, field: str) -> list[Class]:
        """Those that lost the field. None, if the file or another class has one of that name."""
        if scope.source.assigns(f"self.{field}") or scope.source.mentions(f"  {field}: "):
            return []
        values = (
            self._evaluator.imported(binding.module, binding.name)
            for outer in scope.outward()
            for bindings in outer.bindings.values()
            for binding in bindings
            if binding.kind == "import" and self._view.installation.owner(binding.module)
        )
        classes = [value for value in values if isinstance(value, Class)]
        losers = [cls for cls in classes if self._lost_as(cls, field) == _FIELD]
        return [] if losers and any(field in self._members.fields(c) for c in classes) else losers

    def _lost_as(self, cls: Class, name: str) -> str | None:
        """What the name was in the earlier release, if the class is sure to have lost it."""
        owner = self._provided_ancestor(cls)
        if not owner or not self._earlier:
            return None
        if owner not in self._lost:
            self._lost[owner] = {}
            if former := self._former(owner):
                before = Members(self._earlier.evaluator)
                fields, gone = before.fields(former), before.attributes(former)
                gone -= self._members.attributes(owner)
                if self._members.may_gain_members(owner):
                    gone &= fields
                self._lost[owner] = {n: _FIELD if n in fields else "attribute" for n in gone}
        kind = self._lost[owner].get(name)
        return kind if kind and self._members.has(cls, name) is False else None

    def _former(self, cls: Class) -> Class | None:
        """The class in the earlier release: at the same place, or else its only namesake."""
        layout = self._layout(cls)
        if not self._earlier or not layout or layout.name not in self._earlier.installation.scanned:
            return None
        old = self._earlier.installation.require(layout.name)
        name, homes = cls.node.name, [cls.scope.source.name]
        if not self._earlier.name_exists(homes[0], name):
            pattern = (f"\nclass {name}(".encode(), f"\nclass {name}:".encode())
            texts = (
                (module, b"\n" + old.archive.read(path)) for module, path in old.sources().items()
            )
            homes = [module for module, text in texts if pattern[0] in text or pattern[1] in text]
        former = self._earlier.value_of(homes[0], name) if len(homes) == 1 else None
        return former if isinstance(former, Class) else None

    def _inherited_by_super(self, call: ast.Call, scope: Scope) -> list[Value]:
        owner = scope.parent
        if is_super_call(call) and owner and owner.parent and isinstance(owner.node, ast.ClassDef):
            lineage = self._evaluator.classes.lineage(Class(owner.node, owner.parent))[1:]
            return lineage if lineage and is_readable(lineage[0]) else []
        return []

    def _provider(self, callee: Value, lineage: list[Value]) -> Layout | None:
        if lineage:
            return next(filter(None, map(self._layout, lineage)), None)
        return self._layout(
            self._provided_ancestor(callee) if isinstance(callee, Class) else callee
        )

    def _provided_ancestor(self, cls: Class) -> Class | None:
        lineage = self._evaluator.classes.lineage(cls)
        return next((ancestor for ancestor in lineage if self._layout(ancestor)), None)

    def _layout(self, definition: Value) -> Layout | None:
        """The scanned release that it is defined in."""
        if not isinstance(definition, Class | Function):
            return None
        installation = self._view.installation
        owner = installation.owner(definition.scope.source.name)
        return installation.require(owner) if owner else None


def _untouched_value(node: ast.expr, scope: Scope) -> ast.AST | None:
    """What `**node` spreads; for a variable, only where nothing but this one use names it."""
    if not isinstance(node, ast.Name):
        return node
    home = next((outer for outer in scope.outward() if node.id in outer.bindings), None)
    if not home or [binding.kind for binding in home.bindings[node.id]] != ["assign"]:
        return None
    everything = ast.walk(home.node or home.source.tree)
    uses = sum(isinstance(part, ast.Name) and part.id == node.id for part in everything)
    value = home.bindings[node.id][0].node if uses == 2 else None
    return value.value if isinstance(value, ast.AnnAssign) else value
