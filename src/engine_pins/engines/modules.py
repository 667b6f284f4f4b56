"""The release's modules, parsed on demand, and what a name in one refers to at run time."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from engine_pins.engines.options import ReleaseFiles


@dataclass(eq=False, slots=True)
class Module:
    name: str
    package: str
    text: str
    tree: ast.Module
    bindings: dict[str, ast.AST | tuple[str, str]] = field(default_factory=dict)
    """A definition or an assigned value, or the module and name that an import takes."""
    _matches: dict[str, list[int]] = field(default_factory=dict)

    def lines_with(self, pattern: str) -> list[int]:
        if pattern not in self._matches:
            search, lines = re.compile(pattern).search, self.text.lower().split("\n")
            self._matches[pattern] = [n for n, line in enumerate(lines, 1) if search(line)]
        return self._matches[pattern]


@dataclass(frozen=True, slots=True)
class Definition:
    module: Module
    node: ast.AST


class Modules:
    def __init__(self, source: ReleaseFiles) -> None:
        self.source = source
        self.paths = {
            path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
            for path in source.names
            if path.endswith(".py")
        }
        self.parsed: dict[str, Module] = {}
        self.unparsed: set[str] = set()

    def get(self, name: str) -> Module | None:
        if name in self.paths and name not in self.parsed and name not in self.unparsed:
            path = self.paths[name]
            text = self.source.read(path).decode(errors="replace")
            try:
                tree = ast.parse(text)
            except (SyntaxError, ValueError, RecursionError):
                self.unparsed.add(name)
                return None
            module = Module(name, path.rpartition("/")[0].replace("/", "."), text, tree)
            _bind(module, tree.body)
            self.parsed[name] = module
        return self.parsed.get(name)

    def resolve(self, module: Module | None, name: str) -> Definition | None:
        """Follow imports to where a name is defined. None if that is outside the release."""
        seen = set()
        while module and (module, name) not in seen:
            seen.add((module, name))
            binding = module.bindings.get(name)
            if not isinstance(binding, tuple):
                return Definition(module, binding) if binding else None
            module, name = self.get(binding[0]), binding[1]
        return None

    def find(self, name: str, under: str) -> Definition | None:
        """A class, wherever in a package it lives."""
        names = [module for module in self.paths if module.startswith(under)]
        self.source.prefetch([self.paths[module] for module in names])
        for module in names:
            if f"class {name}".encode() in self.source.read(self.paths[module]) and (
                found := self.resolve(self.get(module), name)
            ):
                return found
        return None

    def lineage(self, cls: Definition, depth: int = 0) -> Iterator[tuple[Module, ast.ClassDef]]:
        """A class, and then those of its bases that the release defines."""
        if isinstance(cls.node, ast.ClassDef) and depth < 10:
            yield cls.module, cls.node
            for base in cls.node.bases:
                if found := self.resolve(cls.module, last_name(base)):
                    yield from self.lineage(found, depth + 1)


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, `c(...)` or `c[...]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def strings_in(node: ast.AST) -> list[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def imports_of(module: Module, statement: ast.ImportFrom) -> dict[str, tuple[str, str]]:
    parent = module.package.rsplit(".", statement.level - 1)[0] if statement.level else None
    origin = ".".join(filter(None, (parent, statement.module)))
    return {alias.asname or alias.name: (origin, alias.name) for alias in statement.names}


def _bind(module: Module, statements: Sequence[ast.stmt]) -> None:
    for statement in statements:
        match statement:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                module.bindings[name] = statement
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                module.bindings[name] = value
            case ast.ImportFrom():
                module.bindings.update(imports_of(module, statement))
            case ast.If() | ast.Try():
                # The later binding wins, and after `if TYPE_CHECKING` that is the one that runs.
                _bind(module, [*statement.body, *statement.orelse])
