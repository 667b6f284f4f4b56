"""Small pieces of messages."""

from collections.abc import Collection, Iterable, Mapping

from engine_pins.python.values import Class, Function, Super, Value
from engine_pins.scan.view.parameters import Signature

_SHOWN = 4
_LONGEST_SHOWN_WHOLE = 8


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[object]) -> str:
    """The first few, as prose: `a, b and c`."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > _SHOWN:
        words[_SHOWN - 1 :] = [f"{len(words) - _SHOWN + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def label_of(callee: Value) -> str:
    """`function`, `Class` or `Class.method`."""
    if isinstance(callee, Super):
        return f"{label_of(callee.lineage[0])}.__init__"
    if isinstance(callee, Function) and (owner := getattr(callee.scope.node, "name", None)):
        return f"{owner}.{callee.node.name}"
    return callee.node.name if isinstance(callee, Class | Function) else "?"


def signature_lines(by_version: Mapping[str, Signature], of_interest: Collection[str]) -> str:
    """A line for each that differs. Long ones show only those parameters, and what has changed."""
    signatures = list(by_version.values())
    shown = None
    if any(len(signature.parameters) > _LONGEST_SHOWN_WHOLE for signature in signatures):
        changed = signatures[0].names ^ signatures[-1].names
        shown = {*of_interest, *(changed if len(changed) <= _LONGEST_SHOWN_WHOLE else ())}
    versions: dict[str, str] = {}
    for version, signature in by_version.items():
        label = label_of(signature.definition).removesuffix(".__init__")
        versions[signature.shown(label, shown)] = version
    return "\n".join(f"{version}: {text}" for text, version in versions.items())
