"""Fields, methods and constants that a release's class had and has lost."""

import ast
from abc import ABCMeta
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from engine_pins.findings import Severity, did_you_mean
from engine_pins.python.source import last_name
from engine_pins.python.values import UNKNOWN, Class, Instance, Super, Truth, Value
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Span, name_span, span_of
from engine_pins.scan.code.rules.arguments import Keyword
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.members import Owner
from engine_pins.scan.view.neighbours import assigned_anywhere

FindOwner = Callable[[Environment], Value]
"""Gives the object or class that an attribute is taken from, in any release."""

_NOT_GUESSED = ("self", "cls", "args")
"""Parsed arguments are named like the fields that they fill."""


class Loss(NamedTuple):
    """A member that the old release had and the new one lacks."""

    cls: Class
    """The release's class that it is missing from."""
    name: str
    layout: Layout
    was_field: bool
    will_raise: bool
    """False where a `__getattr__`, or an ancestor that can't be read, may make up for it."""
    message: str
    hint: str | None

    @property
    def subject(self) -> str:
        return f"{self.cls.node.name}.{self.name}"


def check_attributes(module: CheckedModule) -> None:
    for node, context in module.nodes(ast.Attribute):
        owner = module.now.value(node.value, context)
        if isinstance(owner, Super):
            _check_super(module, node, context, owner)
        elif isinstance(owner, Class | Instance):
            _check_member(module, node, context, owner)
        elif owner is UNKNOWN and module.before and not module.is_library and not module.hosts:
            _guess_owner(module, node, context)


def find_loss(module: CheckedModule, find_owner: FindOwner, name: str) -> Loss | None:
    now, before = module.now, module.before
    owner = find_owner(now)
    if not before or not isinstance(owner, Owner):
        return None
    released = now.released_ancestors(owner)
    if not released or now.members.definer(owner, name):
        return None
    former = _owner_in(before, find_owner, released[0])
    definer = before.members.definer(former, name) if isinstance(former, Owner) else None
    layout = now.layout_of(released[0])
    old_layout = before.layout_of(definer)
    if not definer or not layout or not old_layout:
        return None
    was_field = before.members.is_field(definer, name)
    openings = now.members.openings(owner)
    if now.members.may_be_given(owner, name) or not openings <= before.members.openings(former):
        return None
    if not was_field and now.members.may_gain_members(owner):
        if not before.members.may_gain_members(former):
            return None
        openings = {"setattr"}

    def is_broken(environment: Environment) -> Truth:
        found = _owner_in(environment, find_owner, released[0])
        return not environment.members.definer(found, name) if isinstance(found, Owner) else None

    message = (
        f"`{released[0].node.name}` has no {'field' if was_field else 'attribute'} `{name}` in "
        f"{layout}; it had in {old_layout.version}{module.since(layout, is_broken)}"
    )
    others = now.members.fields if was_field else now.members.attributes
    hint = did_you_mean(name, sorted(others(released[0])))
    return Loss(released[0], name, layout, was_field, not openings, message, hint)


def find_absence(module: CheckedModule, owner: Class | Super, name: str) -> Loss | None:
    """A member that a class lacks, whatever it had before. An object may have more than that."""
    now = module.now
    released = now.released_ancestors(owner)
    layout = now.layout_of(released[0]) if released else None
    if not layout or now.members.has(owner, name) is not False or hasattr(ABCMeta, name):
        return None
    if now.members.may_gain_members(owner):
        return None
    message = f"`{released[0].node.name}` has no attribute `{name}` in {layout}"
    hint = did_you_mean(name, sorted(now.members.attributes(owner)))
    absence = Loss(released[0], name, layout, False, True, message, hint)
    return None if _is_set_from_outside(module, absence) else absence


def _owner_in(environment: Environment, find_owner: FindOwner, cls: Class) -> Value:
    """Where that release doesn't show the object's class, its namesake of today's stands in."""
    owner = find_owner(environment)
    if isinstance(owner, Owner):
        return owner
    return environment.evaluator.imported(cls.scope.source.name, cls.node.name)


def report_lost_keyword(module: CheckedModule, callee: FindOwner, keyword: Keyword) -> bool:
    """For a constructor that takes any keyword, and no longer keeps this one as a field."""
    if not isinstance(callee(module.now), Class):
        return False
    loss = find_loss(module, callee, keyword.name)
    if not loss or not loss.was_field or not loss.will_raise:
        return False
    _report(module, loss, span_of(keyword.node, module.source), keyword.context)
    return True


def _check_member(
    module: CheckedModule, node: ast.Attribute, context: Context, owner: Class | Instance
) -> None:
    loss = find_loss(module, lambda environment: environment.value(node.value, context), node.attr)
    if not loss and isinstance(owner, Class) and isinstance(node.ctx, ast.Load):
        loss = find_absence(module, owner, node.attr)
    if not loss:
        return
    # Putting something in a lost method's place is a patch, and is reported as one.
    if not loss.was_field and node.attr in module.additions.names:
        return
    if isinstance(node.ctx, ast.Store) and not loss.was_field:
        return
    span = name_span(node, module.source)
    if last_name(node.value) != "self" or isinstance(owner, Class):
        _report(module, loss, span, context)
        return
    is_sure = loss.will_raise and not _is_set_from_outside(module, loss)
    _report(module, loss, span, context, "broken-subclass", "error" if is_sure else "warning")


def _check_super(
    module: CheckedModule, node: ast.Attribute, context: Context, owner: Super
) -> None:
    span = name_span(node, module.source)
    loss = find_loss(module, lambda environment: environment.value(node.value, context), node.attr)
    if loss:
        severity: Severity = "error" if loss.will_raise else "warning"
        _report(module, loss, span, context, "broken-subclass", severity)
    elif absence := find_absence(module, owner, node.attr):
        # Another base of a subclass may yet supply it.
        _report(module, absence, span, context, "broken-subclass", "warning")


def _guess_owner(module: CheckedModule, node: ast.Attribute, context: Context) -> None:
    """Most objects have no annotation. A field named in several words is seldom another class's."""
    name = node.attr
    if "_" not in name.strip("_") or last_name(node.value) in _NOT_GUESSED:
        return
    losses = []
    for symbol, cls in module.imported_classes(context.scope):
        if module.now.members.definer(cls, name):
            return
        loss = find_loss(module, partial(_imported, symbol), name)
        if loss and loss.was_field and loss.will_raise:
            losses.append(loss)
    if losses and not _is_own_field(module, name):
        _report(module, losses[0], name_span(node, module.source), context)


def _imported(symbol: Symbol, environment: Environment) -> Value:
    return environment.evaluator.imported(*symbol)


def _is_own_field(module: CheckedModule, name: str) -> bool:
    """Whether this module, or one of the user's that it imports, has a field of that name."""
    for source in (module.source, *module.imported_sources()):
        if source.assigns(f"self.{name}") or source.mentions(f"  {name}: "):
            return True
    return False


def _is_set_from_outside(module: CheckedModule, loss: Loss) -> bool:
    """As the code that builds an object may do with `layer.name = ...`."""
    if any(name == loss.name for _, name in assigned_anywhere(loss.layout)):
        return True
    stores = (node for node, _ in module.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store))
    return any(node.attr == loss.name and last_name(node.value) != "self" for node in stores)


def _report(
    module: CheckedModule,
    loss: Loss,
    span: Span,
    context: Context,
    code: str = "removed-field",
    severity: Severity = "warning",
) -> None:
    if module.guards.fails(context, MISSING_ATTRIBUTE):
        module.report(
            code, severity, loss.subject, loss.layout, span, context, loss.message, loss.hint
        )
