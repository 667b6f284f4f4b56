"""Whether a module, or a name in one, exists."""

import ast

from engine_pins.formats.entry import normalise
from engine_pins.python import operations
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.follow import Outcome
from engine_pins.python.scopes import STAR, Scope
from engine_pins.python.values import (
    UNKNOWN,
    Class,
    External,
    Function,
    Lacking,
    Module,
    Truth,
    Value,
    either,
)
from engine_pins.scan.view import answers
from engine_pins.scan.view.answers import NO, YES, Answer, unknown
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.lazy import LazyModule
from engine_pins.scan.view.readings import Readings, ancestors_of

_IN_EVERY_MODULE = frozenset(
    {"__name__", "__doc__", "__file__", "__package__", "__spec__", "__loader__", "__dict__"}
    | {"__class__", "__builtins__", "__cached__"}
)
_IN_SOME_MODULES = frozenset({"__annotations__", "__warningregistry__"})
_RUN_TIME = unknown(answers.RUN_TIME)


class View:
    """Answers as an import would, from the source of an installation's releases."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self._read = Readings(installation, Evaluator(self))

    @property
    def evaluator(self) -> Evaluator:
        return self._read.evaluator

    def marker_value(self, variable: str) -> str | None:
        return self.installation.index.target.environment().get(variable)

    def installed_version(self, distribution: str) -> str | None:
        return self.installation.versions.get(normalise(distribution))

    def forget_expressions(self) -> None:
        """Let go of the trees of the files that have been checked. The answers stay."""
        self._read.evaluator = Evaluator(self)

    def has_module(self, module: str) -> Answer:
        if self.installation.find(module):
            return YES
        return self._read.once(("module", module), _RUN_TIME, lambda: self._unlisted_module(module))

    def has_name(self, module: str, name: str) -> Answer:
        """Whether `from module import name` works."""
        return self._read.once(
            ("name", module, name), _RUN_TIME, lambda: self._has_name(module, name)
        )

    def can_import(self, module: str, name: str = "") -> Answer:
        """A module that is kept only to raise an error is as good as gone."""
        scope = self.scope(module)
        if scope and any(isinstance(node, ast.Raise) for node in scope.source.tree.body):
            return NO
        return self.has_name(module, name) if name else self.has_module(module)

    def module_exists(self, module: str) -> Truth:
        return self.has_module(module).holds

    def name_exists(self, module: str, name: str) -> Truth:
        return self.has_name(module, name).holds

    def exports(self, module: str, name: str) -> Truth:
        """Whether `from module import *` binds the name."""
        in_a_cycle: Truth = False
        return self._read.once(
            ("star", module, name), in_a_cycle, lambda: self._exports(module, name)
        )

    def value_of(self, module: str, name: str) -> Value:
        value = self._read.once(
            ("value", module, name), UNKNOWN, lambda: self._value_of(module, name)
        )
        if name == "__version__" and not isinstance(value, str):
            # It is often made by the build, or looked up in the metadata.
            file = self.installation.find(module)
            if file and file.kind != "namespace" and module.count(".") <= ("version" in module):
                return file.layout.version
        return External(f"{module}.{name}") if value is UNKNOWN else value

    def scope(self, module: str) -> Scope | None:
        """None where there is no source that this Python can parse."""
        return self._read.scope(module)

    def _unlisted_module(self, module: str) -> Answer:
        ancestors = [
            (name, f) for name in ancestors_of(module) if (f := self.installation.find(name))
        ]
        if all(file.kind == "namespace" for _, file in ancestors):
            return unknown(answers.NOT_READ)
        parent, file = ancestors[0]
        child = module.removeprefix(f"{parent}.").partition(".")[0]
        is_generated = not file.layout.archive.file.is_wheel and "version" in child
        if file.kind == "extension" or file.layout.builds_modules or is_generated:
            return unknown(answers.COMPILED)
        for name, ancestor in ancestors:
            scope = self.scope(name)
            if scope is None and ancestor.kind != "namespace":
                return unknown(answers.UNREADABLE)
            if scope and self._read.serves(scope, module):
                return _RUN_TIME
        if scope := self.scope(parent):
            lazy = self._read.lazy(scope)
            is_bound = child in scope.bindings and self._is_bound(scope, child) is not False
            may_be_alias = (
                is_bound
                and not lazy
                and not isinstance(self.value_of(parent, child), Class | Function)
            )
            if may_be_alias or self._read.dynamics(scope).extends_path or (lazy and not lazy.hook):
                return _RUN_TIME
        return NO

    def _has_name(self, module: str, name: str) -> Answer:
        file = self.installation.find(module)
        if not file:
            return self.has_module(module)
        is_package = file.kind in ("package", "namespace")
        submodule = f"{module}.{name}"
        if name in _IN_EVERY_MODULE or self.installation.find(submodule):
            return YES
        if name == "__path__" and is_package:
            return YES
        if name in _IN_SOME_MODULES:
            return _RUN_TIME
        if file.kind == "extension":
            return unknown(answers.COMPILED)
        if file.kind == "namespace":
            return self.has_module(submodule)
        scope = self.scope(module)
        if scope is None:
            return unknown(answers.UNREADABLE)
        # Cython leaves some of such a source's names out of the extension, and adds others.
        if "cython" in scope.bindings and file.has_compiled_twin:
            return unknown(answers.COMPILED)
        lazy = self._read.lazy(scope)
        answer = self._in_lazy(lazy, scope, name) if lazy else self._in_plain(scope, name)
        if answer is NO and is_package and self.has_module(submodule) is not NO:
            return self.has_module(submodule)
        return answer

    def _in_plain(self, scope: Scope, name: str) -> Answer:
        bound = self._is_bound(scope, name)
        if bound:
            return _RUN_TIME if name in self._read.deleted(scope) else YES
        outcome = self._ask_hook(scope, name)
        if outcome and outcome.singled_out:
            # A hook that refuses a name by name says more than an open star import does.
            if outcome.returns:
                return YES
            if name not in scope.bindings:
                return NO
        if bound is None:
            return unknown(answers.CONDITIONAL if name in scope.bindings else answers.STARRED)
        if (outcome and outcome.returns) or self._read.dynamics(scope).may_bind(name):
            return _RUN_TIME
        return _RUN_TIME if self._read.is_patched_in(scope, name) else NO

    def _in_lazy(self, lazy: LazyModule, scope: Scope, name: str) -> Answer:
        if lazy.hook and name in lazy.names:
            return YES
        if name in lazy.optional:
            has_stand_in = any(self.name_exists(listed, name) for listed in lazy.listed_modules)
            return YES if has_stand_in else unknown(answers.CONDITIONAL)
        if not lazy.hook or not lazy.understood or name.startswith("__"):
            return _RUN_TIME
        folders = [self._read.folder_exports(folder) for folder in lazy.folders]
        if any(name in folder.listed for folder in folders):
            return YES
        if self.evaluator.follower.ask(lazy.hook, [Lacking(name), name], "", name).returns:
            return _RUN_TIME
        may_exist = (
            any(name in folder.decorated for folder in folders)
            or any(self.name_exists(listed, name) is not False for listed in lazy.listed_modules)
            or self._read.dynamics(scope).may_bind(name)
        )
        return _RUN_TIME if may_exist else NO

    def _is_bound(self, scope: Scope, name: str) -> Truth:
        own = scope.bindings.get(name, [])
        if own and not own[-1].branches and own[-1].kind not in ("delete", "grow"):
            return True
        names = self.evaluator.names
        if not any(b.kind == "delete" for b in own) and names.is_bound(own, scope, lambda _: False):
            return True
        bindings = [*own, *scope.bindings.get(STAR, ())]
        # A binding by `global` has no position, and may come at any time.
        bindings.sort(key=lambda binding: (binding.position == (0, 0), binding.position))
        return names.is_bound(bindings, scope, lambda module: self.exports(module, name))

    def _ask_hook(self, scope: Scope, name: str) -> Outcome | None:
        if name == "__getattr__" or self._is_bound_here(scope, "__getattr__") is False:
            return None
        # A function that rebinds the hook later wraps it, as in a cache.
        bindings = scope.bindings["__getattr__"]
        on_import = [binding for binding in bindings if binding.position != (0, 0)]
        hook = self.evaluator.names.value("__getattr__", on_import, scope)
        if isinstance(hook, Function) and not hook.node.decorator_list:
            return self.evaluator.follower.ask(hook, [name], scope.source.name, name)
        return Outcome([UNKNOWN])

    def _is_bound_here(self, scope: Scope, name: str) -> Truth:
        return self.evaluator.names.is_bound(scope.bindings.get(name, ()), scope, lambda _: False)

    def _exports(self, module: str, name: str) -> Truth:
        scope = self.scope(module)
        if scope is None or self._read.lazy(scope):
            return None
        has_list = self._is_bound_here(scope, "__all__")
        if has_list is False:
            if name.startswith("_"):
                return False
            bound = self._is_bound(scope, name)
            is_open = self._read.dynamics(scope).may_bind(name) if bound is False else False
            return (
                None
                if is_open or (not bound and self.installation.find(f"{module}.{name}"))
                else bound
            )
        listed = operations.contains(self.value_of(module, "__all__"), name)
        if listed is False and self._is_marked_for_export(scope, name):
            listed = None
        if listed and scope.source.mentions("__all__.remove("):
            listed = None
        if listed is False and has_list:
            return False
        exists = self.name_exists(module, name)
        return exists and (listed or None)

    def _is_marked_for_export(self, scope: Scope, name: str) -> bool:
        """Whether a decorator may put the name in `__all__`."""
        definitions = (binding.node for binding in scope.bindings.get(name, ()))
        marks = (mark for node in definitions for mark in getattr(node, "decorator_list", ()))
        decorators = (self.evaluator.value(getattr(m, "func", m), scope) for m in marks)
        return any(
            "__all__" in decorator.text
            for decorator in decorators
            if isinstance(decorator, Function)
        )

    def _value_of(self, module: str, name: str) -> Value:
        scope = self.scope(module)
        submodule = self.installation.find(f"{module}.{name}") and Module(f"{module}.{name}")
        if scope is None:
            return submodule or UNKNOWN
        lazy = self._read.lazy(scope)
        own = scope.bindings.get(name, [])
        if lazy and not submodule:
            return self._lazy_value(lazy, scope, name)
        if own and not lazy and self._is_bound_here(scope, name) is not False:
            is_own_submodule = all((b.module, b.name) == (module, name) for b in own)
            if not (submodule and is_own_submodule):
                return self.evaluator.names.value(name, own, scope)
        stars = [] if lazy else [star.module for star in reversed(scope.bindings.get(STAR, []))]
        if giver := next((star for star in stars if self.exports(star, name)), None):
            return self.value_of(giver, name)
        if submodule:
            return submodule
        outcome = self._ask_hook(scope, name)
        return either(outcome.returns) if outcome else UNKNOWN

    def _lazy_value(self, lazy: LazyModule, scope: Scope, name: str) -> Value:
        if (own := scope.bindings.get(name)) and name in lazy.names | lazy.optional:
            if own[-1].kind == "import":
                return self.evaluator.imported(own[-1].module, own[-1].name)
            return self.evaluator.names.value(name, own, scope)
        if self.installation.find(listed := f"{scope.source.package}.{lazy.homes.get(name)}"):
            return self.value_of(listed, name)
        for folder in lazy.folders:
            if home := self._read.folder_exports(folder).listed.get(name):
                return self.value_of(home, name)
        return UNKNOWN
