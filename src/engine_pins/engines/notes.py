"""Read an engine's own words on what is deprecated, and on what to use instead."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from engine_pins.engines.options import Option, as_keyword
from engine_pins.engines.source import ReleaseModules, head_name
from engine_pins.python.scopes import Scope

_GOING = r"(?:(?:is|has been|is now) deprecated|will be removed)"
_ABOUT_ITSELF = re.compile(
    r"(?im)\[deprecated|(?:^|\. )\s*deprecated(?:[:,.]| in\b| since| alias|$)"
    rf"|^\s*this \w+ {_GOING}"
)
_SUBJECT = re.compile(
    r"(?:\A|\A[Tt]he |\AUsing |\ASetting |\A(?:NOTE|Note): )"
    r"[`'\"]?([-\w]+)[`'\"]?(?: \(([-\w]+)\))?"
    rf"(?: environment variable| option| argument| flag| parameter| field)? {_GOING}"
)
_ADVICE = re.compile(
    r"(?i)\b(?:instead|renamed|replaced|alias for|see|please|(?<!to )use|no effect)\b"
)
_ONE_NAME = re.compile(
    r"(?i)(?:\W*deprecated\W*)?(?:(?:please )?use|(?:it was )?renamed to|(?:an )?alias for)"
    r" [`'\"]?([-\w]+)[`'\"]?(?: instead|; use that instead)?"
)


def with_note(option: Option, text: str | None) -> Option:
    """Apply an option's own docstring, help or comment, if that says it is deprecated."""
    text = (text or "").strip()
    subject = _SUBJECT.match(" ".join(text.split()))
    if subject and as_keyword(subject[1]).lower() == as_keyword(option.name).lower():
        return with_warning(option, text)
    if marker := _ABOUT_ITSELF.search(text):
        return with_warning(option, text[marker.start() :])
    return option


def with_warning(option: Option, text: str | None) -> Option:
    """Apply a message that is known to be about this option's deprecation."""
    if text is None:
        return option
    advice = option.advice or advice_in(text)
    successor = _ONE_NAME.fullmatch(advice or "")
    return replace(option, deprecated=True, advice=advice, renamed_to=successor and successor[1])


def advice_in(text: str) -> str | None:
    for sentence in re.split(r"(?<=[^.]\.)(?<!e\.g\.)(?<!i\.e\.) ", " ".join(text.split())):
        if _ADVICE.search(sentence):
            return sentence.lstrip("'").rstrip(". ")[:300]
    return None


def warnings_in(release: ReleaseModules, module: Scope, code: ast.AST) -> dict[str, str]:
    """The deprecation messages that some code can give, by the name that each is about."""
    found: dict[str, str] = {}
    for message in _messages(release, module, code):
        if subject := _SUBJECT.match(message):
            for name in filter(None, subject.groups()):
                if name not in found or not advice_in(found[name]):
                    found[name] = message
    return found


def _messages(release: ReleaseModules, module: Scope, code: ast.AST) -> Iterator[str]:
    nodes = list(_nodes_near("deprecat|removed", module, code))
    yield from _texts(nodes, {})
    # A helper words the message for several names: fill in each call's arguments.
    methods = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and "deprecat" in (ast.get_docstring(node) or ""):
            methods[node.name] = node
    for call in _nodes_near("|".join(["deprecat", *methods]), module, code):
        if not isinstance(call, ast.Call):
            continue
        name = head_name(call)
        defined = release.definition(module, name) if "deprecat" in name else None
        helper = defined.node if defined else methods.get(name)
        if isinstance(helper, ast.FunctionDef):
            yield from _helpers_messages(helper, call)


def _helpers_messages(helper: ast.FunctionDef, call: ast.Call) -> list[str]:
    parameters = [each.arg for each in helper.args.args if each.arg not in ("self", "cls")]
    names = {}
    for parameter, argument in zip(parameters, call.args, strict=False):
        names[parameter] = _text(argument, {})
    for keyword in call.keywords:
        names[keyword.arg or ""] = _text(keyword.value, {})
    texts = list(_texts(ast.walk(helper), names))
    # The advice may be a second string, added to the first.
    more = "".join(text for text in texts if text.startswith((" Please ", " Use ")))
    return [text + more for text in texts]


def _nodes_near(pattern: str, module: Scope, code: ast.AST) -> Iterator[ast.AST]:
    """The nodes that span a line with a match. Walking them all would double a release's cost."""
    lines = _lines_with(pattern, str(module.source.text))
    pending = [code] if lines else []
    for node in pending:
        start, end = getattr(node, "lineno", 1), getattr(node, "end_lineno", lines[-1])
        start = min([start, *(item.lineno for item in getattr(node, "decorator_list", ()))])
        if bisect_left(lines, start) < bisect_right(lines, end):
            yield node
            pending += ast.iter_child_nodes(node)


@lru_cache(maxsize=16)
def _lines_with(pattern: str, text: str) -> list[int]:
    search = re.compile(pattern).search
    return [number for number, line in enumerate(text.lower().split("\n"), 1) if search(line)]


def _texts(nodes: Iterable[ast.AST], names: Mapping[str, str]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and head_name(node).startswith("warn"):
            yield _formatted(node, names)
        elif isinstance(node, ast.JoinedStr | ast.Constant):
            yield _text(node, names)


def _formatted(call: ast.Call, names: Mapping[str, str]) -> str:
    values = (_text(argument, names) for argument in call.args[1:])
    return re.sub("%[sdr]", lambda _: next(values, "..."), _text(call.args[0], names))


def _text(node: ast.AST, names: Mapping[str, str]) -> str:
    """A message, with dots for what it fills in at run time."""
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
