"""What the comments around an entry mean: a reason, a directive, or a tool's annotation."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from engine_pins.formats.entry import normalise
from engine_pins.formats.text import printable

AUTO_MARK = "pins: auto"

_SOURCE = r"(?:(?:-[rc]|--override) \S[^,]*|[\w.\[\]-]+(?: \([^)]*\))?)"
_ANNOTATION = rf" ?(?:via(?: +{_SOURCE}(?:, {_SOURCE})*)?|from \S+[:/]\S+)"
_GENERATED_HEADER = r"(?i)auto-?generated|\b(?:generated|compiled) (?:by|with|from)\b|do not edit"
_NOT_A_REASON = (
    r"The following packages (?:are considered|were excluded)"
    r"|.*-\*-.*-\*-|(?:vim:.*)?(?:file)?(?:en)?coding[:=] ?[-\w.]+ ?:?$|!|SPDX-"
    r"|[\w.\[\],-]+ ?==[\w.+!*-]+(?: *[;#].*)?$"  # an entry that is commented out
    r"|\W*$"
)


class Notes(NamedTuple):
    reason: str | None = None
    auto: bool = False
    until: str | None = None


def annotation_kind(comment: str, *, indented: bool) -> Literal["start", "continuation"] | None:
    """What a comment line below an entry is. Tools indent theirs; people write prose."""
    if comment.startswith("  "):
        is_source = indented or re.fullmatch(_SOURCE, comment.strip())
        return "continuation" if is_source else None
    if indented and (comment == " via" or comment.startswith((" via ", " from "))):
        return "start"
    return "start" if re.fullmatch(_ANNOTATION, comment) else None


def read_via(inline: str | None, annotations: Sequence[str]) -> tuple[str, ...]:
    if inline and annotation_kind(inline, indented=False) == "start":
        annotations = [inline, *annotations]
    sources: list[str] = []
    for annotation in annotations:
        text = annotation.strip()
        if text.startswith("via "):
            sources += text[4:].strip().split(", ")
        elif annotation.startswith("  "):
            sources.append(text)
    return tuple(item if " " in item else normalise(item.partition("[")[0]) for item in sources)


def read_notes(above: Sequence[str], inline: str | None, *, at_top: bool) -> Notes:
    """Read the comment block directly above an entry and the comment on its line."""
    if at_top:
        above = _below_generated_header(above)
    comments = [text for text in above if annotation_kind(text, indented=False) != "start"]
    if inline and annotation_kind(inline, indented=False) != "start":
        comments.append(inline)
    auto = any(re.search(r"\bpins: *auto\b", comment) for comment in comments)
    parts = []
    for comment in comments:
        text = re.sub(r"(?:# *)?\bpins: *(?:auto\b|ignore\[[^\]]*\])[;:,]?", "", comment)
        if not re.match(_NOT_A_REASON, text := text.strip(" \t#;")):
            parts.append(text)
    reason = printable(" ".join(parts)) or None
    clause = r"[<>=!~]=?=? ?\d(?:[\w.*+!]*[\w*])?"
    until = re.search(rf"(?i)\buntil +([\w.-]+ ?{clause}(?:, ?{clause})*)", reason or "")
    return Notes(reason, auto, until[1].replace(" ", "") if until else None)


def _below_generated_header(comments: Sequence[str]) -> Sequence[str]:
    """A header ends with the command that it quotes; what a person adds below that is theirs."""
    if not any(re.search(_GENERATED_HEADER, comment) for comment in comments):
        return comments
    commands = [i for i, text in enumerate(comments) if re.search(r"^ {3}.*compile\b", text)]
    return comments[commands[-1] + 1 :] if commands else ()
