"""Rewrites an import whose names have each exactly one new home."""

import ast
import re
from collections.abc import Sequence

from engine_pins.python.source import Source, dotted_name
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Rewrite, Span, span_of
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.answers import NO

_MODULE_IN_IMPORT = re.compile(r"(?<=from)([\s\\]+)[\w.]+")


def fix_import(module: CheckedModule, node: ast.AST, context: Context) -> Sequence[Rewrite]:
    """`node` is a `from` import, or one name in an import. All of a statement's get one fix."""
    if not isinstance(node, ast.ImportFrom | ast.alias) or module.guards.tells_releases_apart(
        context
    ):
        return ()
    statement = node if isinstance(node, ast.ImportFrom) else module.parents[node]
    if isinstance(statement, ast.ImportFrom):
        return _fix_from_import(module, statement, node)
    return _fix_module_import(module, node) if isinstance(node, ast.alias) else ()


def certain_home(module: CheckedModule, missing: Symbol) -> str | None:
    if module.releases.now.can_import(*missing) is not NO:
        return None
    home = module.releases.moves.home(missing)
    return home.module if home and home.is_certain else None


def _fix_from_import(
    module: CheckedModule, statement: ast.ImportFrom, broken: ast.AST
) -> Sequence[Rewrite]:
    old = statement.module or ""
    homes: dict[str, list[ast.alias]] = {}
    for alias in statement.names:
        homes.setdefault(_new_parent(module, old, alias) or old, []).append(alias)
    staying = homes.get(old, [])
    if broken in staying or len(staying) == len(statement.names):
        return ()
    span = span_of(statement, module.source)
    if len(homes) == 1:
        return [Rewrite(span, _with_module(_text(module.source, span), *homes))]

    lines = module.source.lines[span.line - 1 : span.end_line]
    after = lines[-1][span.end_column - 1 :].strip()
    if lines[0][: span.column - 1].strip() or after[:1] not in ("", "#"):
        return ()  # It shares a line with other code.
    if any(line.endswith("\\") for line in lines):
        return ()
    copies = []
    for home, aliases in homes.items():
        copies.append(_with_module(_keeping_only(aliases, statement, module.source), home))
    return [Rewrite(Span(span.line, 1, span.end_line, len(lines[-1]) + 1), "\n".join(copies))]


def _new_parent(module: CheckedModule, old: str, alias: ast.alias) -> str | None:
    """Where to import a name from. A module must have kept its own name."""
    if home := certain_home(module, Symbol(old, alias.name)):
        return home
    if module.releases.now.can_import(old, alias.name) is not NO:
        return None
    home = _home_of_module(module, f"{old}.{alias.name}", alias.asname or alias.name)
    parent, _, last = (home or "").rpartition(".")
    return parent if last == alias.name else None


def _fix_module_import(module: CheckedModule, alias: ast.alias) -> Sequence[Rewrite]:
    """`import a.b as c` keeps its alias. Without one, each `a.b` in the file changes too."""
    home = _home_of_module(module, alias.name, alias.asname or alias.name)
    if not home or home.partition(".")[0] != alias.name.partition(".")[0]:
        return ()
    span = span_of(alias, module.source)
    rewrites = [Rewrite(span, _text(module.source, span).replace(alias.name, home, 1))]
    for mention in () if alias.asname else _mentions(module, alias.name):
        rewrites.append(Rewrite(span_of(mention, module.source), home))
    return rewrites


def _home_of_module(module: CheckedModule, old: str, spelling: str) -> str | None:
    """The one module that has all that the file reads from the old one."""
    users = [module.parents[mention] for mention in _mentions(module, spelling)]
    names = [user.attr for user in users if isinstance(user, ast.Attribute)]
    moved = module.releases.moves.module_home(old)
    if moved and all(module.releases.now.can_import(moved, name).holds for name in names):
        return moved
    if len(names) < len(users):
        return None  # The module itself is handed on.
    homes = {certain_home(module, Symbol(old, name)) for name in names}
    return homes.pop() if len(homes) == 1 else None


def _mentions(module: CheckedModule, dotted: str) -> list[ast.expr]:
    """Also those in annotations, which may never run."""
    names = (node for node in module.parents if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in names if dotted_name(node) == dotted]


def _keeping_only(kept: Sequence[ast.alias], statement: ast.ImportFrom, source: Source) -> str:
    """The statement's lines without the other names. A name takes its comments with it."""
    first = statement.lineno
    lines: dict[int, str] = dict(enumerate(source.lines[first - 1 : statement.end_lineno], first))
    for alias in reversed(statement.names):
        if alias in kept:
            continue
        span = span_of(alias, source)
        before, after = lines[span.line][: span.column - 1], lines[span.line][span.end_column - 1 :]
        if after.lstrip().startswith(","):
            rest = after.lstrip()[1:]
            is_last = rest.lstrip()[:1] in ("", "#")
            lines[span.line] = before.rstrip() + rest if is_last else before + rest.lstrip()
        else:
            lines[span.line] = re.sub(r",\s*$", "", before) + after
        if lines[span.line].lstrip()[:1] in ("", "#"):
            _drop_with_comments(lines, span.line)
    return "\n".join(lines.values())


def _drop_with_comments(lines: dict[int, str], number: int) -> None:
    del lines[number]
    while lines.get(number - 1, "").lstrip().startswith("#"):
        number -= 1
        del lines[number]


def _with_module(statement: str, module: str) -> str:
    return _MODULE_IN_IMPORT.sub(rf"\g<1>{module}", statement, count=1)


def _text(source: Source, span: Span) -> str:
    lines = source.lines[span.line - 1 : span.end_line]
    lines[-1] = lines[-1][: span.end_column - 1]
    lines[0] = lines[0][span.column - 1 :]
    return "\n".join(lines)
