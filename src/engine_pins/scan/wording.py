"""Small pieces of messages."""

from collections.abc import Collection, Iterable

from engine_pins.python.values import Class, Function, Super, Value
from engine_pins.scan.view.parameters import Signature

_SHOWN = 4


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


def old_and_new(
    label: str,
    signatures: tuple[Signature | None, Signature | None],
    versions: tuple[str | None, str],
    of_interest: Collection[str],
) -> str:
    """A line for each release's signature. Of a long one, what differs and what is of interest."""
    old, new = signatures
    names = {*of_interest, *(old.names ^ new.names if old and new else ())}
    if len(names) > 2 * _SHOWN:
        names = set(of_interest)
    lines = []
    for signature, version in zip(signatures, versions, strict=True):
        if signature and version:
            lines.append(f"{version}: {signature.shown(label, names)}")
    return "\n".join(lines)
