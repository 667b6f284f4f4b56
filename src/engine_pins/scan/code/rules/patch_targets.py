"""Every way in which a module sets an attribute of something else, or names one by a string."""

import ast
import builtins
from collections.abc import Iterator
from typing import NamedTuple

from engine_pins.python.source import dotted_name, last_name
from engine_pins.python.values import Module, options
from engine_pins.scan.code.additions import makes_stand_ins
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.rules.attributes import FindOwner
from engine_pins.scan.code.rules.dotted_paths import DottedPath, split_path
from engine_pins.scan.code.uses import Context

_PROBES = frozenset({"import_module", "__import__", "find_spec", "importorskip", "startswith"})
"""A name that is given to one of these is checked as an import, or may be missing on purpose."""
_OPTIONS_OF_MULTIPLE = ("create", "spec", "spec_set", "autospec", "new_callable")


class Target(NamedTuple):
    """One such attribute."""

    owner: FindOwner
    name: str
    node: ast.expr
    """Where the name is written."""
    context: Context
    raises: bool
    """Whether it is an error for the attribute to be missing."""
    replacement: ast.expr | None = None
    path: DottedPath | None = None
    """For a string that spells the module too."""


class TargetFinder:
    """Goes by the names of the calls, since `mocker` and `monkeypatch` are mere parameters."""

    def __init__(self, module: CheckedModule) -> None:
        self._module = module
        self._literals: dict[str, list[tuple[ast.Constant, Context]]] = {}
        """The strings that spell a path into a scanned package."""
        for node, context in module.nodes(ast.Constant):
            top_level, dot, _ = str(node.value).partition(".")
            if dot and top_level in module.releases.top_levels:
                self._literals.setdefault(str(node.value), []).append((node, context))
        self._understood: set[str] = set()

    def targets(self) -> Iterator[Target]:
        module = self._module
        for node, context in module.nodes(ast.Attribute):
            user = module.parents[node] if isinstance(node.ctx, ast.Store) else None
            if isinstance(user, ast.Assign) and last_name(node.value) != "self":
                owner = _value_of(node.value, context)
                yield Target(owner, node.attr, node, context, False, user.value)
        for call, context in module.nodes(ast.Call):
            yield from self._of_call(call, context)
        for entry, context in module.nodes(ast.Subscript):
            if dotted_name(entry.value) == "sys.modules":
                yield from self._of_module_entry(entry, context)
        for text in sorted(self._literals.keys() - self._understood):
            for literal, context in self._literals[text]:
                if is_logger_name(literal, module) or not self._is_one_of_several(literal):
                    yield from self._by_path(literal, context, False)

    def _of_call(self, call: ast.Call, context: Context) -> Iterator[Target]:
        name = last_name(call.func)
        is_builtin = isinstance(call.func, ast.Name)
        if last_name(getattr(call.func, "value", None)) == "patch":
            name = f"patch.{name}"
        new = next((word.value for word in call.keywords if word.arg == "new"), None)
        raises = not any(map(_allows_a_missing_name, call.keywords))
        match name, call.args:
            case _, [probed, *_] if name in _PROBES:
                self._understood.update(self._strings(probed, context))
            case "patch" | "setattr" | "delattr", [path, *rest] if self._strings(path, context):
                yield from self._by_path(path, context, raises, rest[0] if rest else new)
            case "patch.object" | "setattr" | "delattr", [owner, attribute, *rest]:
                raises = raises and not (is_builtin and name == "setattr")
                yield from self._by_name(
                    owner, attribute, context, raises, rest[0] if rest else new
                )
            case "getattr", [owner, attribute] if is_builtin:
                yield from self._by_name(owner, attribute, context, True)
            case "patch.multiple", [owner, *_]:
                for word in call.keywords:
                    if word.arg and word.arg not in _OPTIONS_OF_MULTIPLE:
                        find_owner = _value_of(owner, context)
                        yield Target(find_owner, word.arg, word.value, context, raises, word.value)

    def _of_module_entry(self, entry: ast.Subscript, context: Context) -> Iterator[Target]:
        """An entry that is set replaces a module, unless it is an alias or a test's stand-in."""
        module, user = self._module, self._module.parents[entry]
        if isinstance(entry.ctx, ast.Load):
            yield from self._by_path(entry.slice, context, True)
        elif isinstance(user, ast.Assign) and not makes_stand_ins(module.source):
            value = module.now.value(user.value, context)
            if isinstance(value, Module) and module.now.layout_of(value):
                return
            for text in self._strings(entry.slice, context):
                if path := split_path(text, module.releases):
                    yield Target(path.owner, "", entry.slice, context, False, user.value, path)

    def _by_name(
        self,
        owner: ast.expr,
        name: ast.expr,
        context: Context,
        raises: bool,
        replacement: ast.expr | None = None,
    ) -> Iterator[Target]:
        for text in self._strings(name, context):
            if text.endswith("__") or not hasattr(builtins, text):
                yield Target(_value_of(owner, context), text, name, context, raises, replacement)

    def _by_path(
        self, node: ast.expr, context: Context, raises: bool, replacement: ast.expr | None = None
    ) -> Iterator[Target]:
        for text in self._strings(node, context):
            path = split_path(text, self._module.releases)
            if not path or self._module.importer.is_stubbed(path.module):
                continue
            if raises or replacement:
                self._understood.add(text)
            if len(path.names) == 1 and hasattr(builtins, path.names[0]):
                continue  # `mock` puts a built-in into a module that lacks it.
            literals = self._literals.get(text, [])
            place = literals[0][0] if len(literals) == 1 else node
            name = path.names[-1] if path.names else ""
            yield Target(path.owner, name, place, context, raises, replacement, path)

    def _strings(self, node: ast.expr, context: Context) -> list[str]:
        values = options(self._module.now.evaluator.value(node, context.scope))
        return [value for value in values if isinstance(value, str)]

    def _is_one_of_several(self, literal: ast.Constant) -> bool:
        """Named beside its successor, or after `-m`, where the scan of launches checks it."""
        siblings = getattr(self._module.parents[literal], "elts", ())
        if any(getattr(sibling, "value", None) == "-m" for sibling in siblings):
            return True
        last = str(literal.value).rpartition(".")[2]
        return sum(text.endswith(f".{last}") for text in self._literals) > 1


def is_logger_name(node: ast.expr, module: CheckedModule) -> bool:
    user = module.parents[node]
    return isinstance(user, ast.Call) and last_name(user.func).endswith("getLogger")


def _allows_a_missing_name(word: ast.keyword) -> bool:
    return ast.unparse(word) in ("create=True", "raising=False")


def _value_of(node: ast.expr, context: Context) -> FindOwner:
    return lambda environment: environment.value(node, context)
