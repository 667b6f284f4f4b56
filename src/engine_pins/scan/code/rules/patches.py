"""Monkeypatches, and a release's names given as strings, whose target is gone."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.findings import Severity
from engine_pins.python.classes import has_decorator
from engine_pins.python.source import last_name
from engine_pins.python.values import Class, Function, Instance, Module, Truth, Value
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import MISSING_ATTRIBUTE, MISSING_MODULE
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Rewrite, Span, header_span, span_of
from engine_pins.scan.code.rules.attributes import find_absence, find_loss
from engine_pins.scan.code.rules.import_fixes import certain_home
from engine_pins.scan.code.rules.overrides import Override, check_override
from engine_pins.scan.code.rules.patch_targets import Target, TargetFinder, is_logger_name
from engine_pins.scan.code.uses import Import
from engine_pins.scan.view.answers import NO
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.search import modules_with

_CODE = "stale-patch"
_WRAPPERS = ("classmethod", "staticmethod")


def check_patches(module: CheckedModule) -> Iterator[CheckedModule]:
    """Gives each function that is patched into a class, to be checked as its method."""
    check = _PatchCheck(module)
    for target in TargetFinder(module).targets():
        if not check.report_if_gone(target):
            yield from check.replacement(target)


def supplied_names(module: CheckedModule) -> list[str]:
    """What a checked file puts into the releases, where the user's other files may find it."""
    symbols = {name for name in module.additions.symbols if not _patches_old_home(module, name)}
    return sorted(symbols | module.additions.modules)


def _patches_old_home(module: CheckedModule, dotted: str) -> bool:
    """A patch that a move has made stale. A shim is guarded, or knows the new home."""
    parent, _, name = dotted.rpartition(".")
    if not any(problem.subject in (dotted, parent) for problem in module.results.problems):
        return False
    home = certain_home(module, Symbol(parent, name))
    if not home or module.source.mentions(home):
        return False
    imports = (use for use in module.uses if isinstance(use, Import))
    return all(f"{use.module}.{use.name}" != home for use in imports)


class _PatchCheck:
    """Looks up one target after another in the new release."""

    def __init__(self, module: CheckedModule) -> None:
        self._module = module

    def report_if_gone(self, target: Target) -> bool:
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

    def _is_symbol_gone(self, target: Target, symbol: Symbol) -> bool:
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

    def _is_inner_logger(self, target: Target) -> bool:
        """Plugins hang their own loggers under a package's, but not under one of its parts."""
        is_inner = target.path is not None and target.path.module.count(".") > 1
        return is_inner and is_logger_name(target.node, self._module)

    def _is_left_behind(self, target: Target, symbol: Symbol) -> bool:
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

    def _is_member_gone(self, target: Target, owner: Class | Instance) -> bool:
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

    def _fix(self, target: Target, symbol: Symbol) -> list[Rewrite]:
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
        target: Target,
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
                message += ", so this has no effect"
            module.report(
                _CODE, severity, subject, layout, span, context, message, hint, fix=fix or ()
            )

    def replacement(self, target: Target) -> Iterator[CheckedModule]:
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


def _defines(environment: Environment | None, symbol: Symbol) -> bool:
    scope = environment.view.scope(symbol.module) if environment else None
    bindings = scope.bindings.get(symbol.name, []) if scope else []
    return bool(bindings) and all(binding.kind != "import" for binding in bindings)
