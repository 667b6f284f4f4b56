"""Read vLLM's own words on what is deprecated, and on what to use instead."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from engine_pins.engines.modules import Module, Modules, last_name
from engine_pins.engines.options import Option

_GOING = r"(?:(?:is|has been|is now) deprecated|will be removed)"
_ABOUT_ITSELF = re.compile(
    r"(?im)\[deprecated|(?:^|\. )\s*deprecated(?:[:,.]| in\b| since| alias|$)"
    rf"|^\s*this \w+ {_GOING}"
)
_SUBJECT = re.compile(
    r"(?:\A|\A[Tt]he |\AUsing |\ASetting )[`'\"]?([-\w]+)[`'\"]?(?: \(([-\w]+)\))?"
    rf"(?: environment variable| option| argument| flag| parameter| field)? {_GOING}"
)
_ADVICE = re.compile(r"(?i)\b(?:instead|renamed|replaced|see|please|(?<!to )use|no effect)\b")


def with_note(option: Option, text: str | None) -> Option:
    """Apply an option's own docstring, help or comment, if that says it is deprecated."""
    text = (text or "").strip()
    subject = _SUBJECT.match(" ".join(text.split()))
    is_named = subject and _plain(subject[1]) == _plain(option.name)
    marker = _ABOUT_ITSELF.search(text)
    if not (is_named or marker):
        return option
    return with_warning(option, text[marker.start() :] if marker and not is_named else text)


def with_warning(option: Option, text: str | None) -> Option:
    """Apply a message that is known to be about this option's deprecation."""
    if text is None:
        return option
    return replace(option, deprecated=True, advice=option.advice or advice_in(text))


def advice_in(text: str) -> str | None:
    sentences = re.split(r"(?<=[^.]\.)(?<!e\.g\.)(?<!i\.e\.) ", " ".join(text.split()))
    advice = next((sentence for sentence in sentences if _ADVICE.search(sentence)), None)
    return advice and advice.strip("'. ")[:300]


def warnings_in(modules: Modules, module: Module, scope: ast.AST) -> dict[str, str]:
    """The deprecation messages that some code can give, by the name that each is about."""
    found: dict[str, str] = {}
    for message in _messages(modules, module, scope):
        if subject := _SUBJECT.match(message):
            for name in filter(None, subject.groups()):
                if name not in found or not advice_in(found[name]):
                    found[name] = message
    return found


def _messages(modules: Modules, module: Module, scope: ast.AST) -> Iterator[str]:
    nodes = list(_nodes_near("deprecat|removed", module, scope))
    yield from _texts(nodes, {})
    # A helper words the message for several names: fill in each call's arguments.
    methods = {
        node.name: node
        for node in nodes
        if isinstance(node, ast.FunctionDef) and "deprecat" in (ast.get_docstring(node) or "")
    }
    for call in _nodes_near("|".join(["deprecat", *methods]), module, scope):
        if not isinstance(call, ast.Call):
            continue
        name = last_name(call)
        defined = modules.resolve(module, name) if "deprecat" in name else None
        helper = defined.node if defined else methods.get(name)
        if isinstance(helper, ast.FunctionDef):
            parameters = [arg.arg for arg in helper.args.args if arg.arg not in ("self", "cls")]
            given = dict(zip(parameters, call.args, strict=False))
            given.update({keyword.arg or "": keyword.value for keyword in call.keywords})
            names = {key: _text(value, {}) for key, value in given.items()}
            texts = list(_texts(ast.walk(helper), names))
            # The advice may be a second string, added to the first.
            more = "".join(text for text in texts if text.startswith((" Please ", " Use ")))
            yield from (text + more for text in texts)


def _nodes_near(pattern: str, module: Module, scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes that span a line with a match. Walking them all would double a release's cost."""
    lines = module.lines_with(pattern)
    pending = [scope] if lines else []
    for node in pending:
        start, end = getattr(node, "lineno", 1), getattr(node, "end_lineno", lines[-1])
        start = min([start, *(item.lineno for item in getattr(node, "decorator_list", ()))])
        if bisect_left(lines, start) < bisect_right(lines, end):
            yield node
            pending += ast.iter_child_nodes(node)


def _texts(nodes: Iterable[ast.AST], names: Mapping[str, str]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and last_name(node).startswith("warn"):
            yield _formatted(node, names)
        elif isinstance(node, ast.JoinedStr | ast.Constant):
            yield _text(node, names)


def _formatted(call: ast.Call, names: Mapping[str, str]) -> str:
    values = (_text(argument, names) for argument in call.args[1:])
    return re.sub("%[sdr]", lambda _: next(values, "..."), _text(call.args[0], names))


def _text(node: ast.AST, names: Mapping[str, str]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(_text(part, names) for part in parts)
        case ast.FormattedValue(value=value):
            return _text(value, names)
        case ast.Name(id=name):
            return names.get(name, "...")
    return "..."


def _plain(name: str) -> str:
    return name.lstrip("-").replace("-", "_").lower()
