"""One release's calls of another, and the attributes that it reads from the other's objects.

The check is that of the user's code, which is too slow for a whole lock. It runs on the modules
that mention a keyword that the provider rejects, or a member that it has changed.
"""

import re
from collections.abc import Collection
from functools import reduce

from engine_pins.python.source import FunctionNode, Unparsable
from engine_pins.python.values import Class, Function, Value
from engine_pins.scan.code.check import ModuleCheck
from engine_pins.scan.code.problems import Problem, Results
from engine_pins.scan.dependencies.mentions import code_only
from engine_pins.scan.dependencies.packages import Packages
from engine_pins.scan.dependencies.pairs import Pair
from engine_pins.scan.view.members import Members
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.parameters import Signature, declared_parameters
from engine_pins.scan.view.signatures import Signatures


def misuses(pair: Pair, earlier: Packages | None = None) -> list[Problem]:
    """`earlier` is a lock with an earlier release of the provider. Raises CouldNotLook."""

    def find() -> Results:
        suspects = _pass_a_rejected_keyword(pair)
        if earlier:
            suspects |= _use_something_changed(pair, earlier)
        return Results(_check(pair, earlier, suspects) if suspects else [], [], [])

    if not earlier and not pair.taken.calls:
        return []
    modules = sorted({module for users in pair.taken.imports.values() for module in users})
    about = [pair.key, modules, sorted(pair.taken.imports), pair.taken.calls]
    return Results.from_json(pair.packages.shared("calls", about, find, earlier)).problems


def _check(pair: Pair, earlier: Packages | None, modules: Collection[str]) -> list[Problem]:
    views = []
    for packages in filter(None, (pair.packages, earlier)):
        views.append(packages.view_of([pair.provider]))
    check = ModuleCheck(views[0], views[1] if earlier else None, is_library=True)
    problems = []
    for module in sorted(modules):
        try:
            found = check.run(pair.release.source(module)).problems
        except (Unparsable, RecursionError):
            continue
        for view in views:
            view.forget_expressions()
        problems += [it for it in found if it.severity == "error" or it.code == "removed-field"]
    for view in views:
        view.forget_answers()
    return problems


def _pass_a_rejected_keyword(pair: Pair) -> set[str]:
    view = pair.packages.view
    signatures = Signatures(view.evaluator)
    modules: set[str] = set()
    for dotted, users_by_keyword in pair.taken.calls.items():
        callee = _value(view, dotted)
        for keyword, users in users_by_keyword.items():
            if keyword and signatures.accepts(callee, keyword).holds is False:
                passes = re.compile(rf"\b{keyword}\s*=").search
                modules.update(it for it in users if passes(code_only(pair.release.text(it))))
    return modules


def _use_something_changed(pair: Pair, earlier: Packages) -> set[str]:
    now, before = pair.packages.view, earlier.view
    modules: set[str] = set()
    for symbol, users in (*pair.taken.imports.items(), *pair.taken.attributes.items()):
        if not symbol.name:
            continue
        new = now.value_of(*symbol)
        if not isinstance(new, Class | Function) or _is_unchanged(new, pair.packages, earlier):
            continue
        old = before.value_of(*symbol)
        patterns = []
        old_signature = Signatures(before.evaluator).signature(old)
        if _asks_more(old_signature, Signatures(now.evaluator).signature(new)):
            patterns.append(rf"{symbol.name}[()]|{symbol.name} as ")
        if isinstance(old, Class) and isinstance(new, Class):
            patterns += [rf"\.{name}\b" for name in _changed_members(old, before, new, now)]
        if patterns:
            mentions = re.compile("|".join(patterns)).search
            modules.update(user for user in users - modules if mentions(pair.release.text(user)))
    return modules


def _is_unchanged(definition: Class | Function, now: Packages, earlier: Packages) -> bool:
    """Whether the files that define it, and its ancestors, are the same in both locks."""
    parts: list[Class | Function] = [definition]
    if isinstance(definition, Class):
        parts += Members(now.view.evaluator).readable(definition)
    for module in {part.scope.source.name for part in parts}:
        files = [packages.view.installation.find(module) for packages in (now, earlier)]
        contents = {
            file and file.path and file.layout.archive.fingerprint(file.path) for file in files
        }
        if len(contents) > 1:
            return False
    return True


def _changed_members(old: Class, before: View, new: Class, now: View) -> set[str]:
    """Those that are gone, and the methods that some old call would no longer fit."""
    had, has = Members(before.evaluator).attributes(old), Members(now.evaluator).attributes(new)
    changed = had - has
    new_methods = _methods(new, now)
    for name, signature in _methods(old, before).items():
        if name != "__init__" and _asks_more(signature, new_methods.get(name)):
            changed.add(name)
    return changed


def _methods(cls: Class, view: View) -> dict[str, Signature]:
    methods = {}
    for ancestor in reversed(Members(view.evaluator).readable(cls)):
        for node in ancestor.node.body:
            if isinstance(node, FunctionNode):
                function = Function(node, ancestor.scope)
                methods[node.name] = Signature(function, declared_parameters(function))
    return methods


def _asks_more(old: Signature | None, new: Signature | None) -> bool:
    if not old or not new:
        return False
    return (
        not set(new.required) <= set(old.required)
        or (len(new.positional) < len(old.positional) and not new.takes_any_positional)
        or (not new.takes_any_keyword and (old.takes_any_keyword or not old.names <= new.names))
    )


def _value(view: View, dotted: str) -> Value:
    top_level, *attributes = dotted.split(".")
    return reduce(view.evaluator.attribute, attributes, view.evaluator.imported(top_level))
