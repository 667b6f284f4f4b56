"""A chart's named templates: put those that hold launch options where they are included."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from os.path import commonpath

from engine_pins.formats.shell_text import Traced

_BLOCK = re.compile(r"""\{\{-?\s*(?:define\s+"([^"]+)"|(if|range|with|block)\b|end\b)[^}]*\}\}""")
_INCLUDE = re.compile(
    r"""(?:\s*\{\{-|\{\{)\s*(?:include|template)\s+"([^"]+)"((?:[^|}]|\}(?!\}))*)"""
    r"""(?:\|\s*trim\s*)?(?:\|\s*(n?)indent\s+(\d{1,2})\s*)?(?:\|\s*trim\s*)?-?\}\}"""
)
_INCLUDE_START = re.compile(r"\{\{-?\s*(?:include|template)")
"""Found far faster than the whole, since it starts with plain text."""
_MAX_DEPTH = 5
_MAX_CHARACTERS = 500_000


class Defines:
    """The `define` blocks of every chart. Labels and names are left out, as are other values."""

    def __init__(self, has_options: Callable[[str], bool]) -> None:
        self._has_options = has_options
        self._bodies: dict[str, list[Traced]] = defaultdict(list)
        self._included: set[Traced] = set()

    def take_from(self, source: Traced) -> Traced:
        """Remember a template's `define` blocks, and return the rest of it."""
        rest, position, depth = [], 0, 0
        opening: re.Match[str] | None = None
        for match in _BLOCK.finditer(source.text):
            if opening is None:
                opening, depth = (match, 1) if match[1] else (None, 0)
                continue
            depth += 1 if match[1] or match[2] else -1
            if depth == 0:
                body = source[opening.end() : match.start()].sub(r"\A[ \t]*\n|\s+\Z", "")
                if body and body not in self._bodies[opening[1]]:
                    self._bodies[opening[1]].append(body)
                rest.append(source[position : opening.start()])
                position, opening = match.end(), None
        return Traced.join([*rest, source[position:]])

    def is_used_by(self, text: str, depth: int = 0) -> bool:
        """Whether a template includes, however indirectly, a block with launch options."""
        may_include = depth < _MAX_DEPTH and _INCLUDE_START.search(text)
        for match in _INCLUDE.finditer(text) if may_include else ():
            for body in self._bodies.get(match[1], ()):
                if self._has_options(body.text) or self.is_used_by(body.text, depth + 1):
                    return True
        return False

    def expand(self, source: Traced) -> Traced:
        for _ in range(_MAX_DEPTH):
            if len(source) < _MAX_CHARACTERS and self.is_used_by(source.text):
                source = self._expand_once(source)
        return source

    def __iter__(self) -> Iterator[tuple[str, Traced]]:
        for name, bodies in list(self._bodies.items()):
            yield from ((name, body) for body in bodies)

    def never_included(self) -> Iterator[tuple[str, Traced]]:
        for name, body in self:
            if body not in self._included and self._has_options(body.text):
                yield name, self.expand(body)

    def _expand_once(self, source: Traced) -> Traced:
        def included(match: re.Match[str]) -> Traced:
            if not self.is_used_by(match[0]):
                return source.group(match)
            here = source.origins[match.end() - 1]
            # Two charts may use one name.
            body = max(
                self._bodies[match[1]],
                key=lambda each: len(commonpath([each.origin.path, here.path])),
            )
            self._included.add(body)
            blanks = source[match.start() : source.text.index("{{", match.start())]
            if match[4] is None:
                return blanks + body
            indented = body.sub(r"(?m)^.", lambda m: _indent(body.group(m), int(match[4])))
            return (Traced.at("\n", here) if match[3] or blanks else blanks) + indented

        return source.sub(_INCLUDE.pattern, included)


def flags_in_actions(template: Traced) -> list[Traced]:
    """Those that a template puts together itself, as with `append $args "--flag"`."""
    flags = []
    for action in template.find_all(r"\{\{(?!-? */\*)[^{}]*\}\}"):
        if re.search(r"\b(?:list|append|concat|printf)\b", action.text):
            flags += action.find_all(r"""(?<=")--[a-z][-\w]*(?=["= ])""")
    return flags


def _indent(text: Traced, width: int) -> Traced:
    return Traced.at(" " * width, text.origin) + text
