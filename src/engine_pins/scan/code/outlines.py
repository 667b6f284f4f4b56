"""Which of the user's files can reach a package, by themselves or through one another.

An outline names no release, so it is worked out once for a file's content and serves every scan.
"""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.python.scopes import STAR, Binding, Scope
from engine_pins.python.source import FunctionNode, Unparsable, statements
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.user_files import UserFiles
from engine_pins.scan.memory import remembered
from engine_pins.scan.view.installation import Installation

_ANY_NAME = ""
"""For a star import of a package, whose names depend on the release. Every text holds it."""


class Outline(NamedTuple):
    """What one file takes from other modules, and what it may pass on."""

    imports: list[Symbol]
    origins: dict[str, list[Symbol]]
    """For each name at its top, the imports that the name is an alias, subclass or result of."""


class Outlines:
    """Follows names from file to file without parsing any that it has seen before."""

    def __init__(
        self, user_files: UserFiles, installation: Installation, top_levels: Collection[str]
    ) -> None:
        self._user_files = user_files
        self._installation = installation
        self._top_levels = top_levels
        self._outlines: dict[Path, Outline] = {}
        self._passed_on: dict[Path, set[str]] = {}

    def of(self, path: Path) -> Outline:
        if path not in self._outlines:
            about = self._user_files.modules[path], path.name, self._user_files.digest(path)
            imports, origins = remembered(
                self._installation, "outlines", about, lambda: read_outline(self._user_files, path)
            )
            self._outlines[path] = Outline(
                [Symbol(*fields) for fields in imports],
                {name: [Symbol(*fields) for fields in found] for name, found in origins.items()},
            )
        return self._outlines[path]

    def reaches_through_own_modules(self, path: Path) -> bool:
        for symbol in self.of(path).imports:
            names = self._names_given_by(symbol, path)
            if names and any(name.encode() in self._user_files.data(path) for name in names):
                return True
        return False

    def _names_given_by(self, symbol: Symbol, importer: Path) -> set[str]:
        """The names from the packages that an import of one of the user's modules gives."""
        if not self._user_files.has_name(symbol.top_level):
            return set()
        if whole := self._file(str(symbol), importer):
            return self._names_passed_on(whole)
        home = self._file(symbol.module, importer)
        names = self._names_passed_on(home) if home else set()
        return {symbol.name} if names & {symbol.name, _ANY_NAME} else set()

    def _names_passed_on(self, path: Path) -> set[str]:
        if path in self._passed_on:
            return self._passed_on[path]
        names = self._passed_on[path] = set()
        for name, origins in self.of(path).origins.items():
            for symbol in origins:
                if symbol.top_level in self._top_levels:
                    names.add(_ANY_NAME if name == STAR else name)
                elif given := self._names_given_by(symbol, path):
                    names |= given if name == STAR else {name}
        return names

    def _file(self, module: str, importer: Path) -> Path | None:
        return self._user_files.paths.get(self._user_files.find(module, importer) or "")


def read_outline(user_files: UserFiles, path: Path) -> Outline:
    """Empty for a file that can't be read."""
    try:
        scope = user_files.scope(path)
    except (InputError, Unparsable):
        return Outline([], {})
    imports: set[Symbol] = set()
    for node in statements(scope.source.tree.body):
        if isinstance(node, ast.Import):
            imports.update(Symbol(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = scope.source.imported_by(node)
            imports.update(Symbol(module, alias.name.strip(STAR)) for alias in node.names)
    origins = {name: sorted(set(_origins(name, scope, set()))) for name in scope.bindings}
    return Outline(sorted(imports), {name: found for name, found in origins.items() if found})


def _origins(name: str, scope: Scope, seen: set[str]) -> Iterator[Symbol]:
    if name in seen:
        return
    seen.add(name)
    for binding in scope.bindings.get(name, ()):
        if binding.kind == "import":
            yield Symbol(binding.module, binding.name.strip(STAR))
        for source in _made_from(binding):
            while isinstance(source, ast.Attribute | ast.Subscript | ast.Call):
                source = source.func if isinstance(source, ast.Call) else source.value
            if isinstance(source, ast.Name):
                yield from _origins(source.id, scope, seen)


def _made_from(binding: Binding) -> list[ast.AST | None]:
    node = binding.node
    if isinstance(node, ast.ClassDef):
        return list(node.bases)
    if isinstance(node, FunctionNode):
        return [node.returns]
    return [node.value if isinstance(node, ast.AnnAssign) else node]
