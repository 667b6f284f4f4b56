"""Markdown in which text from packages and user files can only ever be text."""

import re
from collections.abc import Iterable, Sequence

from engine_pins.findings import redact
from engine_pins.formats.text import printable

_INVISIBLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
_MARKUP = r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|#(?=#* *$)"
# What would be live if a renderer, or a table's cell, ended the code span early.
_UNSAFE_IN_CODE = r"[`|\\]|<[A-Za-z/!?]|\]\("


def escape(text: str) -> str:
    """One line with no markup, HTML, mention or reference to an issue."""
    text = re.sub(r"&(?=#?\w+;)", "&amp;", _one_line(text))
    text = re.sub(_MARKUP, r"\\\g<0>", text)
    # What would start a heading, a quotation or a list, were the text first in a list item.
    text = re.sub(r"^( ?)([#>+-])", r"\1\\\2", text)
    text = re.sub(r"^( ?\d+)([.)](?: |$))", r"\1\\\2", text)
    text = re.sub(r"<(?![\d= ])", "&lt;", text)
    return re.sub(r"@(?=\S)|#(?=\d)", r"\g<0>&#8203;", text)


def code(text: str) -> str:
    text = _one_line(text)
    return escape(text) if not text or re.search(_UNSAFE_IN_CODE, text) else f"`{text}`"


def prose(text: str) -> str:
    """A message, with its `code spans` kept."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", _one_line(text))
    return "".join(code(part) if i % 2 else escape(part) for i, part in enumerate(parts))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: int = 0) -> str:
    """Cells are escaped already. The last `numbers` columns are aligned to the right."""
    rule = ["---"] * (len(header) - numbers) + ["---:"] * numbers
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _one_line(text: str) -> str:
    return redact(re.sub(rf"(?:\s|{_INVISIBLE})+", " ", printable(text)))
