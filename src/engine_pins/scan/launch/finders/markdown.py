"""The shell in a Markdown file's fenced blocks."""

import re
from collections.abc import Iterator

from engine_pins.formats.shell_text import Traced

_FENCE = re.compile(r"(?ms)^([ \t>]*)(`{3,}|~{3,})[ \t{.]*(\w*)[^\n`]*\n(.*?)^[ \t>]*\2[ \t]*$")
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shellsession", "terminal")
_BLANK = r"<[A-Za-z][-\w ./:|,]*>|(?<= )\[[-\w .]+\]|(?<= )\.\.\.(?=\s)"


def fenced_shell(source: Traced) -> Iterator[Traced]:
    """Each block without its indentation and prompts. A blank to fill in is a run-time value."""
    for match in _FENCE.finditer(source.text):
        if match[3].lower() not in _SHELLS:
            continue
        block = source.group(match, 4)
        if match[1]:
            block = block.sub(rf"(?m)^{re.escape(match[1])}", "")
        yield _without_blanks(block.sub(r"(?m)^(?:\([-\w]+\) )?[$>] ", ""))


def _without_blanks(block: Traced) -> Traced:
    return block.sub(_BLANK, lambda match: Traced.unknown("", block.origins[match.start()]))
