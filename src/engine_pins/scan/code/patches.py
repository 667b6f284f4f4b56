"""Monkeypatches, and a release's names given as strings, whose target is gone."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from engine_pins.findings import Severity
from engine_pins.python.classes import has_decorator
from engine_pins.python.source import dotted_name, last_name
from engine_pins.python.values import Class, Function, Instance, Module, Truth, Value, options
from engine_pins.scan.code.attributes import FindOwner, find_absence, find_loss
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.dotted_paths import DottedPath, split_path
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE, MISSING_MODULE
from engine_pins.scan.code.import_fixes import certain_home
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.overrides import Override, check_override
from engine_pins.scan.code.problems import Rewrite, Span, header_span, span_of
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.answers import NO
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.search import modules_with

_CODE = "stale-patch"
_PROBES = frozenset({"import_module", "__import__", "find_spec", "importorskip", "startswith"})
"""A name that is given to one of these is checked as an import, or may be missing on purpose."""
_WRAPPERS = ("classmethod", "staticmethod")
_LENIENT = {"create": True, "raising": False}
_NO_EFFECT = "so this has no effect"


class _Target(NamedTuple):
    """An attribute that the code sets, or names by a string."""

    owner: FindOwner
    name: str
    node: ast.expr
    """Where the name is written."""
    context: Context
    raises: bool
    """Whether it is an error for the attribute to be missing."""
    replacement: ast.expr | None = None
    path: DottedPath | None = None
    """For a string that spells the module too."""


def check_patches(module: CheckedModule) -> Iterator[CheckedModule]:
    """Gives each function that is patched into a class, to be checked as its method."""
    check = _PatchCheck(module)
    for target in check.targets():
        if not check.report_if_gone(target):
            yield from check.replacement(target)


class _PatchCheck:
    """Finds every way in which a module names an attribute, and looks each one up."""

    def __init__(self, module: CheckedModule) -> None:
        self._module = module
        self._literals: dict[str, list[tuple[ast.Constant, Context]]] = {}
        """The strings that spell a path into a scanned package."""
        for node, context in module.nodes(ast.Constant):
            top_level, dot, _ = str(node.value).partition(".")
            if dot and top_level in module.releases.top_levels:
                self._literals.setdefault(str(node.value), []).append((node, context))
        self._used: set[str] = set()

    def targets(self) -> Iterator[_Target]:
        module = self._module
        for node, context in module.nodes(ast.Attribute):
            user = module.parents[node] if isinstance(node.ctx, ast.Store) else None
            if isinstance(user, ast.Assign) and last_name(node.value) != "self":
                yield _Target(
                    _value_of(node.value, context), node.attr, node, context, False, user.value
                )
        for call, context in module.nodes(ast.Call):
            yield from self._targets_of_call(call, context)
        for entry, context in module.nodes(ast.Subscript):
            if dotted_name(entry.value) == "sys.modules" and isinstance(entry.ctx, ast.Load):
                yield from self._by_path(entry.slice, context, raises=True)
        for text, places in self._literals.items():
            for literal, context in places if text not in self._used else ():
                if not self._is_one_of_several(literal):
                    yield from self._by_path(literal, context, raises=False)

    def _targets_of_call(self, call: ast.Call, context: Context) -> Iterator[_Target]:
        name, arguments = last_name(call.func), call.args
        is_patch = name == "patch"
        is_on_patch = last_name(getattr(call.func, "value", None)) == "patch"
        is_method = isinstance(call.func, ast.Attribute)
        given = {word.arg: word.value for word in call.keywords}
        raises = not any(getattr(given.get(k), "value", None) is v for k, v in _LENIENT.items())
        if not arguments:
            return
        if name in _PROBES:
            self._used.update(self._strings(arguments[0], context))
        elif is_patch or (name in ("setattr", "delattr") and self._strings(arguments[0], context)):
            replacement = arguments[1] if len(arguments) > 1 else given.get("new")
            yield from self._by_path(arguments[0], context, raises=raises, replacement=replacement)
        elif is_on_patch and name == "multiple":
            for word in call.keywords:
                if word.arg and word.arg not in ("create", "spec", "spec_set", "autospec"):
                    owner = _value_of(arguments[0], context)
                    yield _Target(owner, word.arg, word.value, context, raises, word.value)
        elif len(arguments) > 1 and (name in ("setattr", "delattr") or is_on_patch):
            replacement = arguments[2] if len(arguments) > 2 else given.get("new")
            raises = raises and (is_method or name == "delattr")
            yield from self._by_name(call, context, raises, replacement)
        elif name == "getattr" and len(arguments) == 2 and not is_method:
            yield from self._by_name(call, context, True, None)

    def _by_name(
        self, call: ast.Call, context: Context, raises: bool, replacement: ast.expr | None
    ) -> Iterator[_Target]:
        owner, name = call.args[:2]
        for text in self._strings(name, context):
            yield _Target(_value_of(owner, context), text, name, context, raises, replacement)

    def _by_path(
        self, node: ast.expr, context: Context, *, raises: bool, replacement: ast.expr | None = None
    ) -> Iterator[_Target]:
        for text in self._strings(node, context):
            path = split_path(text, self._module.releases)
            if not path or self._module.importer.is_stubbed(path.module):
                continue
            if raises or replacement:
                self._used.add(text)
            literals = self._literals.get(text, [])
            place = literals[0][0] if len(literals) == 1 else node
            name = path.names[-1] if path.names else ""
            yield _Target(path.owner, name, place, context, raises, replacement, path)

    def _strings(self, node: ast.expr, context: Context) -> list[str]:
        values = options(self._module.now.evaluator.value(node, context.scope))
        return [value for value in values if isinstance(value, str)]

    def _is_one_of_several(self, literal: ast.Constant) -> bool:
        """In a list with its successor, or after `-m`, where the scan of launches checks it."""
        siblings = getattr(self._module.parents[literal], "elts", ())
        texts = [each.value for each in siblings if isinstance(getattr(each, "value", 0), str)]
        last = str(literal.value).rpartition(".")[2]
        namesakes = [text for text in self._literals if text.endswith(f".{last}")]
        return "-m" in texts or len(namesakes) > 1

    def report_if_gone(self, target: _Target) -> bool:
        module, path = self._module, target.path
        if path:
            is_gone = self._is_symbol_gone(target, path.symbol)
            if len(path.names) < 2:
                return is_gone or self._is_left_behind(target, path.symbol)
        owner = target.owner(module.now)
        if isinstance(owner, Module) and module.now.layout_of(owner):
            symbol = Symbol(owner.name, target.name)
            return self._is_symbol_gone(target, symbol) or self._is_left_behind(target, symbol)
        return isinstance(owner, Class | Instance) and self._is_member_gone(target, owner)

    def _is_symbol_gone(self, target: _Target, symbol: Symbol) -> bool:
        module, releases = self._module, self._module.releases
        owner = releases.now.installation.owner(str(symbol))
        if not owner or releases.now.can_import(*symbol) is not NO:
            return False
        layout = releases.now.installation.require(owner)

        def is_broken(environment: Environment) -> Truth:
            return environment.view.can_import(*symbol) is NO

        worked = module.worked(is_broken)
        if target.raises and str(symbol) in module.additions.symbols and not worked:
            return True
        if not target.raises and not (worked or self._is_inner_logger(target)):
            return True
        # A logger or an operator may keep the name of a module that is gone.
        if not target.raises and modules_with(layout, f'"{symbol}"'):
            return True
        if symbol.name and releases.now.can_import(symbol.module) is not NO:
            message = f"`{symbol.module}` has no `{symbol.name}` in {layout}"
        else:
            message = f"{layout} has no module `{symbol.module}`"
        message += module.since(layout, is_broken)
        hint = releases.moves.hint(symbol)
        self._report(target, str(symbol), layout, message, hint, self._fix(target, symbol))
        return True

    def _is_inner_logger(self, target: _Target) -> bool:
        """Plugins hang their own loggers under a package's, but not under one of its parts."""
        user = self._module.parents[target.node]
        is_logger = isinstance(user, ast.Call) and last_name(user.func).endswith("getLogger")
        return is_logger and target.path is not None and target.path.module.count(".") > 1

    def _is_left_behind(self, target: _Target, symbol: Symbol) -> bool:
        """A function that has moved, and whose old module only passes it on."""
        now, before = self._module.releases.now, self._module.releases.before
        if not before or not target.replacement:
            return False
        old, new, scope = before.value_of(*symbol), now.value_of(*symbol), now.scope(symbol.module)
        if not isinstance(old, Function) or not isinstance(new, Function) or not scope:
            return False
        home, layout = new.scope.source.name, self._module.now.layout_of(new)
        if not layout or old.scope.source.name != symbol.module or home == symbol.module:
            return False
        if scope.source.mentions(f"{symbol.name}(") or self._module.source.mentions(home):
            return False
        message = f"`{symbol.module}` only passes `{symbol.name}` on in {layout}"
        hint = f"`{symbol.name}` is now in `{home}`"
        self._report(target._replace(raises=False), str(symbol), layout, message, hint)
        return True

    def _is_member_gone(self, target: _Target, owner: Class | Instance) -> bool:
        name = target.name
        if loss := find_loss(self._module, target.owner, name):
            is_plain_store = isinstance(target.node, ast.Attribute)
            if not (is_plain_store and loss.was_field):
                target = target._replace(raises=target.raises and loss.will_raise)
                self._report(target, loss.subject, loss.layout, loss.message, loss.hint)
            return True
        if not target.raises or not isinstance(owner, Class):
            return False
        if absence := find_absence(self._module, owner, name):
            self._report(target, absence.subject, absence.layout, absence.message, absence.hint)
        return absence is not None

    def _fix(self, target: _Target, symbol: Symbol) -> list[Rewrite]:
        """A patch of a name that a module only imported is meant for that module's own calls."""
        module, path, node = self._module, target.path, target.node
        if not path or not symbol.name or not isinstance(node, ast.Constant):
            return []
        home = certain_home(module, symbol)
        if not home or module.guards.tells_releases_apart(target.context):
            return []
        if len(path.names) == 1 and not _defines(module.before, symbol):
            return []
        span = span_of(node, module.source)
        line = module.source.lines[span.line - 1]
        start = line.find(str(node.value), span.column - 1) + 1
        if not start or span.end_line != span.line:
            return []
        return [Rewrite(Span(span.line, start, span.line, start + len(symbol.module)), home)]

    def _report(
        self,
        target: _Target,
        subject: str,
        layout: Layout,
        message: str,
        hint: str | None,
        fix: list[Rewrite] | None = None,
    ) -> None:
        module, context = self._module, target.context
        span = span_of(target.node, module.source)
        errors = MISSING_ATTRIBUTE | MISSING_MODULE if target.raises else frozenset()
        if module.surfaces(context, errors, subject, layout, span.line):
            severity: Severity = "error" if target.raises else "warning"
            if target.replacement and not target.raises:
                message += f", {_NO_EFFECT}"
            module.report(
                _CODE, severity, subject, layout, span, context, message, hint, fix=fix or ()
            )

    def replacement(self, target: _Target) -> Iterator[CheckedModule]:
        """Check a function of this module's against the one that it replaces."""
        module, now = self._module, self._module.now
        owner = target.owner(now)
        if not target.replacement or not isinstance(owner, Class | Module):
            return
        given, wrapper = target.replacement, ""
        if isinstance(given, ast.Call) and last_name(given.func) in _WRAPPERS and given.args:
            wrapper = last_name(given.func)
            given = given.args[0]
        function = now.value(given, target.context)
        if not isinstance(function, Function) or function.scope.source is not module.source:
            return

        def original(environment: Environment) -> Value:
            found = target.owner(environment)
            found = Instance(found) if isinstance(found, Class) else found
            return environment.evaluator.attribute(found, target.name)

        replaced = original(now)
        if not isinstance(replaced, Function) or target.name == "__init__":
            return
        if has_decorator(replaced.node, *_WRAPPERS) and not wrapper:
            return
        if not module.guards.fails(target.context, frozenset()):
            return
        lineage = now.released_ancestors(owner) if isinstance(owner, Class) else []
        method = replace(function, is_bound=isinstance(owner, Class) and wrapper != "staticmethod")
        span = header_span(function.node, module.source)
        label = function.node.name
        check_override(
            module, Override(_CODE, label, method, original, lineage, span, target.context)
        )
        if lineage and not wrapper:
            yield module.hosted(function.node, function.scope, target.owner)


def _value_of(node: ast.expr, context: Context) -> FindOwner:
    return lambda environment: environment.value(node, context)


def _defines(environment: Environment | None, symbol: Symbol) -> bool:
    scope = environment.view.scope(symbol.module) if environment else None
    bindings = scope.bindings.get(symbol.name, []) if scope else []
    return bool(bindings) and all(binding.kind != "import" for binding in bindings)
