"""Read the environment variables that an SGLang release knows."""

import ast
import re
from collections.abc import Iterator

from engine_pins.engines.options import Option, ReleaseFiles
from engine_pins.engines.source import ReleaseModules, head_name, python_texts
from engine_pins.python.scopes import Scope
from engine_pins.python.source import strings_in

_MODULE = "sglang.srt.environ"
_PREFIX, _OLD_PREFIX = "SGLANG_", "SGL_"
_NAME = r"SGL(?:ANG)?_[A-Z\d_]+"


def read_variables(release: ReleaseModules) -> dict[str, Option]:
    module = release.scope(_MODULE)
    table = release.class_named(module, "Envs")
    if module is None or table is None:
        # Early releases keep no table.
        return {name: Option(name) for name in read_stray_variables(release.files)}
    variables = {}
    takes_old_prefix = _OLD_PREFIX in strings_in(module.source.tree)
    for name in release.evaluator.classes.scope(table).bindings:
        variables[name] = Option(name)
        if takes_old_prefix and name.startswith(_PREFIX):
            old = _OLD_PREFIX + name.removeprefix(_PREFIX)
            variables.setdefault(old, Option(old, deprecated=True, advice=f"use {name} instead"))
    for name, advice in _deprecated(module):
        variables[name] = Option(name, deprecated=True, advice=advice)
    return variables


def read_farewells(release: ReleaseModules) -> dict[str, str]:
    return release.text_tables(_MODULE, "removed")


def read_stray_variables(files: ReleaseFiles) -> list[str]:
    names: set[str] = set()
    paths = [path for path in files.names if "/test/" not in path]
    for _, text in python_texts(files, paths, "SGL"):
        names.update(re.findall(rf"""["']({_NAME})["']""", text))
    return sorted(names)


def _deprecated(module: Scope) -> Iterator[tuple[str, str | None]]:
    """Each old name, with what the release says of it."""
    for node in ast.walk(module.source.tree):
        match node:
            case ast.Assign(targets=[ast.Name(id=new)], value=ast.Call(keywords=keywords)):
                for keyword in keywords:
                    if keyword.arg == "deprecated_name":
                        yield "".join(strings_in(keyword.value)), f"use {new} instead"
            case ast.Call(args=[ast.Constant(value=str(old)), *rest]) if _is_notice(node):
                if re.fullmatch(_NAME, old):
                    yield old, _advice(ast.Tuple(rest))
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    if key and _is_notice(value):
                        yield "".join(strings_in(key)), _advice(value)
            case ast.DictComp(value=value, generators=[loop]) if _is_notice(value):
                for old in sorted(strings_in(loop.iter)):
                    yield old, _advice(value)


def _is_notice(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and "deprecated" in head_name(node).lower()


def _advice(notice: ast.AST) -> str | None:
    """From the texts of a notice, each a new name or a sentence."""
    sentences: list[str] = []
    for text in sorted(strings_in(notice)):
        if re.fullmatch(_NAME, text):
            sentences.insert(0, f"use {text} instead")
        elif " " in text:
            sentences.append(text.rstrip("."))
    return ". ".join(sentences) or None
