"""raydepsets' `relax`: a lock without some entries, in the layout that raydepsets gives it."""

import re
from collections.abc import Collection

from packaging.markers import Marker

from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import RequirementsFile
from engine_pins.formats.text import to_lf


def relax(lock: RequirementsFile, packages: Collection[str]) -> str:
    """Blank lines and indents go. Comments all stay, even those of an entry that is removed."""
    content = lock.text.content
    spans: dict[tuple[int, int], list[str]] = {}
    for option in lock.options:
        spans.setdefault((option.start, option.end), []).append(str(option))
    for entry in lock.entries:
        spans[entry.start, entry.end] = [] if entry.name in packages else [_spelled(entry)]
    lines: list[str] = []
    position = 0
    for (start, end), parts in sorted(spans.items()):
        comment = re.findall(r"\s(#.*)", to_lf(content[start:end]))[:1]
        lines += [*to_lf(content[position:start]).split("\n"), " ".join([*parts, *comment])]
        position = end
    lines += to_lf(content[position:]).split("\n")
    return "\n".join(filter(None, map(str.strip, lines))) + "\n"


def _spelled(entry: Entry) -> str:
    extras = f"[{','.join(entry.extras)}]" if entry.extras else ""
    if not entry.url:
        text = f"{entry.name}{extras}{entry.specifier}"
    elif entry.editable or not entry.name or "://" not in entry.url:
        text = f"{'--editable ' if entry.editable else ''}{entry.url}{extras}"
    else:
        text = f"{entry.name}{extras}@{entry.url}"
    if entry.marker:
        text += f"{' ' if entry.url else ''}; {Marker(entry.marker)}"
    return " \\\n    --hash=".join([text, *entry.hashes])
