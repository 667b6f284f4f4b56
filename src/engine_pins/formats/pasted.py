"""Characters that web pages and word processors put in place of the ones that people type."""

import re
from typing import NamedTuple

_SPACES = (
    "\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_TYPED = {
    **dict.fromkeys(_SPACES, " "),
    **dict.fromkeys(_INVISIBLE, ""),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    "\u2264": "<=",
    "\u2265": ">=",
}


class Pasted(NamedTuple):
    """One pasted character, and where it stands in the text."""

    character: str
    offset: int

    def __str__(self) -> str:
        """As messages show it: `U+00A0 (no-break space)`."""
        from unicodedata import name

        return f"U+{ord(self.character):04X} ({name(self.character).lower()})"

    @property
    def typed(self) -> str:
        """What it stands for. Empty for an invisible one. A dash may also stand for `--`."""
        return _TYPED[self.character]

    @property
    def hint(self) -> str:
        if not self.typed:
            return "delete that invisible character"
        return "type a plain space there" if self.typed == " " else f"type `{self.typed}` there"


def find_pasted(text: str) -> list[Pasted]:
    if text.isascii():
        return []
    matches = re.finditer(f"[{''.join(_TYPED)}]", text)
    return [Pasted(match[0], match.start()) for match in matches]


def as_typed(text: str) -> str:
    """The text that was meant. Offsets may shift."""
    return text if text.isascii() else text.translate(str.maketrans(_TYPED))


def with_plain_spaces(text: str) -> str:
    """With a space for each odd space and invisible character, so that every offset stays."""
    return text if text.isascii() else re.sub(f"[{_SPACES}{_INVISIBLE}]", " ", text)
