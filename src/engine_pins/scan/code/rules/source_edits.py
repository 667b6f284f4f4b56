"""Code that rewrites a release's source as text, and looks for text that is no longer there."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from engine_pins.python.source import last_name
from engine_pins.python.values import Class, Function, Module, Truth
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import span_of
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View

_CODE = "stale-patch"
_EDITS = (".replace(", "re.sub", ".splitlines(", ".readlines(")
_READS = (".read(", ".read_text(", ".readlines(", "getsource(")
_LOCATORS = ("getsource", "getfile", "getsourcefile", "find_spec")
_SHORTEST_ANCHOR = 8
_MOST_NAMESAKES = 8


class _File(NamedTuple):
    """A file of a release, as the code names it. A short name may fit several paths."""

    package: str
    paths: tuple[str, ...]
    node: ast.expr
    context: Context


def check_source_edits(module: CheckedModule) -> None:
    """Which string is looked for in which file is hard to trace, and needn't be: an anchor is any
    string of the module that one of the files it names had, and that none of them has now.
    """
    source = module.source
    if not any(map(source.mentions, _EDITS)) or not any(map(source.mentions, _READS)):
        return
    now = module.releases.now
    files = []
    for file in _named_files(module):
        if _texts(now, file):
            files.append(file)
        else:
            _report_lost_file(module, file)
    for node, context in module.nodes(ast.Constant) if files else ():
        if isinstance(node.value, str) and len(node.value.strip()) >= _SHORTEST_ANCHOR:
            _check_anchor(module, node, node.value, context, _nearest(files, context))


def _check_anchor(
    module: CheckedModule, node: ast.expr, anchor: str, context: Context, files: list[_File]
) -> None:
    now, before = module.releases.now, module.releases.before
    if any(_holds(now, file, anchor) for file in files):
        return
    if before:
        file = next((file for file in files if _holds(before, file, anchor)), None)
        if not file or not _is_looked_for(module, node):
            return
    else:
        file = files[0]
        if len(files) > 1 or file.context.scope is not context.scope:
            return
        if not _is_only_anchor(module, anchor, context):
            return

    def is_broken(environment: Environment) -> Truth:
        return not _holds(environment.view, file, anchor)

    layout = now.installation.require(file.package)
    path = next(
        (p for p in file.paths if before and _holds(before, file, anchor, p)), file.paths[0]
    )
    first_line = anchor.strip().splitlines()[0]
    subject, span = f"{path}: {first_line}", span_of(node, module.source)
    if module.surfaces(context, frozenset(), subject, layout, span.line):
        message = f"{path} in {layout} lacks the text that this replaces, `{first_line}`"
        message += " and on" if "\n" in anchor.strip() else ""
        message += module.since(layout, is_broken)
        hint = _first_lost_line(anchor, "\n".join(_texts(now, file)))
        module.report(_CODE, "warning", subject, layout, span, context, message, hint)


def _report_lost_file(module: CheckedModule, file: _File) -> None:
    layout = module.releases.now.installation.require(file.package)
    path, span = file.paths[0], span_of(file.node, module.source)
    if module.surfaces(file.context, frozenset(), path, layout, span.line):
        since = module.since(layout, lambda environment: not _texts(environment.view, file))
        message = f"{layout} has no file {path} to edit{since}"
        module.report(_CODE, "warning", path, layout, span, file.context, message)


def _named_files(module: CheckedModule) -> Iterator[_File]:
    """By a path's end, or by something that is defined in it."""
    releases = module.releases
    for node, context in module.nodes(ast.Constant):
        if isinstance(node.value, str) and node.value.endswith(".py"):
            ending = "/" + _joined_path(module, node).lstrip("/")
            for layout in _mentioned_layouts(module, releases.before or releases.now):
                paths = [path for path in layout.archive.names if _ends_alike(f"/{path}", ending)]
                if 0 < len(paths) <= _MOST_NAMESAKES:
                    yield _File(layout.name, tuple(paths), node, context)
    for argument, context in _located(module):
        value = module.now.value(argument, context)
        name = value.name if isinstance(value, Module) else value
        if isinstance(value, Class | Function):
            name = value.scope.source.name
        if not isinstance(name, str) or "." not in name:
            continue
        found = releases.now.installation.owner(name) and releases.now.installation.find(name)
        if found and found.path.endswith(".py"):
            yield _File(found.layout.name, (found.path,), argument, context)


def _located(module: CheckedModule) -> Iterator[tuple[ast.expr, Context]]:
    for call, context in module.nodes(ast.Call):
        if last_name(call.func) in _LOCATORS and call.args:
            yield call.args[0], context
    for attribute, context in module.nodes(ast.Attribute):
        if attribute.attr == "__file__":
            yield attribute.value, context


def _mentioned_layouts(module: CheckedModule, view: View) -> Iterator[Layout]:
    for name in view.installation.scanned:
        layout = view.installation.layout(name)
        is_locked = name in module.releases.now.installation.scanned
        if layout and is_locked and any(map(module.source.mentions, layout.top_levels)):
            yield layout


def _joined_path(module: CheckedModule, last: ast.Constant) -> str:
    """With the folders that `join(root, "a", "b.py")` or `root / "a" / "b.py"` puts before it."""
    user = module.parents[last]
    parts: list[ast.expr] = [last]
    if isinstance(user, ast.Call) and last in user.args and last_name(user.func).startswith("join"):
        parts = user.args[: user.args.index(last) + 1]
    while isinstance(user, ast.BinOp) and isinstance(user.op, ast.Div):
        user = user.left
        parts.insert(0, user.right if isinstance(user, ast.BinOp) else user)
    names: list[str] = []
    for part in reversed(parts):
        if not isinstance(part, ast.Constant):
            break
        names.insert(0, str(part.value).strip("/"))
    return "/".join(names)


def _ends_alike(path: str, named: str) -> bool:
    """The code may name less than the path in the wheel, or a whole path on disk."""
    return path.endswith(named) or named.endswith(path)


def _nearest(files: list[_File], context: Context) -> list[_File]:
    """Those that the same function names, if it names any."""
    return [file for file in files if file.context.scope is context.scope] or files


def _is_looked_for(module: CheckedModule, node: ast.expr) -> bool:
    """Not a name, a path or a message that the release's source happens to hold too."""
    user = module.parents[node]
    if isinstance(user, ast.Call) and last_name(user.func) == "replace":
        return node is user.args[0]
    is_plain_word = str(getattr(node, "value", "")).replace(".", "").isidentifier()
    return not is_plain_word and not isinstance(user, ast.JoinedStr | ast.Expr)


def _is_only_anchor(module: CheckedModule, anchor: str, context: Context) -> bool:
    """With no old release to tell, it must be what the function's one `replace` looks for."""
    replaced = []
    for call, where in module.nodes(ast.Call):
        if where.scope is context.scope and last_name(call.func) == "replace" and call.args:
            replaced.append(module.now.value(call.args[0], where))
    return replaced == [anchor]


def _first_lost_line(anchor: str, text: str) -> str | None:
    """Where the release's text goes another way, if some of the anchor is still there."""
    lines = anchor.splitlines(keepends=True)
    for count in range(len(lines) - 1, 0, -1):
        start = "".join(lines[:count])
        if start.strip() and start in text:
            found = text.partition(start)[2].partition("\n")[0].strip()
            return f"where this has `{lines[count].strip()}`, the release has `{found}`"
    return None


def _holds(view: View, file: _File, anchor: str, only: str | None = None) -> bool:
    return any(
        anchor in text for text in _texts(view, file._replace(paths=(only,)) if only else file)
    )


def _texts(view: View, file: _File) -> list[str]:
    layout = view.installation.require(file.package)
    return [layout.text(path) for path in file.paths if path in layout.archive]
