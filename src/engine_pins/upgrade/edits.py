"""Edits to entries of input files, gathered so that each file is changed once."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.specifiers import move_specifier
from engine_pins.formats.strip import with_lines_added
from engine_pins.formats.text import Edit, Text, decode, splice
from engine_pins.workspace.files import Files

_CLAUSE = r"[<>=!~]=?=?[ \t]*v?\d[\w.*+!]*"
_SPECIFIER = rf"{_CLAUSE}(?:[\s\\]*,[\s\\]*{_CLAUSE})*"


class Edits:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._edits: dict[Path, list[Edit]] = {}
        self._added: dict[Path, list[str]] = {}

    def move(
        self, entry: Entry, old: str | None, new: Sequence[str], hashes: Sequence[str] = ()
    ) -> str | None:
        """Change the version's characters alone. Gives the new specifier, or None if it can't."""
        content = self._text(entry.path).content
        start, end = self._span(entry)
        name = "[-_.]+".join(map(re.escape, entry.name.split("-")))
        pattern = rf"(?i)(?<![\w.-]){name}\s*(?:\[[^\]]*\])?[\s\\(]*({_SPECIFIER})"
        written = re.compile(pattern).search(content, start, end)
        if written is None or content[written.end() : written.end() + 1] == "$":
            return None
        specifier = re.sub(r"\\\s*\n\s*", "", written[1])
        for version in new:
            specifier = move_specifier(specifier, old, version)
        edits = self._edits.setdefault(entry.path, [])
        edits.append(Edit(*written.span(1), specifier))
        listed = re.compile(r"([\s\\]+)--hash[= ]\S+(?:[\s\\]+--hash[= ]\S+)*").search(
            content, start, end
        )
        if listed and specifier != written[1]:
            edits.append(
                Edit(*listed.span(), "".join(f"{listed[1]}--hash={item}" for item in hashes))
            )
        return "".join(specifier.split())

    def replace(self, entry: Entry, lines: Sequence[str]) -> None:
        """Put these lines, or none, in the place of an entry of a requirements file."""
        newline = self._text(entry.path).newline
        text = "".join(line + newline for line in lines)
        self._edits.setdefault(entry.path, []).append(Edit(entry.start, entry.block_end, text))

    def add(self, path: Path, lines: Sequence[str]) -> None:
        self._added.setdefault(path, []).extend(lines)

    def stage(self) -> None:
        for path in {*self._edits, *self._added}:
            text = self._text(path)
            content = splice(text.content, self._edits.get(path, ()))
            if lines := self._added.get(path):
                # A comment directly above an entry would become its reason.
                gap = [""] if re.search(r"(?m)^#.*\r?\n?\Z", content) else []
                content = with_lines_added(content, [*gap, *dict.fromkeys(lines)], text.newline)
            self._files.stage(path, text.encode(content))

    def _text(self, path: Path) -> Text:
        return decode(self._files.read(path), path)

    def _span(self, entry: Entry) -> tuple[int, int]:
        """An entry inside TOML or YAML has no span, so take its line."""
        if entry.end:
            return entry.start, entry.end
        lines = self._text(entry.path).content.splitlines(keepends=True)
        start = sum(map(len, lines[: entry.line - 1]))
        return start, start + len("".join(lines[entry.line - 1 : entry.line]))
