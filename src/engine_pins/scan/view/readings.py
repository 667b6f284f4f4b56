"""What is read from each module's source, once and when it is first needed."""

import re
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, outline_scope
from engine_pins.python.source import Unparsable
from engine_pins.scan.view.dynamics import ANYTHING, Dynamics, deleted_names, read_dynamics
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.lazy import (
    FolderExports,
    LazyModule,
    read_folder_exports,
    read_lazy_module,
)
from engine_pins.scan.view.neighbours import Neighbours, read_neighbours

_Result = TypeVar("_Result")


class Readings:
    """A view's memory, which also ends the cycles among imports."""

    def __init__(self, installation: Installation, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._installation = installation
        self._memory: dict[Hashable, Any] = {}

    def once(self, key: Hashable, meanwhile: _Result, compute: Callable[[], _Result]) -> _Result:
        """`meanwhile` is what a cycle of imports sees."""
        if key not in self._memory:
            self._memory[key] = meanwhile
            try:
                self._memory[key] = compute()
            except RecursionError:
                self._memory[key] = None if meanwhile is False else meanwhile
        result: _Result = self._memory[key]
        return result

    def scope(self, module: str) -> Scope | None:
        return self.once(("scope", module), None, lambda: self._parse(module))

    def lazy(self, scope: Scope) -> LazyModule | None:
        return self.once(("lazy", scope), None, lambda: read_lazy_module(scope, self.evaluator))

    def dynamics(self, scope: Scope) -> Dynamics:
        anything = Dynamics({ANYTHING}, {ANYTHING})
        return self.once(
            ("dynamics", scope), anything, lambda: read_dynamics(scope, self.evaluator)
        )

    def deleted(self, scope: Scope) -> set[str]:
        return self.once(("deleted", scope), set(), lambda: deleted_names(scope, self.evaluator))

    def folder_exports(self, package: str) -> FolderExports:
        file = self._installation.find(package)
        return read_folder_exports(file.layout, package) if file else FolderExports({}, set())

    def serves(self, scope: Scope, module: str) -> bool:
        """Whether a module, or one that it imports, may put the other in `sys.modules`."""
        if self.dynamics(scope).may_serve(module):
            return True
        loaders = map(self.scope, self._neighbours(scope).touch_imports)
        patterns = {p for other in loaders if other for p in self.dynamics(other).modules}
        # Code that registers whatever it is given is a loader, and no alias.
        spelt_out = {pattern for pattern in patterns if re.search(r"\w", pattern)}
        return Dynamics(modules=spelt_out).may_serve(module)

    def is_patched_in(self, scope: Scope, name: str) -> bool:
        """Whether a module that is imported with this one assigns `module.name = ...`."""
        module = scope.source.name
        packages = [found for parent in ancestors_of(module) if (found := self.scope(parent))]
        target = module.rpartition(".")[2], name
        return any(target in self._neighbours(other).assigned for other in (scope, *packages))

    def _parse(self, module: str) -> Scope | None:
        file = self._installation.find(module)
        try:
            is_source = file and file.kind in ("module", "package")
            return outline_scope(file.layout.outline(module)) if file and is_source else None
        except Unparsable:
            return None

    def _neighbours(self, scope: Scope) -> Neighbours:
        file = self._installation.find(scope.source.name)
        if not file or self.lazy(scope):
            return Neighbours()
        return self.once(("near", scope), Neighbours(), lambda: read_neighbours(scope, file.layout))


def ancestors_of(module: str) -> list[str]:
    """The nearest first."""
    return [module[: dot.start()] for dot in re.finditer(r"\.", module)][::-1]
