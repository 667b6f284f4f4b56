"""Removing overridden and repinned packages from a constraints file."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import redact
from engine_pins.formats.entry import INCLUDE_OPTIONS, INDEX_OPTIONS, Entry, Option
from engine_pins.formats.includes import Read, flatten, read_included
from engine_pins.formats.requirements import RequirementsFile
from engine_pins.formats.text import Edit, splice, to_lf

_EXTRAS = r"\[[\w\s,.\\${}-]*\]"


class Stripped(NamedTuple):
    """A constraints file after stripping, and the entries that went."""

    data: bytes
    """In the encoding and newlines of the constraints file."""
    removed: tuple[Entry, ...]


def read_winners(
    overrides: Iterable[Path], repins: Iterable[Path], read: Read
) -> tuple[list[Entry], list[Entry]]:
    """The entries of these files. A `-c` line in an overrides file overrides nothing, as in uv."""
    return (
        [entry for path in overrides for entry in flatten(path, read).entries],
        [entry for path in repins for entry in flatten(path, read).everything],
    )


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
    stripper = _Stripper(read, [*overrides, *repins], keep_index_options)
    content = stripper.strip(file, (path,), moves=moves)
    # An override wins over a repin too: uv would apply the repin on top of it.
    kept = [repin for repin in repins if repin.name and not _is_replaced(repin, overrides)]
    lines = list(dict.fromkeys(map(_constraint, kept)))
    if lines:
        content = with_lines_added(content, lines, file.text.newline)
    return Stripped(file.text.encode(content), tuple(stripper.removed))


def with_lines_added(content: str, lines: Sequence[str], newline: str) -> str:
    if content and not content.endswith(("\n", "\r")):
        content += newline
    # A dangling backslash would swallow the first new line.
    if to_lf(content).removesuffix("\n").rstrip(" \t").endswith("\\"):
        content += newline
    return content + "".join(line + newline for line in lines)


class _Stripper:
    """Strips one file. An included file that has to change is written out in place of its line."""

    def __init__(self, read: Read, winners: list[Entry], keep_indexes: bool) -> None:
        self.read, self.keep_indexes = read, keep_indexes
        self.winners: dict[str, list[Entry]] = {}
        for winner in winners:
            self.winners.setdefault(winner.name, []).append(winner)
        self.removed: list[Entry] = []
        self.inlined: set[Path] = set()
        self.untouched: set[Path] = set()

    def strip(self, file: RequirementsFile, trail: tuple[Path, ...], *, moves: bool) -> str:
        """`moves` says that the text is bound for another folder, where includes would break."""
        content = file.text.content
        edits = []
        for entry in file.entries:
            if self._removes(entry):
                self.removed.append(entry)
                edits.append(Edit(entry.start, entry.block_end, ""))
            elif entry.extras:
                bare = re.sub(_EXTRAS, "", content[entry.start : entry.end], count=1)
                edits.append(Edit(entry.start, entry.end, bare))
        lines: dict[tuple[int, int], list[Option]] = {}
        for option in file.options:
            lines.setdefault((option.start, option.end), []).append(option)
        for (start, end), options in lines.items():
            texts, is_changed = [], False
            for option in options:
                replacement = self._option(option, file, trail, moves)
                is_changed |= replacement is not None
                as_it_is = _written(option) + file.text.newline
                texts.append(as_it_is if replacement is None else replacement)
            if is_changed:
                edits.append(Edit(start, end, "".join(texts)))
        return splice(content, edits)

    def _option(
        self, option: Option, file: RequirementsFile, trail: tuple[Path, ...], moves: bool
    ) -> str | None:
        """What stands in the option's place, or None where it stays."""
        if option.name in INDEX_OPTIONS:
            return None if self.keep_indexes else ""
        if option.name not in INCLUDE_OPTIONS:
            return None
        included = read_included(option, self.read, trail)
        deeper = (*trail, included.path)
        if included.path in self.inlined:
            return ""
        if self._leaves_alone(included, deeper) and not moves:
            return None
        self.inlined.add(included.path)
        moves = moves or included.path.parent != file.path.parent
        content = to_lf(self.strip(included, deeper, moves=moves))
        return with_lines_added(content, [], "\n").replace("\n", file.text.newline)

    def _removes(self, entry: Entry) -> bool:
        winners = self.winners.get(entry.name)
        return bool(entry.name and winners and _is_replaced(entry, winners))

    def _leaves_alone(self, file: RequirementsFile, trail: tuple[Path, ...]) -> bool:
        """Whether nothing goes from this file or from any that it includes."""
        if file.path in self.untouched:
            return True
        if any(entry.extras or self._removes(entry) for entry in file.entries):
            return False
        for option in file.options:
            if option.name in INDEX_OPTIONS and not self.keep_indexes:
                return False
            if option.name in INCLUDE_OPTIONS:
                included = read_included(option, self.read, trail)
                if not self._leaves_alone(included, (*trail, included.path)):
                    return False
        self.untouched.add(file.path)
        return True


def _is_replaced(entry: Entry, winners: Sequence[Entry]) -> bool:
    markers = [winner.marker for winner in winners if winner.name == entry.name]
    if not markers or not entry.marker or None in markers:
        return bool(markers)
    from engine_pins.formats.markers import overlap

    return any(overlap(entry.marker, marker) for marker in markers)


def _written(option: Option) -> str:
    return f'{option.name} "{option.written}"' if " " in (option.written or "") else str(option)


def _constraint(repin: Entry) -> str:
    line = redact(repin._replace(extras=()).requirement())
    return f"{line} {' '.join(repin.options.split())}".rstrip()
