"""A module that puts an object in its own place in `sys.modules`, to import its names on demand.

The object is given tables of names, and may be given what a scan of the package's folder finds:
the `__all__` of each file. Its `TYPE_CHECKING` twin is not used, since such lists are incomplete.
"""

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope
from engine_pins.python.source import dotted_name, last_name, statements, strings_in
from engine_pins.python.values import Class, Function, Module
from engine_pins.scan.view.dynamics import is_own_entry
from engine_pins.scan.view.layout import Layout

_EXPORT_LIST = re.compile(rb"__all__[^=\n]*=\s*[\[(]([^\])]*)")
_QUOTED_NAME = re.compile(rb"""["'](\w+)["']""")
_DECORATED = re.compile(rb"\n@.*\n(?:[ )@].*\n)*(?:class|def) (\w+)")
_PLUMBING = frozenset({"set", "frozenset", "list", "dict", "tuple", "sorted", "globals", "Path"})


@dataclass
class LazyModule:
    """What the object that stands in for a module can serve."""

    hook: Function | None
    """The `__getattr__` of the object's class."""
    names: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    """Names that are added only where an attempt succeeds, as with an optional dependency."""
    homes: dict[str, str] = field(default_factory=dict)
    """The key that each name is listed under: as a rule, the submodule that defines it."""
    folders: list[str] = field(default_factory=list)
    """The packages whose files are scanned."""
    listed_modules: list[str] = field(default_factory=list)
    """Modules all of whose names are put in a table, by `dir`."""
    understood: bool = True


@dataclass
class FolderExports:
    """The names that a scan of a package's files would find."""

    listed: dict[str, str]
    """Each name in an `__all__`, with the module that lists it."""
    decorated: set[str]
    """A decorator may mark a name for export, too."""


def read_lazy_module(scope: Scope, evaluator: Evaluator) -> LazyModule | None:
    """None for a module that stays in its place."""
    if not scope.source.mentions("modules["):
        return None
    replacements = [
        node.value
        for node in statements(scope.source.tree.body)
        if isinstance(node, ast.Assign) and any(map(is_own_entry, node.targets))
    ]
    if not replacements:
        return None
    call = replacements[0]
    kind = evaluator.value(call.func, scope) if isinstance(call, ast.Call) else None
    hook = evaluator.classes.member(kind, "__getattr__") if isinstance(kind, Class) else None
    if len(replacements) > 1 or not isinstance(hook, Function) or not isinstance(call, ast.Call):
        return LazyModule(None, understood=False)
    reader = _Tables(LazyModule(hook), scope, evaluator)
    for argument in (*call.args, *(word.value for word in call.keywords)):
        reader.read(argument)
    lazy = reader.lazy
    lazy.understood &= bool(lazy.names - {"__file__"} or lazy.optional or lazy.folders)
    return lazy


@lru_cache(maxsize=256)
def read_folder_exports(layout: Layout, package: str) -> FolderExports:
    """By pattern: a large package has thousands of files, and parsing them takes too long."""
    exports = FolderExports({}, set())
    for module, path in layout.sources(package).items():
        text = layout.archive.read(path)
        for listing in _EXPORT_LIST.findall(text):
            for name in _QUOTED_NAME.findall(listing):
                exports.listed.setdefault(name.decode(), module)
        exports.decorated.update(name.decode() for name in _DECORATED.findall(text))
    return exports


class _Tables:
    """Gathers every string that flows into the object's arguments."""

    def __init__(self, lazy: LazyModule, scope: Scope, evaluator: Evaluator) -> None:
        self.lazy, self.scope, self.evaluator = lazy, scope, evaluator
        self.seen: set[str] = set()
        self.found = lazy.names

    def read(self, node: ast.AST) -> None:
        match node:
            case ast.Constant(value=str(text)):
                self.found.update((text, text.partition(".")[0]))
            case ast.Name():
                self._variable(node.id)
            case ast.Dict():
                self._table(node)
            case ast.Call(func=ast.Name(id="dir"), args=[listed]):
                module = self.evaluator.value(listed, self.scope)
                self.lazy.understood &= isinstance(module, Module)
                self.lazy.listed_modules += [module.name] if isinstance(module, Module) else []
            case ast.Call() if node.args and self._scans_folder(node):
                inner = [text for text in strings_in(node.args[0]) if text != "__file__"]
                self.lazy.folders.append(".".join([self.scope.source.package, *inner]))
            case ast.Call(func=ast.Name(id=name)) if name in _PLUMBING:
                for argument in node.args:
                    self.read(argument)
            case _:
                for child in ast.iter_child_nodes(node):
                    self.read(child)

    def _table(self, node: ast.Dict) -> None:
        for key, value in zip(node.keys, node.values, strict=True):
            self.read(key or value)
            self._note_home(key, value)
            # Where a key names a ready object, the object's own content is no name.
            if not isinstance(value, ast.Name) or value.id not in strings_in(key or value):
                self.read(value)

    def _note_home(self, key: ast.AST | None, listing: ast.AST) -> None:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            self.lazy.homes.update(dict.fromkeys(strings_in(listing) - {key.value}, key.value))

    def _variable(self, name: str) -> None:
        if name not in self.seen:
            self.seen.add(name)
            for binding in self.scope.bindings.get(name, ()):
                if binding.node and binding.kind != "define":
                    outer = self.found
                    if any(isinstance(at.statement, ast.Try) for at in binding.branches):
                        self.found = self.lazy.optional
                    self.read(binding.node)
                    for part in ast.walk(binding.node) if binding.kind == "grow" else ():
                        self._note_home(getattr(part, "slice", None), binding.node)
                    self.found = outer
                elif binding.kind != "delete":
                    self.lazy.understood = False

    def _scans_folder(self, call: ast.Call) -> bool:
        """A call of the package's own function, given this file's path or one below it."""
        if dotted_name(call.func) in _PLUMBING or not self._is_own_path(call.args[0]):
            return False
        function = self.evaluator.value(call.func, self.scope)
        return isinstance(function, Function) and function.scope.source.mentions("__all__")

    def _is_own_path(self, node: ast.AST, follow: bool = True) -> bool:
        names = {last_name(part) for part in ast.walk(node)}
        if "__file__" in names | strings_in(node):
            return True
        bindings = (binding for name in names for binding in self.scope.bindings.get(name, ()))
        return follow and any(b.node and self._is_own_path(b.node, False) for b in bindings)
