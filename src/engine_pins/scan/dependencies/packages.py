"""The packages of a lock, each opened as an importer and as a provider."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from engine_pins.findings import CouldNotLook
from engine_pins.index.client import Archive, Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.consulted import Facts, WatchedView, still_hold
from engine_pins.scan.dependencies.importer import Importer, ModulesBy
from engine_pins.scan.dependencies.mentions import plainly_bound
from engine_pins.scan.memory import fingerprint, remembered
from engine_pins.scan.view.installation import Installation, blind_spot, in_parallel
from engine_pins.scan.view.layout import NOT_A_LIBRARY, Layout, ModuleFile


class Taken(NamedTuple):
    """What one release takes from one other, each with the modules that take it."""

    imports: dict[Symbol, set[str]]
    attributes: dict[Symbol, set[str]]
    """Of the provider's modules."""
    calls: dict[str, ModulesBy]
    """By the dotted name that is called, then by keyword."""


class Packages:
    """Every package answers for its modules, whether or not the importer declares it."""

    def __init__(self, installation: Installation, claims: Mapping[str, str] | None = None) -> None:
        """`claims` names the package that had a top module, should nobody have it now."""
        self.installation = installation
        self.versions = installation.versions
        self._claims = dict(claims or {})
        self._importers: dict[tuple[str, str], Importer] = {}
        self._providers: dict[str, str | None] = {}
        self._consulted: Facts = {}

    def with_versions(self, changed: Mapping[str, str]) -> "Packages":
        """The same lock with other releases, which answer for the modules that these have."""
        claims = dict(self._claims)
        for name in changed:
            if name in self.versions and (layout := self.installation.layout(name)):
                claims.update(dict.fromkeys(top_modules(layout), name))
        names = dict.fromkeys((*self.versions, *changed))
        other = Packages(self.installation.with_versions(changed, names), claims)
        for name in changed.keys() & set(self.readable):
            if layout := other.installation.layout(name):
                layout.take_roots(self.installation.require(name).roots_from_others)
        other._importers = self._importers
        return other

    def earlier(self, versions: Mapping[str, str]) -> "Packages":
        """Another lock, which shares what has been read."""
        installation = self.installation.with_versions(versions, versions)
        installation.versions = dict(versions)
        other = Packages(installation)
        other._importers = self._importers
        return other

    def claim(self, top_module: str, name: str) -> None:
        self._claims[top_module] = name
        self._providers.clear()

    @classmethod
    def of(cls, index: Index, versions: Mapping[str, str], progress: Progress) -> "Packages":
        installation = Installation(index, versions, versions)
        installation.open_scanned(progress)
        return cls(installation)

    def open_all(self, progress: Progress = no_progress) -> None:
        """What can't be read goes to the installation's `failures`."""

        def read(name: str) -> None:
            try:
                self.importer(name)
            except CouldNotLook as error:
                self.installation.failures[name] = blind_spot(error)

        unread = [n for n in self.readable if (n, self.versions[n]) not in self._importers]
        for done, _ in enumerate(in_parallel(read, unread), 1):
            progress("Reading packages", done, len(unread))

    @property
    def readable(self) -> list[str]:
        return [name for name in self.versions if name not in self.installation.failures]

    @cached_property
    def view(self) -> WatchedView:
        return self.view_of(list(self.versions))

    def view_of(self, scanned: list[str]) -> WatchedView:
        return WatchedView(self.installation, scanned, self._consulted)

    def forget_answers(self) -> None:
        """Let go of the view's syntax trees."""
        if "view" in vars(self):
            self.view.forget_answers()
        self._consulted.clear()

    def importer(self, name: str) -> Importer:
        """Raises CouldNotLook."""
        key = name, self.versions[name]
        if key not in self._importers:
            self._importers[key] = Importer(self.installation, self.installation.require(name))
        return self._importers[key]

    def remembered(self, kind: str, about: object, compute: Callable[[], Any]) -> Any:
        """For an answer that may depend on any of the packages."""
        return remembered(self.installation, kind, [self.fingerprint, about], compute)

    def shared(
        self, kind: str, about: object, compute: Callable[[], Any], other: "Packages | None" = None
    ) -> Any:
        """For an answer that depends on `about`, and else only on what the views are asked."""
        locks = [self, other] if other else [self]

        def with_facts() -> list[Any]:
            return [compute(), *(lock._consulted for lock in locks)]

        def is_current(kept: list[Any]) -> bool:
            return all(map(still_hold, kept[1:], (lock.installation for lock in locks)))

        def from_any_lock() -> Any:
            key = [about, len(locks)]
            return remembered(self.installation, kind, key, with_facts, is_current)[0]

        return self.remembered(kind, [about, other and other.fingerprint], from_any_lock)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.installation)

    def taken_by(self, name: str, only_from: Collection[str] | None = None) -> dict[str, Taken]:
        """By provider."""
        mentions = self.importer(name).mentions
        by_provider: dict[str, Taken] = {}

        def part_for(symbol: Symbol) -> Taken:
            provider = self.provider(symbol)
            if not provider or provider == name or (only_from and provider not in only_from):
                return Taken({}, {}, {})
            return by_provider.setdefault(provider, Taken({}, {}, {}))

        top_levels = self._top_levels_of(only_from) if only_from else None

        def is_wanted(dotted: str) -> bool:
            return top_levels is None or dotted.partition(".")[0] in top_levels

        for module, names in mentions.imports.items():
            if not is_wanted(module):
                continue
            for imported, modules in names.items():
                symbol = Symbol(module, imported)
                part_for(symbol).imports[symbol] = set(modules)
        for dotted, keywords in mentions.uses.items():
            if not is_wanted(dotted):
                continue
            symbol = self._first_attribute(dotted)
            if symbol.name and symbol.module:
                part = part_for(symbol)
                part.attributes.setdefault(symbol, set()).update(keywords[""])
                if len(keywords) > 1:
                    part.calls[dotted] = keywords
        return by_provider

    def provider(self, symbol: Symbol) -> str | None:
        """None for a module that is not installed, which as a rule is an optional one."""
        return self._provider_of(symbol.module) or self._provider_of(str(symbol))

    def plainly_has(self, symbol: Symbol) -> bool:
        """True for most names, and without parsing their module. False means: ask the view."""
        file = self.view.installation.find(symbol.module)
        if not file or file.kind not in ("module", "package"):
            return False
        names = _plain_names(file.layout.archive, file.path)
        return bool(names) and (not symbol.name or symbol.name in names)

    def surely_has(self, symbol: Symbol) -> bool:
        return bool(self.shared("has", symbol, lambda: self.view.can_import(*symbol).holds))

    def orphans(self, name: str) -> Iterator[str]:
        """The top-level modules that a package imports and that nobody provides."""
        top_levels = {module.partition(".")[0] for module in self.importer(name).mentions.imports}
        for top_level in sorted(top_levels - sys.stdlib_module_names):
            if not self.installation.providers(top_level) and top_level not in self._claims:
                yield top_level

    def _top_levels_of(self, names: Collection[str]) -> set[str]:
        """Those that these packages have, or had."""
        found = {module.partition(".")[0] for module, name in self._claims.items() if name in names}
        for name in names:
            if name in self.versions and (layout := self.installation.layout(name)):
                found |= layout.top_levels
        return found

    def _provider_of(self, module: str) -> str | None:
        if module not in self._providers:
            file = self.installation.find(module)
            parent = module.rpartition(".")[0]
            if file and not self._is_shared(file, module):
                self._providers[module] = file.layout.name
            elif parent and (provider := self._provider_of(parent)):
                self._providers[module] = provider
            else:
                self._providers[module] = None if file else self._claimant(module)
        return self._providers[module]

    def _is_shared(self, file: ModuleFile, module: str) -> bool:
        """A namespace package, of the kind without an `__init__.py` or with one in each wheel."""
        layouts = self.installation.providers(module.partition(".")[0])
        sharing = [layout for layout in layouts if module in layout.modules]
        is_bare = file.kind == "package" and not file.layout.archive.fingerprint(file.path)[0]
        return file.kind == "namespace" or (is_bare and len(sharing) > 1)

    def _claimant(self, module: str) -> str | None:
        name = self._claims.get(module)
        if name in self.versions and name and "." not in module:
            is_open = self.installation.layout(name)
            return name if is_open and self.installation.has_lost(name, module) else None
        return name

    def _first_attribute(self, dotted: str) -> Symbol:
        """The first part of a dotted name that is no module, with the module before it."""
        module, *rest = dotted.split(".")
        if not self.installation.find(module):
            return Symbol("")
        for part in rest:
            if not self.installation.find(f"{module}.{part}"):
                return Symbol(module, part)
            module = f"{module}.{part}"
        return Symbol(module)


@lru_cache(maxsize=2048)
def _plain_names(archive: Archive, path: str) -> frozenset[str]:
    return plainly_bound(archive.read(path).decode("utf-8-sig", "replace"))


def top_modules(layout: Layout) -> list[str]:
    """Its outermost modules with code: `torch`, or `google.protobuf` in a namespace package."""
    found = []
    for module, file in layout.modules.items():
        is_stray = module != layout.name and NOT_A_LIBRARY.fullmatch(module.partition(".")[0])
        if file.kind == "namespace" or is_stray:
            continue
        parent = module.rpartition(".")[0]
        while parent and layout.modules[parent].kind == "namespace":
            parent = parent.rpartition(".")[0]
        if not parent:
            found.append(module)
    return found
