"""One release's Python source, alone: what a name in it refers to, and what a constant holds."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine_pins.engines.options import ReleaseFiles
from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, module_scope
from engine_pins.python.source import Unparsable, dotted_name, last_name, parse_source
from engine_pins.python.values import UNKNOWN, Class, Module, Truth, Value

_TABLES = (ast.List, ast.Set, ast.Tuple)


class Definition(NamedTuple):
    """A class, a function or an assigned expression, in the module that holds it."""

    node: ast.AST
    scope: Scope


class ReleaseModules:
    """A release's modules, parsed on demand. Of other packages it knows nothing."""

    def __init__(self, files: ReleaseFiles) -> None:
        self.files = files
        self.paths: dict[str, str] = {}
        for path in files.names:
            if path.endswith(".py"):
                name = path.removesuffix(".py").removesuffix("/__init__")
                self.paths[name.replace("/", ".")] = path
        self._scopes: dict[str, Scope | None] = {}
        self.evaluator = StartUpEvaluator(self)

    @property
    def parsed(self) -> list[Scope]:
        return [scope for scope in self._scopes.values() if scope]

    def scope(self, module: str) -> Scope | None:
        if module in self.paths and module not in self._scopes:
            path = self.paths[module]
            text = self.files.read(path).decode(errors="replace")
            try:
                source = parse_source(module, path.endswith("/__init__.py"), text)
                self._scopes[module] = module_scope(source)
            except Unparsable:
                self._scopes[module] = None
        return self._scopes.get(module)

    def definition(self, scope: Scope | None, name: str) -> Definition | None:
        """Follow imports to where a name is defined. None if that is outside the release."""
        seen = set()
        while scope and (scope, name) not in seen:
            seen.add((scope, name))
            home = next((each for each in scope.outward() if name in each.bindings), None)
            if home is None:
                return None
            # The later binding wins, and after `if TYPE_CHECKING` that is the one that runs.
            binding = home.bindings[name][-1]
            if binding.kind == "import":
                scope, name = self.scope(binding.module), binding.name
            elif binding.kind in ("assign", "define") and binding.node:
                node = binding.node.value if type(binding.node) is ast.AnnAssign else binding.node
                return Definition(node or binding.node, home)
            else:
                return None
        return None

    def class_named(self, scope: Scope | None, name: str) -> Class | None:
        found = self.definition(scope, name)
        if found and isinstance(found.node, ast.ClassDef):
            return Class(found.node, found.scope)
        return None

    def find_class(self, name: str, under: str) -> Class | None:
        """Wherever in a package it lives."""
        modules = [module for module in self.paths if module.startswith(under)]
        self.files.prefetch([self.paths[module] for module in modules])
        for module in modules:
            if f"class {name}".encode() in self.files.read(self.paths[module]) and (
                found := self.class_named(self.scope(module), name)
            ):
                return found
        return None

    def lineage(self, cls: Class) -> list[Class]:
        """A class, and then those of its bases that the release defines."""
        return [each for each in self.evaluator.classes.lineage(cls) if isinstance(each, Class)]

    def text_tables(self, module: str, word: str) -> dict[str, str]:
        """The entries of each table of texts in a module that has this word in its name."""
        scope, entries = self.scope(module), {}
        for name in scope.bindings if scope else ():
            table = self.value_of(module, name) if word in name.lower() else None
            for key, text in table.items() if isinstance(table, dict) else ():
                if isinstance(key, str) and isinstance(text, str):
                    entries[key] = text
        return entries

    def can_run(self, module: str) -> bool:
        return module in self.paths or f"{module}.__main__" in self.paths

    # What follows is what an evaluator asks.

    def marker_value(self, variable: str) -> None:
        return None

    def installed_version(self, distribution: str) -> str | None:
        return None

    def module_exists(self, module: str) -> Truth:
        return True if module in self.paths else None

    def name_exists(self, module: str, name: str) -> Truth:
        scope = self.scope(module)
        return True if scope and name in scope.bindings else None

    def exports(self, module: str, name: str) -> Truth:
        return self.name_exists(module, name)

    def value_of(self, module: str, name: str) -> Value:
        if f"{module}.{name}" in self.paths:
            return Module(f"{module}.{name}")
        scope = self.scope(module)
        if scope is None or name not in scope.bindings:
            return UNKNOWN
        return self.evaluator.names.value(name, scope.bindings[name], scope)


class StartUpEvaluator(Evaluator):
    """Values as they are when the engine starts: no plugin has run, and no field has been set."""

    def __init__(self, release: ReleaseModules) -> None:
        super().__init__(release)
        self.release = release

    def attribute(self, value: Value, name: str) -> Value:
        for cls in self.release.lineage(value) if isinstance(value, Class) else ():
            body = self.classes.scope(cls)
            if name in body.bindings:
                return self.names.value(name, body.bindings[name], body)
        return super().attribute(value, name)

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        match node:
            case ast.Name(id=name) if name.isupper() and name not in scope.known:
                # A function that adds to a table of choices is there for plugins to call.
                table = self.release.definition(scope, name)
                if table and isinstance(table.node, _TABLES) and table.node.elts:
                    return self.value(table.node, table.scope)
            case ast.Call() if dotted_name(node.func) == "sys.modules.get":
                return None
            case ast.Call() if last_name(node.func) in ("field", "Field"):
                defaults = [word.value for word in node.keywords if word.arg == "default"]
                return self.value(next(iter(defaults + node.args), None), scope)
        return super().value_or_raise(node, scope)


def head_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, `c(...)` or `c[...]`."""
    if isinstance(node, ast.Call):
        return head_name(node.func)
    if isinstance(node, ast.Subscript):
        return head_name(node.value)
    return last_name(node)


def python_texts(files: ReleaseFiles, paths: Iterable[str], word: str) -> Iterator[tuple[str, str]]:
    """The path and the text of each Python file among `paths` that has this word."""
    paths = [path for path in paths if path.endswith(".py")]
    files.prefetch(paths)
    for path in paths:
        data = files.read(path)
        if word.encode() in data:
            yield path, data.decode(errors="replace")
