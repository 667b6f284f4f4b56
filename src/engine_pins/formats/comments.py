"""What the comments around an entry mean: a reason, a directive, or a tool's annotation."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from engine_pins.formats.entry import normalise
from engine_pins.formats.text import printable

AUTO_MARK = "pins: auto"

_SOURCE = r"(?:(?:-[rc]|--override) [^\s,][^,\n]*+|[\w.\[\]-]++(?: \([^)\n]*\))?)"
# Tools indent their annotations. At the margin or beside an entry, people write prose too.
_ANNOTATION = rf" ?(?:via(?: +{_SOURCE}(?:, {_SOURCE})*)?|from (?=\S+[:/]\S)\S++)[ \t]*"
_INDENTED_ANNOTATIONS = re.compile(
    r"[ \t]+# (?:via(?!\S)|from ).*\n?(?:[ \t]+# (?: |via |from ).*\n?)*+"
)
_GENERATED_HEADER = (
    r"(?i)auto-?generated|^\W*(?:(?:this )?file (?:is|was) (?:\w+ )?(?:generated|compiled)\b"
    r"|generated (?:by|with|from)\b|compiled (?:by|from)\b|do not edit(?:\W*$| this| by| man))"
)
_NOT_A_REASON = (
    r"The following packages (?:are considered|were excluded)"
    r"|(?>.*?-\*-).*-\*-|(?:vim:.*)?(?:file)?(?:en)?coding[:=] ?[-\w.]+ ?:?$|!|SPDX-"
    r"|[\w.\[\],-]+ ?==[\w.+!*-]+(?: *[;#\\].*)?$|--hash[= ]"  # an entry that is commented out
    r"|\W*$"
)
_UNTIL_CLAUSE = r"(?:[<>]=?|[=!~]=) ?v?\d(?:[\w.*+!]*[\w*])?"


class Notes(NamedTuple):
    """What the comments say of an entry. These are fields of an Entry, in its order."""

    reason: str | None = None
    auto: bool = False
    until: str | None = None


def annotations_end(content: str, start: int) -> int:
    """Where the `# via` and `# from` lines that begin at `start` end, in text with LF newlines."""
    end = start
    while True:
        if indented := _INDENTED_ANNOTATIONS.match(content, end):
            end = indented.end()
        if content[end : end + 1].isalnum():
            return end
        line_end = content.find("\n", end) + 1 or len(content)
        line = content[end:line_end].strip()
        is_annotation = line.startswith("#") and (
            _is_annotation(line[1:]) or (end > start and _is_continuation(line[1:]))
        )
        if not is_annotation:
            return end
        end = line_end


@lru_cache(maxsize=4096)  # The locks of one workspace repeat each other's annotations.
def read_via(inline: str | None, annotations: str) -> tuple[str, ...]:
    """The sources that an entry's own comment and the annotation lines below it name."""
    if inline and _is_annotation(inline):
        annotations = f"#{inline}\n{annotations}"
    lines = re.findall(r"(?m)^[ \t]*#(?: ?via | {2}) *+(.*\S)", annotations)
    sources = ", ".join(lines).split(", ")
    return tuple(map(_source, filter(None, sources)))


def read_notes(above: Sequence[str], inline: str | None, *, at_top: bool) -> Notes:
    """Read the comment block directly above an entry and the comment on its line."""
    comments = _prose(_below_generated_header(above) if at_top else above)
    comments += _prose([inline] if inline else [])
    if not comments:
        return Notes()
    auto = any(re.search(r"\bpins: *auto\b", comment) for comment in comments)
    parts = []
    for comment in comments:
        text = re.sub(r"(?:# *)?\bpins: *(?:auto\b|ignore\[[^\[\]]*\])[;:,]?", "", comment)
        if not re.match(_NOT_A_REASON, text := text.strip(" \t#;")):
            parts.append(text)
    reason = printable(" ".join(parts))
    return Notes(reason or None, auto, _until(reason))


@lru_cache(maxsize=4096)
def _source(text: str) -> str:
    """A file as it is written, such as `-r a.in`, or a package by its normalised name."""
    return text if " " in text else normalise(text.partition("[")[0])


def _is_annotation(comment: str) -> bool:
    return comment.lstrip().startswith(("via", "from")) and bool(re.fullmatch(_ANNOTATION, comment))


def _is_continuation(comment: str) -> bool:
    return comment.startswith("  ") and bool(re.fullmatch(_SOURCE, comment.strip()))


def _prose(comments: Sequence[str]) -> list[str]:
    """Without the annotations that an entry leaves behind when it is commented out."""
    kept, in_annotation = [], False
    for comment in comments:
        in_annotation = _is_annotation(comment) or (in_annotation and _is_continuation(comment))
        if not in_annotation:
            kept.append(comment)
    return kept


def _until(reason: str) -> str | None:
    if "until" not in reason.lower():
        return None
    condition = rf"(?i)\buntil +`?([a-z0-9][\w.-]* ?{_UNTIL_CLAUSE}(?:, ?{_UNTIL_CLAUSE})*)"
    found = re.search(condition, reason, re.ASCII)
    return found[1].replace(" ", "") if found else None


def _below_generated_header(comments: Sequence[str]) -> Sequence[str]:
    """A header ends with the command that it quotes; what a person adds below that is theirs."""
    is_header = False
    for number, comment in enumerate(comments, 1):
        if is_header and comment.startswith("   "):
            return [text for text in comments[number:] if not text.startswith("   ")]
        is_header = is_header or bool(re.search(_GENERATED_HEADER, comment))
    return () if is_header else comments
