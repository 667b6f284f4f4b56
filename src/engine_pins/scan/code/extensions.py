"""Classes that an engine mixes into its worker at run time, as with `worker_extension_cls`.

Such a class has no base in the release, yet it reads attributes of `self` that it never sets.
"""

import ast
from collections.abc import Iterator

from engine_pins.python.classes import is_readable
from engine_pins.python.values import Class, Value
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.module import CheckedModule, Host
from engine_pins.scan.view.layout import Layout


def extensions(module: CheckedModule) -> Iterator[CheckedModule]:
    """Each, to be checked as a part of the old release's worker that has all those attributes."""
    now, before = module.now, module.before
    for node, context in module.nodes(ast.ClassDef) if before else ():
        cls = Class(node, context.scope)
        if now.released_ancestors(cls) or not all(map(is_readable, now.members.lineage(cls))):
            continue
        borrowed = {name for name in _read_from_self(node) if now.members.has(cls, name) is False}
        # Any object may have a `device` or a `config`.
        if before and any("_" in name for name in borrowed):
            workers = list(_workers_with(borrowed, module, before))
            if worker := max(workers, key=_length, default=None):
                yield module.hosted(node, context.scope, _namesake_of(worker), is_guess=True)


def _read_from_self(cls: ast.ClassDef) -> Iterator[str]:
    for node in ast.walk(cls):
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
