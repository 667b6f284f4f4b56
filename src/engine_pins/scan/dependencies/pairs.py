"""One release's imports against one release of a package that provides them."""

import ast
import re
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Unparsable, last_name
from engine_pins.scan.code.breaks import Judge, Symbol, Verdict
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.uses import Expression, Import, find_uses
from engine_pins.scan.dependencies.consulted import source_key
from engine_pins.scan.dependencies.fallbacks import without_dead_ends
from engine_pins.scan.dependencies.importer import Importer
from engine_pins.scan.dependencies.mentions import code_only, without_function_bodies
from engine_pins.scan.dependencies.packages import Packages, Taken
from engine_pins.scan.dependencies.presence import without_presence_tests
from engine_pins.scan.view.answers import GATED, NO, PATCHED, RUN_TIME, UNREADABLE
from engine_pins.scan.view.neighbours import assigned_anywhere


class Break(NamedTuple):
    """One place where an import, or an attribute of a module, fails."""

    symbol: Symbol
    module: str
    """The importer's."""
    line: int
    in_function: bool
    lacks_module: bool
    is_attribute: bool

    @property
    def cause(self) -> Symbol:
        """All the names taken from one missing module have one cause."""
        return Symbol(self.symbol.module) if self.lacks_module else self.symbol


class Fit(NamedTuple):
    """How well a pair goes together."""

    breaks: tuple[Break, ...]
    unknown: dict[Symbol, str]
    """With what hides each answer."""
    checked: int


@dataclass(frozen=True)
class Pair:
    """An importer and a provider, among the other packages of a lock."""

    packages: Packages
    importer: str
    provider: str
    taken: Taken
    in_use: Set[str] | None = None
    """The importer's modules whose function bodies are worth reading, if not all."""

    @classmethod
    def of(cls, packages: Packages, importer: str, provider: str) -> "Pair":
        """Raises CouldNotLook."""
        if provider in packages.versions:
            packages.installation.require(provider)
        taken = packages.taken_by(importer, [provider]).get(provider, Taken({}, {}, {}))
        return cls(packages, importer, provider, taken)

    def with_version(self, name: str, version: object) -> "Pair":
        """With another release of either. Raises CouldNotLook."""
        if self.packages.versions[name] == str(version):
            return self
        other = self.packages.with_versions({name: str(version)})
        pair = Pair.of(other, self.importer, self.provider)
        return replace(pair, in_use=self.in_use)

    def within(self, modules: Set[str] | None) -> "Pair":
        """With only what these modules of the importer take. None is all of them."""
        if modules is None:
            return self
        taken = Taken({}, {}, {})
        for table, kept in (
            (self.taken.imports, taken.imports),
            (self.taken.attributes, taken.attributes),
        ):
            for symbol, users in table.items():
                if wanted := users & modules:
                    kept[symbol] = set(wanted)
        for dotted, keywords in self.taken.calls.items():
            for keyword, callers in keywords.items():
                if calling := [module for module in callers if module in modules]:
                    taken.calls.setdefault(dotted, {})[keyword] = calling
        return replace(self, taken=taken)

    @cached_property
    def release(self) -> Importer:
        """The importer's."""
        return self.packages.importer(self.importer)

    @property
    def provider_version(self) -> str | None:
        """None for one that has left the lock."""
        return self.packages.versions.get(self.provider)

    @property
    def key(self) -> list[str]:
        """For the cache."""
        releases = [self.release.layout]
        if self.provider_version:
            releases.append(self.packages.installation.require(self.provider))
        return [self.provider, *map(source_key, releases)]

    @property
    def lacker(self) -> str:
        """The provider's release, as a message names it."""
        if self.provider_version:
            return f"{self.provider} {self.provider_version}"
        return f"the lock, without {self.provider},"

    def fit(self, only: Collection[Symbol] = ()) -> Fit:
        """For all that the importer takes, or `only` some. Raises CouldNotLook."""
        users: dict[Symbol, set[str]] = {}
        for symbol, modules in (*self.taken.imports.items(), *self.taken.attributes.items()):
            if symbol in only or not only:
                users.setdefault(symbol, set()).update(modules)
        about = [self.key, sorted(users), self._skimmed]
        breaks, unknown = self.packages.shared("fits", about, lambda: self._judge(users))
        return Fit(
            tuple(Break(Symbol(*symbol), *rest) for symbol, *rest in breaks),
            {Symbol(*symbol): why for symbol, why in unknown},
            len(users),
        )

    @cached_property
    def _skimmed(self) -> list[str]:
        """The modules in which only the attributes outside functions are checked."""
        if self.in_use is None:
            return []
        readers = {module for modules in self.taken.attributes.values() for module in modules}
        return sorted(readers - self.in_use)

    def _judge(self, users: dict[Symbol, set[str]]) -> list[Any]:
        view = self.packages.view
        installation = view.installation
        if self.provider_version:
            wanted = {name for symbol in users for name in (symbol.module, symbol.top_level)}
            installation.require(self.provider).prefetch(wanted)
        vanished = {s.top_level for s in users if not installation.providers(s.top_level)}
        judge = Judge(view, Guards(view, every_condition_gates=True), vanished)

        unknown: dict[Symbol, str] = {}
        suspects: dict[str, set[Symbol]] = {}
        for symbol in sorted(users):
            if self.packages.plainly_has(symbol):
                continue
            answer = judge.exists(symbol)
            if answer.holds is None:
                unknown[symbol] = answer.why
            elif answer is NO:
                for module in users[symbol]:
                    suspects.setdefault(module, set()).add(symbol)

        breaks: list[Break] = []
        for module, symbols in sorted(suspects.items()):
            try:
                verdicts = list(self._verdicts(judge, module, symbols))
            except (Unparsable, RecursionError):
                unknown.update(dict.fromkeys(symbols, UNREADABLE))
                continue
            for verdict, is_attribute in verdicts:
                symbol, answer = verdict.symbol, verdict.answer
                if answer.why in (GATED, PATCHED):
                    unknown[symbol] = answer.why
                elif answer is NO and is_attribute and self._is_set_elsewhere(symbol):
                    unknown[symbol] = RUN_TIME
                elif answer is NO:
                    place = module, verdict.line, verdict.in_function
                    breaks.append(Break(symbol, *place, verdict.lacks_module, is_attribute))
        return [list(dict.fromkeys(breaks)), sorted(unknown.items())]

    def _verdicts(
        self, judge: Judge, module: str, symbols: set[Symbol]
    ) -> Iterator[tuple[Verdict, bool]]:
        """Only a file that mentions something missing is parsed, to see what guards it."""
        code = code_only(self.release.text(module))
        is_skimmed = module in self._skimmed
        if is_skimmed:
            code = without_function_bodies(code)
        names = set()
        for symbol in symbols & self.taken.attributes.keys():
            if re.search(rf"\.{symbol.name}\b", code):
                names.add(symbol.name)
        if not names and not any(module in self.taken.imports.get(s, ()) for s in symbols):
            return
        source, view = self.release.source(module), self.packages.view
        imports: list[Import | Expression] = []
        expressions: list[Import | Expression] = []
        for use in find_uses(module_scope(source), inside_functions=bool(names) and not is_skimmed):
            if isinstance(use, Import):
                if Symbol(use.module, use.name) in symbols:
                    use = without_dead_ends(use, view)
                    imports.append(use._replace(context=without_presence_tests(use.context, view)))
            elif last_name(use.node) in names or _is_setattr(use.node):
                expressions.append(use._replace(context=without_presence_tests(use.context, view)))
        for verdict in judge.verdicts(source, imports + expressions):
            if verdict.symbol in symbols:
                is_import = any(getattr(use, "line", 0) == verdict.line for use in imports)
                yield verdict, not is_import
        view.forget_expressions()

    def _is_set_elsewhere(self, symbol: Symbol) -> bool:
        """Whether either package has `module.name = ...` in any of its files."""
        target = symbol.module.rpartition(".")[2], symbol.name
        layouts = [self.release.layout]
        if self.provider_version:
            layouts.append(self.packages.installation.require(self.provider))
        return any(target in assigned_anywhere(layout) for layout in layouts)


def _is_setattr(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "setattr"
