"""Removing overridden and repinned packages from a constraints file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import redact
from engine_pins.formats.entry import INCLUDE_OPTIONS, INDEX_OPTIONS, Entry, Option
from engine_pins.formats.includes import Read, read_included
from engine_pins.formats.requirements import RequirementsFile
from engine_pins.formats.text import Edit, splice, to_lf


class Stripped(NamedTuple):
    data: bytes
    """In the encoding and newlines of the constraints file."""
    removed: tuple[Entry, ...]


def strip_constraints(
    path: Path,
    read: Read,
    overrides: Sequence[Entry] = (),
    repins: Sequence[Entry] = (),
    *,
    keep_index_options: bool = False,
    destination: Path | None = None,
) -> Stripped:
    """The file without the entries that these replace, and with the repins at its end."""
    file = read(path)
    moves = destination is not None and destination.parent != path.parent
    stripper = _Stripper(read, [*overrides, *repins], keep_index_options, moves)
    content = stripper.strip(file, (path,))
    # An override wins over a repin too: uv would apply the repin on top of it.
    lines = [_constraint(repin) for repin in repins if not _is_replaced(repin, overrides)]
    if lines:
        content = with_lines_added(content, list(dict.fromkeys(lines)), file.text.newline)
    return Stripped(file.text.encode(content), tuple(stripper.removed))


def with_lines_added(content: str, lines: Sequence[str], newline: str) -> str:
    if content and not content.endswith(("\n", "\r")):
        content += newline
    # A dangling backslash would swallow the first new line.
    if content.rstrip().endswith("\\") and not re.search(r"\\\s*\n\s*\n$", content):
        content += newline
    return content + "".join(line + newline for line in lines)


class _Stripper:
    def __init__(self, read: Read, winners: list[Entry], keep_indexes: bool, moves: bool) -> None:
        self.read, self.keep_indexes, self.moves = read, keep_indexes, moves
        self.winners: dict[str, list[Entry]] = {}
        for winner in winners:
            self.winners.setdefault(winner.name, []).append(winner)
        self.removed: list[Entry] = []
        self.inlined: dict[Path, bool] = {}

    def strip(self, file: RequirementsFile, trail: tuple[Path, ...]) -> str:
        content = file.text.content
        edits = []
        for entry in file.entries:
            if entry.name and _is_replaced(entry, self.winners.get(entry.name, ())):
                self.removed.append(entry)
                edits.append(Edit(entry.start, entry.block_end, ""))
            elif entry.extras:
                bare = re.sub(r"\[[^\]]*\]", "", content[entry.start : entry.end], count=1)
                edits.append(Edit(entry.start, entry.end, bare))
        lines: dict[tuple[int, int], list[Option]] = {}
        for option in file.options:
            lines.setdefault((option.start, option.end), []).append(option)
        for (start, end), options in lines.items():
            texts = [self._option(option, file, trail) for option in options]
            if any(text is not None for text in texts):
                kept = [
                    f"{option}{file.text.newline}" if text is None else text
                    for option, text in zip(options, texts, strict=True)
                ]
                edits.append(Edit(start, end, "".join(kept)))
        return splice(content, edits)

    def _option(
        self, option: Option, file: RequirementsFile, trail: tuple[Path, ...]
    ) -> str | None:
        """What stands in the option's place, or None where it stays."""
        if option.name in INDEX_OPTIONS:
            return None if self.keep_indexes else ""
        if option.name not in INCLUDE_OPTIONS:
            return None
        included = read_included(option, self.read, trail)
        if included.path in self.inlined:
            return "" if self.inlined[included.path] else None
        content = self.strip(included, (*trail, included.path))
        # A relative include would break in another folder, and would bring stripped pins back.
        elsewhere = self.moves or file.path.parent != trail[0].parent
        self.inlined[included.path] = elsewhere or content != included.text.content
        if not self.inlined[included.path]:
            return None
        return with_lines_added(to_lf(content), [], "\n").replace("\n", file.text.newline)


def _is_replaced(entry: Entry, winners: Sequence[Entry]) -> bool:
    markers = [winner.marker for winner in winners if winner.name == entry.name]
    if not markers or not entry.marker or None in markers:
        return bool(markers)
    from engine_pins.formats.markers import overlap

    return any(overlap(entry.marker, marker) for marker in markers)


def _constraint(repin: Entry) -> str:
    line = redact(repin._replace(extras=()).requirement())
    return f"{line} {' '.join(repin.options.split())}".rstrip()
