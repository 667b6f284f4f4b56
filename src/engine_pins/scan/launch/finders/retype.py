"""Read a command as it was meant, where a web page changed its spaces, dashes and quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from engine_pins.formats.pasted import find_pasted
from engine_pins.formats.shell_text import Traced

_FLAG_NAME = re.compile(r"-+[A-Za-z][-\w.]*")


class Retyped(NamedTuple):
    """A word as it was meant, and the word that it came from, if that had pasted characters."""

    word: Traced
    pasted: Traced | None = None


def retype(words: Sequence[Traced]) -> list[Retyped]:
    """Pasted characters inside a value, such as a prompt or a path, stay as they are."""
    retyped = []
    for word in words:
        meant = _meant(word) if find_pasted(word.text) else None
        if meant is None:
            retyped.append(Retyped(word))
        else:
            # A word that is all odd spaces must still be reported.
            retyped += [Retyped(part, word) for part in meant or [Traced()]]
    return retyped


def _meant(word: Traced) -> list[Traced] | None:
    """None if the engine may take the word as it is."""
    typed = word
    pasted = find_pasted(word.text)
    for each in reversed(pasted):
        stand_in = Traced.at(each.typed, word.origins[each.offset])
        typed = typed[: each.offset] + stand_in + typed[each.offset + 1 :]
    first = pasted[0]
    if first.offset == 0 and first.typed == "-" and re.match(r"-[a-z][-\w]{3}", typed.text):
        # One long dash stands for two.
        typed = Traced.at("-", word.origin) + typed
    parts = typed.find_all(r"\S+")
    flag = _FLAG_NAME.match(typed.text)
    if flag and first.offset <= flag.end() and not (" " in word.text and first.offset == 0):
        return parts
    if " " in word.text:
        return None
    is_padded = first.offset == 0 or pasted[-1].offset == len(word) - 1
    if is_padded and not any(each.typed.strip() for each in pasted):
        return parts
    if re.match(r"""['"]?\{""", typed.text) and first.typed in ("'", '"') and first.offset < 2:
        return [typed.sub(r"\A'|'\Z", "")]
    has_command = any(_FLAG_NAME.match(part.text) or part.text == "serve" for part in parts[1:])
    return parts if has_command or typed.text.startswith("serve ") else None
