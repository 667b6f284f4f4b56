"""All that one release imports, and which of its modules fail when others do."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from engine_pins.findings import CouldNotLook
from engine_pins.progress import Progress
from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Source, Unparsable, parse_source
from engine_pins.scan.code.breaks import Symbol, spelled
from engine_pins.scan.code.guards import MISSING_MODULE
from engine_pins.scan.code.uses import Expression, Import, find_uses
from engine_pins.scan.memory import remembered
from engine_pins.scan.view.installation import Installation, in_parallel
from engine_pins.scan.view.layout import Layout

_TESTS = re.compile(r"(^|\.)(tests?|conftest|test_\w+)(\.|$)")


@dataclass(frozen=True)
class Importer:
    layout: Layout
    imports: dict[str, dict[str, list[tuple[str, str, bool]]]]
    """By top-level package, then by the importing module: module, name, is an attribute."""
    needs: dict[str, list[str]]
    """For each of its modules, the others that it always imports as it loads."""
    unparsable: list[str]

    def symbols(
        self, top_levels: Iterable[str], is_module: Callable[[str], object]
    ) -> dict[str, list[Symbol]]:
        """What each of its modules takes from these packages, less attributes of non-modules."""
        found: dict[str, list[Symbol]] = {}
        for top_level in sorted(top_levels):
            for importing, taken in self.imports.get(top_level, {}).items():
                found.setdefault(importing, []).extend(
                    Symbol(module, name)
                    for module, name, is_attribute in taken
                    if not is_attribute or is_module(module)
                )
        return found

    def source(self, module: str) -> Source:
        return _source(self.layout, module)

    def may_hide(self, top_levels: Iterable[str]) -> bool:
        """Whether a file that couldn't be parsed mentions one of these packages."""
        texts = list(map(self.layout.archive.read, self.unparsable))
        return any(name.encode() in text for name in top_levels for text in texts)

    def is_script(self, module: str) -> bool:
        """Whether it is only ever run by hand: nothing imports it, and no command starts it."""
        archive = self.layout.archive
        commands = (archive.read(n) for n in archive.names if n.endswith("/entry_points.txt"))
        return (
            "." in module
            and module not in self._needed_by
            and not module.endswith(".__main__")
            and b"\nif __name__ ==" in archive.read(self.layout.modules[module].path)
            and not any(module.encode() in listing for listing in commands)
        )

    def taken_down(self, broken: Iterable[str]) -> int:
        """How many modules can't be imported once these can't."""
        down, pending = set(), list(broken)
        while pending:
            if (module := pending.pop()) not in down:
                down.add(module)
                pending += self._needed_by.get(module, ())
        return len(down)

    @cached_property
    def _needed_by(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for module, needed in self.needs.items():
            for other in (*needed, module.rpartition(".")[0]):
                users.setdefault(other, []).append(module)
        return users


def read_importer(installation: Installation, layout: Layout, progress: Progress) -> Importer:
    def list_imports() -> list[Any]:
        listing = _list_imports(layout, progress)
        _fetch_imported(installation, Importer(layout, *listing))
        return listing

    return Importer(layout, *remembered(installation, "imports", layout.archive.key, list_imports))


def _fetch_imported(installation: Installation, importer: Importer) -> None:
    """A release met for the first time is about to need these: fetch them side by side."""

    def fetch(name: str) -> None:
        # A failure shows again, and is reported, when the package is checked.
        with suppress(CouldNotLook):
            layout = installation.require(name)
            taken = importer.symbols(layout.top_levels, layout.modules.get).values()
            layout.prefetch({m for group in taken for s in group for m in (s.module, s.top_level)})

    list(in_parallel(fetch, [n for n in installation.scanned if n not in installation.failures]))


def _source(layout: Layout, module: str) -> Source:
    file = layout.modules[module]
    return parse_source(module, file.kind == "package", layout.archive.read(file.path))


def _list_imports(layout: Layout, progress: Progress) -> list[Any]:
    imports: dict[str, dict[str, list[tuple[str, str, bool]]]] = {}
    needs: dict[str, list[str]] = {}
    unparsable = []
    modules = [module for module in layout.sources() if not _TESTS.search(module)]
    for done, module in enumerate(modules, 1):
        progress(f"Reading {layout}", done, len(modules))
        try:
            scope = module_scope(_source(layout, module))
            uses = list(find_uses(scope, inside_functions=False))
        except (Unparsable, RecursionError):
            unparsable.append(layout.modules[module].path)
            continue
        always = (use for use in uses if isinstance(use, Import) and _always_runs(use))
        named = {name for use in always for name in (use.module, f"{use.module}.{use.name}")}
        needs[module] = sorted(name for name in named if name in layout.modules)
        taken = ((symbol, isinstance(use, Expression)) for use in uses for symbol in _symbols(use))
        for symbol, is_attribute in dict.fromkeys(taken):
            if not _is_own(symbol, layout):
                by_module = imports.setdefault(symbol.top_level, {})
                by_module.setdefault(module, []).append((*symbol, is_attribute))
    return [imports, needs, unparsable]


def _always_runs(use: Import) -> bool:
    context = use.context
    return not (context.in_function or context.guards or context.caught & MISSING_MODULE)


def _is_own(symbol: Symbol, layout: Layout) -> bool:
    """A namespace package is shared, so only what lies below it can be the release's own."""
    parts = str(symbol).split(".")
    files = (layout.modules.get(".".join(parts[:end])) for end in range(1, len(parts) + 1))
    return any(file and file.kind != "namespace" for file in files)


def _symbols(use: Import | Expression) -> list[Symbol]:
    if isinstance(use, Import):
        return [Symbol(use.module, use.name)]
    if isinstance(use.node, ast.Attribute):
        return [
            Symbol(module, use.node.attr) for module in spelled(use.node.value, use.context.scope)
        ]
    return []
