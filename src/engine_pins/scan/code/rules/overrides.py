"""A method of the user's in the place of a release's: whether it can take what that is passed."""

import ast
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine_pins.python.classes import is_property
from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Unparsable, last_name, parse_source
from engine_pins.python.values import Class, Function, Instance, Super, Truth, Value
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import WRONG_ARGUMENTS
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Span
from engine_pins.scan.code.uses import Context, find_uses
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.parameters import Arguments, Mismatch, Signature
from engine_pins.scan.view.search import modules_with

_MAX_CALLING_MODULES = 40


class Override(NamedTuple):
    """A subclass's method, or a function that is patched in."""

    code: str
    label: str
    method: Function
    original: Callable[[Environment], Value]
    """Gives the release's function that it replaces."""
    lineage: list[Class]
    """The release's classes whose objects have it. Empty where it replaces a module's function."""
    span: Span
    context: Context


class _Caller(NamedTuple):
    """A call in the release that fits the original and not the override."""

    place: str
    mismatch: Mismatch
    is_sure: bool
    """Its object is known to be of a class that has the override."""


def check_override(module: CheckedModule, override: Override) -> None:
    now, before = module.now, module.before
    original = override.original(now)
    layout = now.layout_of(original)
    if not isinstance(original, Function) or not layout or is_property(original.node):
        return
    mine, new = now.signatures.signature(override.method), now.signatures.signature(original)
    if not mine or not new or mine.wrappers or mine.definition != override.method:
        return
    if not _differences(mine, new):
        return
    old = before.signatures.signature(override.original(before)) if before else None
    changed = _differences(mine, new) - _differences(mine, old) if old else None
    if changed == set():
        return

    callers = list(_callers(now, layout, override, mine, new, is_wide=bool(changed)))
    callers = [each for each in callers if (each.mismatch in changed if changed else each.is_sure)]
    if not callers:
        return
    caller = max(callers, key=lambda each: each.is_sure)
    kind, name = caller.mismatch
    subject = f"{override.label}({name})"
    if not module.surfaces(override.context, WRONG_ARGUMENTS, subject, layout, override.span.line):
        return

    def is_broken(environment: Environment) -> Truth:
        signature = environment.signatures.signature(override.original(environment))
        return caller.mismatch in _differences(mine, signature) if signature else None

    faults = {
        "too many": f"can't take positional argument {name}, which",
        "unknown": f"takes no keyword `{name}`, which",
        "twice": f"has `{name}` in another place than",
        "missing": f"requires `{name}`, which is not among what",
    }
    message = f"`{override.label}` {faults[kind]} {layout} passes ({caller.place})"
    message += module.since(layout, is_broken)
    hint = module.old_and_new(layout, old, new, [name])
    module.report(
        override.code,
        "error" if caller.is_sure and changed else "warning",
        subject,
        layout,
        override.span,
        override.context,
        message,
        hint,
    )


def overriding_methods(
    environment: Environment, layout: Layout, base: Class, name: str
) -> Iterator[Function]:
    """The methods of that name in the release's own subclasses of a class."""
    for module in modules_with(layout, f"def {name}("):
        scope = environment.view.scope(module)
        for node in scope.source.tree.body if scope else ():
            if scope and isinstance(node, ast.ClassDef):
                cls = Class(node, scope)
                if _key(base) in map(_key, environment.members.readable(cls)[1:]):
                    method = environment.evaluator.attribute(cls, name)
                    if isinstance(method, Function):
                        yield method


def _differences(mine: Signature, theirs: Signature) -> set[Mismatch]:
    """All the ways in which some call that fits their signature may fail on mine.

    "Too many" comes with the count, since one more than before is a new fault.
    """
    required = tuple(name for name in theirs.required if name not in theirs.positional)
    fewest = Arguments(len(theirs.required) - len(required), required)
    found = set(mine.mismatches(fewest))
    for mismatch in mine.mismatches(Arguments(0, tuple(theirs.keywords))):
        if mismatch.kind == "unknown":
            found.add(mismatch)
    if not mine.takes_any_positional:
        for position in range(len(mine.positional), len(theirs.positional)):
            found.add(Mismatch("too many", str(position + 1)))
    return {each for each in found if each != Mismatch("too many")}


def _callers(
    environment: Environment,
    layout: Layout,
    override: Override,
    mine: Signature,
    theirs: Signature,
    *,
    is_wide: bool,
) -> Iterator[_Caller]:
    """In the modules of the ancestors, and if `is_wide` in all the release."""
    name = theirs.definition.node.name
    home = theirs.definition.scope.source.name
    modules = [home, *(cls.scope.source.name for cls in override.lineage)]
    if is_wide:
        modules += modules_with(layout, f".{name}(")[:_MAX_CALLING_MODULES]
    ancestors = set(map(_key, override.lineage))
    for module in dict.fromkeys(modules):
        for call, context in _calls_of(name, module, layout):
            arguments = Arguments.written_in(call)
            mismatches = mine.mismatches(arguments)
            if not mismatches or theirs.mismatches(arguments):
                continue
            if isinstance(call.func, ast.Attribute):
                owner = environment.value(call.func.value, context)
                is_sure = isinstance(owner, Instance) and _key(owner.of) in ancestors
                is_on_ancestor = isinstance(owner, Class) and _key(owner) in ancestors
                if isinstance(owner, Instance | Class | Super) and not (is_sure or is_on_ancestor):
                    continue
            elif override.lineage:
                continue
            else:
                is_sure = module == home
            place = f"{layout.modules[module].path}:{call.lineno}"
            for mismatch in mismatches:
                if mismatch.kind == "too many":
                    mismatch = Mismatch("too many", str(arguments.positional))
                yield _Caller(place, mismatch, is_sure)


def _calls_of(name: str, module: str, layout: Layout) -> Iterator[tuple[ast.Call, Context]]:
    file = layout.modules.get(module)
    text = layout.archive.read(file.path) if file else b""
    if not file or text.count(f"{name}(".encode()) == text.count(f"def {name}(".encode()):
        return
    try:
        source = parse_source(module, file.kind == "package", text)
    except Unparsable:
        return
    for use in find_uses(module_scope(source)):
        if isinstance(use.node, ast.Call) and last_name(use.node.func) == name:
            yield use.node, use.context


def _key(cls: Class) -> tuple[str, str]:
    """A module that is parsed again gives new nodes for the same classes."""
    return cls.scope.source.name, cls.node.name
