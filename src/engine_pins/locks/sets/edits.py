"""Edits to the lines of a lock's inputs, gathered so that each file is changed once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.pasted import with_plain_spaces
from engine_pins.formats.pyproject import Declared, parse_pyproject, with_constraints, with_strings
from engine_pins.formats.strip import with_lines_added
from engine_pins.formats.text import Edit, splice
from engine_pins.formats.toml import KeyPath
from engine_pins.workspace.files import Files

_CLAUSE = r"[<>=!~]=?=?[ \t]*v?\d[\w.*+!]*"
_SPECIFIER = rf"{_CLAUSE}(?:[\s\\]*,[\s\\]*{_CLAUSE})*"
_HASHES = re.compile(r"([\s\\]+)--hash[= ]\S+(?:[\s\\]+--hash[= ]\S+)*")


class Edits:
    """In a pyproject.toml, an entry is a string of an array. Elsewhere it is a span of text."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._spans: dict[Path, list[Edit]] = defaultdict(list)
        self._strings: dict[Path, dict[KeyPath, str | None]] = defaultdict(dict)
        self._added: dict[Path, list[tuple[str, str]]] = defaultdict(list)

    def written_specifier(self, entry: Entry) -> str | None:
        """With its spaces. None where the file doesn't spell it out, as with a variable."""
        declared = self._declared(entry)
        found = _find_specifier(entry, declared[0].text) if declared else self._find_in_file(entry)
        return re.sub(r"\\\s*\n\s*", "", found[1]) if found else None

    def set_specifier(self, entry: Entry, specifier: str, hashes: Sequence[str] = ()) -> None:
        """Change the specifier's characters alone, and the hashes if the line has any."""
        if declared := self._declared(entry):
            for item in declared:
                if found := _find_specifier(entry, item.text):
                    new = splice(item.text, [Edit(*found.span(1), specifier)])
                    self._strings[entry.path][item.key] = new
        elif found := self._find_in_file(entry):
            self._spans[entry.path].append(Edit(*found.span(1), specifier))
            if listed := _HASHES.search(found.string, found.pos, found.endpos):
                options = "".join(f"{listed[1]}--hash={item}" for item in hashes)
                self._spans[entry.path].append(Edit(*listed.span(), options))

    def replace(self, entry: Entry, requirements: Sequence[str], comment: str) -> None:
        """Put these lines in the place of an entry of a requirements file."""
        newline = self._files.text(entry.path).newline
        text = "".join(f"{line}  # {comment}{newline}" for line in requirements)
        self._spans[entry.path].append(Edit(entry.start, entry.block_end, text))

    def remove(self, entry: Entry) -> None:
        for item in self._declared(entry):
            self._strings[entry.path][item.key] = None
        if entry.end:
            self.replace(entry, (), "")

    def add(self, path: Path, requirement: str, comment: str) -> None:
        """At the end of a requirements file, or of a pyproject.toml's constraints."""
        if (requirement, comment) not in self._added[path]:
            self._added[path].append((requirement, comment))

    def stage(self) -> None:
        files = self._files
        for path, edits in self._spans.items():
            files.stage(path, files.text(path).edited(edits))
        for path, strings in self._strings.items():
            files.stage(path, with_strings(files.text(path), strings))
        for path, added in self._added.items():
            text = files.text(path)
            if _is_pyproject(path):
                files.stage(path, with_constraints(text, added))
                continue
            lines = [f"{requirement}  # {comment}" for requirement, comment in added]
            # A comment directly above an entry would become its reason.
            if re.search(r"(?m)^#.*\r?\n?\Z", text.content):
                lines.insert(0, "")
            files.stage(path, text.encode(with_lines_added(text.content, lines, text.newline)))

    def _declared(self, entry: Entry) -> list[Declared]:
        """A loader may have changed the entry's marker, so the marker only breaks a tie."""
        if not _is_pyproject(entry.path):
            return []
        declared = self._files.parsed(entry.path, parse_pyproject).declared
        key = entry.line, entry.name, entry.specifier
        alike = [i for i in declared if (i.entry.line, i.entry.name, i.entry.specifier) == key]
        return [item for item in alike if item.entry.marker == entry.marker] or alike

    def _find_in_file(self, entry: Entry) -> re.Match[str] | None:
        content = self._files.text(entry.path).content
        if entry.end:
            return _find_specifier(entry, content, entry.start, entry.end)
        # An entry inside YAML or Python has no span, so take its line.
        lines = content.splitlines(keepends=True)
        start = sum(map(len, lines[: entry.line - 1]))
        return _find_specifier(entry, content, start, sum(map(len, lines[: entry.line])))


def _is_pyproject(path: Path) -> bool:
    return path.name == "pyproject.toml"


def _find_specifier(
    entry: Entry, text: str, start: int = 0, end: int | None = None
) -> re.Match[str] | None:
    name = "[-_.]+".join(map(re.escape, entry.name.split("-")))
    pattern = rf"(?i)(?<![\w.-]){name}\s*(?:\[[^\]]*\])?[\s\\(]*((?>{_SPECIFIER}))(?!\$)"
    plain = with_plain_spaces(text)
    return re.compile(pattern).search(plain, start, len(text) if end is None else end)
