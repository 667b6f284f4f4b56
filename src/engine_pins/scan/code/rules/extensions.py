"""Code whose `self` is a release's object, though nothing in its source says which.

The attributes that it reads of `self` tell. That is a guess, so it gives warnings alone.
"""

import ast
from collections.abc import Iterator

from engine_pins.python.classes import is_readable
from engine_pins.python.source import FunctionNode
from engine_pins.python.values import Class, Value
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.module import CheckedModule, Host
from engine_pins.scan.view.layout import Layout


def extensions(module: CheckedModule) -> Iterator[CheckedModule]:
    """Classes that an engine mixes into its worker at run time, as with `worker_extension_cls`."""
    now, before = module.now, module.before
    if not before:
        return
    for node, context in module.nodes(ast.ClassDef):
        cls = Class(node, context.scope)
        if now.released_ancestors(cls) or not all(map(is_readable, now.members.lineage(cls))):
            continue
        borrowed = {name for name in _read_from_self(node) if now.members.has(cls, name) is False}
        # Any object may have a `device` or a `config`.
        if any("_" in name for name in borrowed):
            workers = list(_workers_with(borrowed, module, before))
            if worker := max(workers, key=_length, default=None):
                yield module.hosted(node, context.scope, _namesake_of(worker), is_guess=True)


def loose_methods(module: CheckedModule) -> Iterator[CheckedModule]:
    """Functions that take a `self`, and stand in for a method of a class that the file imports."""
    before = module.before
    if not before:
        return
    for node in module.source.tree.body:
        if not isinstance(node, FunctionNode) or [p.arg for p in node.args.args[:1]] != ["self"]:
            continue
        read = set(_read_from_self(node))
        fitting = []
        for symbol, _ in module.imported_classes(module.scope) if len(read) > 1 else ():
            old = before.evaluator.imported(*symbol)
            if isinstance(old, Class) and read <= before.members.attributes(old):
                fitting.append(old)
        if len(fitting) == 1:
            yield module.hosted(node, module.scope, _namesake_of(fitting[0]), is_guess=True)


def _read_from_self(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if not name.startswith("_"):
                yield name


def _workers_with(names: set[str], module: CheckedModule, before: Environment) -> Iterator[Class]:
    installation = before.view.installation
    for layout in filter(None, map(installation.layout, installation.scanned)):
        if any(map(module.source.mentions, layout.top_levels)):
            for worker in _workers(layout, before):
                if all(before.members.definer(worker, name) for name in names):
                    yield worker


def _workers(layout: Layout, before: Environment) -> Iterator[Class]:
    modules = [name for name in layout.modules if "worker" in name.rpartition(".")[2]]
    layout.prefetch(modules)
    for scope in filter(None, map(before.view.scope, modules)):
        for node in scope.source.tree.body:
            if isinstance(node, ast.ClassDef) and node.name.endswith("Worker"):
                yield Class(node, scope)


def _length(cls: Class) -> int:
    """The longest is the main one. The others are its bases, or for rarer hardware."""
    return (cls.node.end_lineno or 0) - cls.node.lineno


def _namesake_of(cls: Class) -> Host:
    def find(environment: Environment) -> Value:
        return environment.evaluator.imported(cls.scope.source.name, cls.node.name)

    return find
