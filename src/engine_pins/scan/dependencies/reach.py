"""Whether anything that the user runs would load a module."""

from collections import deque
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Unparsable
from engine_pins.python.values import Class, Function
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.guards import MISSING_NAME, Guards
from engine_pins.scan.code.uses import Import, find_uses
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.mentions import defined_names
from engine_pins.scan.dependencies.packages import Packages, top_modules
from engine_pins.scan.dependencies.presence import without_presence_tests
from engine_pins.scan.view.readings import ancestors_of


class Distance(IntEnum):
    """How many function calls, or conditions that can't be decided, lie on the shortest way."""

    LOADED = 0
    ON_CALL = 1
    UNREACHED = 2

    def plus(self, more: int) -> "Distance":
        return Distance(min(self + more, Distance.UNREACHED))


class Reach:
    """Searches back from a module, so that only the files on the way to a break are parsed."""

    def __init__(self, packages: Packages, lock: ScannedLock) -> None:
        self._packages, self._lock = packages, lock
        self._imports: dict[tuple[str, str], list[tuple[Symbol, Distance]]] = {}

    def among(self, packages: Packages) -> "Reach":
        return Reach(packages, self._lock)

    def distance(self, package: str, module: str, in_function: bool = False) -> Distance:
        """Of a place in one of a package's modules. Raises CouldNotLook."""
        lock = self._lock
        if package in lock.engines:
            is_script = self._packages.importer(package).is_script(module)
            return Distance.LOADED.plus(is_script + in_function)
        if module in self.plainly_loaded:
            return Distance.LOADED.plus(in_function)
        limit = Distance.LOADED if in_function else Distance.ON_CALL
        about = [self._starts_key, package, module, limit]
        found = self._packages.remembered(
            "reach", about, lambda: self._search(package, module, limit)
        )
        return Distance(found).plus(in_function)

    @cached_property
    def plainly_loaded(self) -> frozenset[str]:
        """The modules that imports outside any block lead to, which takes no parsing."""
        self._packages.open_all()
        return frozenset(self._packages.remembered("loaded", self._starts_key, self._follow_plain))

    @cached_property
    def _starts_key(self) -> list[list[str]]:
        lock = self._lock
        return [sorted(lock.engines), sorted(lock.named), sorted(lock.user_modules)]

    def _follow_plain(self) -> list[str]:
        pending = list(self._lock.user_modules)
        imports: dict[str, list[str]] = {}
        for name in self._packages.readable:
            pending += self._starts_in(name)
            for module, users in self._packages.importer(name).mentions.unconditional.items():
                for user in users:
                    imports.setdefault(user, []).append(module)
        loaded: set[str] = set()
        while pending:
            module = pending.pop()
            if module and module not in loaded:
                loaded.add(module)
                pending += [module.rpartition(".")[0], *imports.get(module, ())]
        return sorted(loaded)

    def _starts_in(self, package: str) -> list[str]:
        lock, importer = self._lock, self._packages.importer(package)
        if package in lock.engines:
            return [module for module in importer.modules if not importer.is_script(module)]
        starts = top_modules(importer.layout) if package in lock.named else []
        for group, plugins in importer.entry_points.items():
            if group.partition(".")[0] in lock.engines:
                starts += plugins
        return starts

    def _search(self, package: str, module: str, limit: Distance) -> Distance:
        pending = deque([(Distance.LOADED, package, module)])
        seen = set()
        while pending:
            distance, package, module = pending.popleft()
            if (package, module) in seen:
                continue
            seen.add((package, module))
            if module in self.plainly_loaded:
                return distance
            offered = self._offered_lazily(package, module)
            if any(self._is_asked_for(package, symbol) for symbol in offered):
                return distance
            for user_package, user, is_sure in self._users(module, offered):
                if (user_package, user) in seen:
                    continue
                step = Distance.LOADED
                if not is_sure:
                    step = self._step(user_package, user, module, offered)
                if step is Distance.LOADED:
                    pending.appendleft((distance, user_package, user))
                    if user in self.plainly_loaded:
                        break
                elif distance + step <= limit:
                    pending.append((distance.plus(step), user_package, user))
        return Distance.UNREACHED

    def _is_asked_for(self, package: str, lazy: Symbol) -> bool:
        """By the user's code, or as what the top module of a named package offers."""
        if str(lazy) in self._lock.user_modules:
            return True
        layout = self._packages.importer(package).layout
        return package in self._lock.named and lazy.module in top_modules(layout)

    def _offered_lazily(self, package: str, module: str) -> set[Symbol]:
        """The names in the packages above a module that load it when they are asked for."""
        importer, view = self._packages.importer(package), self._packages.view
        offered = set()
        for ancestor in ancestors_of(module):
            if ancestor not in importer.modules:
                continue
            outer = importer.text(ancestor)
            is_replaced = "modules[" in outer
            if not is_replaced and "def __getattr__" not in outer:
                continue
            for name in defined_names(importer.text(module)):
                if (is_replaced or name in outer) and view.name_exists(ancestor, name):
                    value = view.value_of(ancestor, name)
                    if isinstance(value, Class | Function) and value.scope.source.name == module:
                        offered.add(Symbol(ancestor, name))
        return offered

    def _users(self, module: str, offered: set[Symbol]) -> Iterator[tuple[str, str, bool]]:
        """The modules that may import it, each with whether it surely does. Engines first."""
        for name in sorted(self._packages.readable, key=lambda n: n not in self._lock.engines):
            importer = self._packages.importer(name)
            users = importer.users_of(module)
            for symbol in offered:
                users.update(importer.mentions.imports.get(symbol.module, {}).get(symbol.name, ()))
            # What lies inside a package is loaded only after the package is.
            users = {user for user in users if not _is_within(user, module)}
            sure = importer.sure_users_of(module) if users else set()
            yield from ((name, user, user in sure) for user in sorted(users))

    def _step(self, package: str, user: str, module: str, offered: set[Symbol]) -> Distance:
        """From a module to one that it imports."""
        if (package, user) not in self._imports:
            self._imports[package, user] = self._read_imports(package, user)
        steps = [Distance.UNREACHED]
        for symbol, step in self._imports[package, user]:
            if symbol in offered or _is_within(str(symbol), module):
                steps.append(step)
        return min(steps)

    def _read_imports(self, package: str, module: str) -> list[tuple[Symbol, Distance]]:
        """Those whose failure would surface."""
        view = self._packages.view
        guards = Guards(view, every_condition_gates=True)
        imports = []
        try:
            scope = module_scope(self._packages.importer(package).source(module))
            for use in find_uses(scope, inside_functions=False):
                if not isinstance(use, Import):
                    continue
                context = without_presence_tests(use.context, view)
                if context.in_function:
                    surfaces = False if context.caught & MISSING_NAME else None
                else:
                    surfaces = guards.fails(context, MISSING_NAME, use.line)
                if surfaces is not False:
                    step = Distance.LOADED if surfaces else Distance.ON_CALL
                    imports.append((Symbol(use.module, use.name), step))
        except (Unparsable, RecursionError):
            return []
        finally:
            view.forget_expressions()
        return imports


def _is_within(dotted: str, package: str) -> bool:
    return f"{dotted}.".startswith(f"{package}.")
