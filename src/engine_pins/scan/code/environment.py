"""What the checked code's expressions stand for, with one set of releases installed."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from engine_pins.python.classes import Classes
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import STAR, Scope
from engine_pins.python.source import Source, dotted_name, last_name
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Module,
    Truth,
    Value,
    options,
)
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.user_files import OWN, OwnModules
from engine_pins.scan.code.uses import Condition, Context
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.members import Members, Owner
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.signatures import Signatures

FindHome = Callable[[Symbol], Symbol | None]
"""Gives what a missing name has moved to."""

_IS_INSTALLED = re.compile(r"_*(?:(?:is_)?(\w+?)_(?:available|installed)|(?:has|have)_(\w+))")


@dataclass(frozen=True)
class Importer:
    """The module under check, as far as that decides what an import gives."""

    source: Source
    top_levels: Collection[str]
    """Those of the scanned packages."""
    own: OwnModules | None = None
    stubs: Collection[str] = ()
    """The modules that it puts its own objects in the place of."""

    def is_own(self, source: Source) -> bool:
        return source is self.source or source.name.startswith(OWN)

    def own_scope(self, module: str) -> Scope | None:
        return self.own.scope(module) if self.own else None

    def is_stubbed(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{stub}.") for stub in self.stubs)


class Environment:
    """Evaluates the user's modules and the releases together, and follows names that moved."""

    def __init__(self, view: View, importer: Importer, find_home: FindHome) -> None:
        self.view = view
        self.evaluator = _UseEvaluator(view, importer, find_home)
        self.members = Members(self.evaluator)
        self.signatures = Signatures(self.evaluator)
        self._top_levels = importer.top_levels

    def value(self, node: ast.AST | None, context: Context) -> Value:
        """What it holds when it isn't None."""
        if tested := self._class_tested_for(node, context):
            return Instance(tested)
        if isinstance(node, ast.Attribute) and self._starts_at_tested(node.value, context):
            return _sole(self.evaluator.attribute(self.value(node.value, context), node.attr))
        return _sole(self.evaluator.value(node, context.scope))

    def layout_of(self, value: Value) -> Layout | None:
        """The scanned release that a class, a function or a module is from."""
        if isinstance(value, Class | Function):
            module = value.scope.source.name
        elif isinstance(value, Module):
            module = value.name
        else:
            return None
        installation = self.view.installation
        owner = module.partition(".")[0] in self._top_levels and installation.owner(module)
        return installation.require(owner) if owner else None

    def released_ancestors(self, owner: Owner) -> list[Class]:
        """Those that come from a scanned release, the class itself included."""
        return [cls for cls in self.members.readable(owner) if self.layout_of(cls)]

    def _starts_at_tested(self, node: ast.expr, context: Context) -> bool:
        if self._class_tested_for(node, context):
            return True
        return isinstance(node, ast.Attribute) and self._starts_at_tested(node.value, context)

    def _class_tested_for(self, node: ast.AST | None, context: Context) -> Class | None:
        """Under `if isinstance(node, cls):`, that class."""
        for guard in reversed(context.guards):
            if isinstance(guard, Condition):
                for subject, kind in _instance_tests(guard.test, guard.holds):
                    if subject == dotted_name(node):
                        cls = _sole(self.evaluator.value(kind, guard.scope))
                        return cls if isinstance(cls, Class) else None
        return None


class ConditionEvaluator(Evaluator):
    """Decides the tests that guard a use. They may ask about any package."""

    def __init__(self, view: View, importer: Importer) -> None:
        super().__init__(_Importable(view, importer, self))
        self._importer = importer

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        value = super().value_or_raise(node, scope)
        is_undecided = value is UNKNOWN or isinstance(value, External)
        return True if is_undecided and self._asks_if_installed(node) else value

    def _asks_if_installed(self, node: ast.AST | None) -> bool:
        """`is_engine_available()` or `HAS_ENGINE`, however it finds out, for a scanned package."""
        if isinstance(node, ast.Call) and not node.args and not node.keywords:
            node = node.func
        question = _IS_INSTALLED.fullmatch(last_name(node).lower())
        top_level = question and (question[1] or question[2])
        if not top_level or top_level not in self._importer.top_levels:
            return False
        return self.modules.module_exists(top_level) is True


class _UseEvaluator(Evaluator):
    """Opens no package that the checked code imports unless it is scanned."""

    def __init__(self, view: View, importer: Importer, find_home: FindHome) -> None:
        super().__init__(_Importable(view, importer, self))
        self._view = view
        self._importer = importer
        self._find_home = find_home
        self.classes = _SharedClasses(self, view, importer)

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        if not self._importer.is_own(scope.source):
            if not scope.known:
                return self._view.evaluator.value_or_raise(node, scope)
        elif isinstance(node, ast.Name):
            bindings = scope.bindings_of(node.id)
            if bindings and all(self._is_unscanned(b.kind, b.module) for b in bindings):
                dotted = str(Symbol(bindings[-1].module, bindings[-1].name))
                return False if dotted.endswith(".TYPE_CHECKING") else External(dotted)
        return super().value_or_raise(node, scope)

    def imported(self, module: str, name: str = "") -> Value:
        if self._importer.is_stubbed(module):
            return UNKNOWN
        return self._moved(module, name) or super().imported(module, name)

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, Module | External):
            module = value.name if isinstance(value, Module) else value.dotted
            if self._importer.is_stubbed(f"{module}.{name}"):
                return UNKNOWN
            if moved := self._moved(module, name):
                return moved
        return super().attribute(value, name)

    def _is_unscanned(self, kind: str, module: str) -> bool:
        own = self._importer.own
        if kind != "import" or module.partition(".")[0] in self._importer.top_levels:
            return False
        return not (own and own.has(module)) and module.partition(".")[0] != OWN

    def _moved(self, module: str, name: str) -> Class | Function | None:
        if not name or module.partition(".")[0] not in self._importer.top_levels:
            return None
        if self._view.can_import(module, name).holds is not False:
            return None
        home = self._find_home(Symbol(module, name))
        value = self._view.value_of(*home) if home else None
        return value if isinstance(value, Class | Function) else None


class _SharedClasses(Classes):
    """A release's classes are read once, by its view, for all the modules that use them."""

    def __init__(self, evaluator: Evaluator, view: View, importer: Importer) -> None:
        super().__init__(evaluator)
        self._view = view
        self._importer = importer

    def scope(self, cls: Class) -> Scope:
        if self._importer.is_own(cls.scope.source):
            return super().scope(cls)
        return self._view.evaluator.classes.scope(cls)

    def stores(self, cls: Class, name: str) -> list[tuple[ast.stmt, Scope]]:
        if self._importer.is_own(cls.scope.source):
            return super().stores(cls, name)
        return self._view.evaluator.classes.stores(cls, name)


class _Importable:
    """What an evaluator may import: the user's own modules first, and then the releases."""

    def __init__(self, view: View, importer: Importer, evaluator: Evaluator) -> None:
        self._view = view
        self._own = importer.own
        self._scope = importer.own_scope
        self._evaluator = evaluator
        self._asked: set[tuple[str, str]] = set()

    def marker_value(self, variable: str) -> str | None:
        return self._view.marker_value(variable)

    def installed_version(self, distribution: str) -> str | None:
        return self._view.installed_version(distribution)

    def module_exists(self, module: str) -> Truth:
        return self._is_own(module) or self._view.module_exists(module)

    def name_exists(self, module: str, name: str) -> Truth:
        """Importing one of the user's modules fails for reasons that are checked elsewhere."""
        return None if self._is_own(module) else self._view.name_exists(module, name)

    def exports(self, module: str, name: str) -> Truth:
        scope = self._scope(module)
        if not scope:
            return self._view.exports(module, name)
        if name.startswith("_"):
            return False
        return name in scope.bindings or bool(self._star_giving(name, scope))

    def value_of(self, module: str, name: str) -> Value:
        if self._is_own(f"{module}.{name}") and not self._binds(module, name):
            return Module(f"{module}.{name}")
        scope = self._scope(module)
        if not scope:
            return self._view.value_of(module, name)
        if name in scope.bindings:
            return self._evaluator.names.value(name, scope.bindings[name], scope)
        giver = self._star_giving(name, scope)
        return self._evaluator.imported(giver, name) if giver else UNKNOWN

    def _is_own(self, module: str) -> bool:
        return bool(self._own and self._own.has(module))

    def _binds(self, package: str, name: str) -> bool:
        """Whether a package gives the name of one of its modules to something else."""
        scope = self._scope(package)
        bindings = scope.bindings.get(name, ()) if scope else ()
        return any(
            binding.kind != "import" or binding.module.endswith(name) for binding in bindings
        )

    def _star_giving(self, name: str, scope: Scope) -> str | None:
        question = scope.source.name, name
        if question in self._asked:
            return None  # Star imports in a cycle.
        self._asked.add(question)
        stars = (star.module for star in reversed(scope.bindings.get(STAR, [])))
        giver = next((star for star in stars if self.exports(star, name)), None)
        self._asked.discard(question)
        return giver


def _sole(value: Value) -> Value:
    candidates = [option for option in options(value) if option is not None]
    return candidates[0] if len(candidates) == 1 else UNKNOWN


def _instance_tests(test: ast.expr, holds: bool) -> list[tuple[str, ast.expr]]:
    """Each `isinstance(subject, kind)` that is true where the test comes out so."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return _instance_tests(test.operand, not holds)
        case ast.BoolOp() if isinstance(test.op, ast.And) == holds:
            return [found for part in test.values for found in _instance_tests(part, holds)]
        case ast.Call(func=ast.Name(id="isinstance"), args=[subject, kind]) if holds:
            return [(dotted_name(subject), kind)] if dotted_name(subject) else []
    return []
