"""Small pieces of messages."""

from collections.abc import Iterable

_SHOWN = 4


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[object]) -> str:
    """The first few, as prose: `a, b and c`."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > _SHOWN:
        words[_SHOWN - 1 :] = [f"{len(words) - _SHOWN + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
