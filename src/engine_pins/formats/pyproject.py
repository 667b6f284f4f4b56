"""The requirements that a pyproject.toml declares, each with its line, reason and key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from engine_pins.findings import Finding, InputError, bad_input
from engine_pins.formats.comments import Notes, read_notes
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.text import Text, decode, to_lf
from engine_pins.formats.toml import KeyLines, KeyPath, load_toml

Section = Literal["dependencies", "extra", "group", "override", "constraint"]


@dataclass(frozen=True, slots=True)
class Declared:
    """One requirement, and where in the file it is declared."""

    entry: Entry
    text: str
    """The string as written."""
    key: KeyPath
    """Down to its index in the array."""
    section: Section
    name: str = ""
    """Of the extra or the group, normalised."""


@dataclass(frozen=True)
class Pyproject:
    """A parsed pyproject.toml."""

    path: Path
    document: Mapping[str, Any]
    declared: tuple[Declared, ...]

    @property
    def name(self) -> str:
        return normalise(str(self.table("project").get("name", "")))

    def table(self, *key: str) -> Mapping[str, Any]:
        """Empty where it is absent."""
        return table_at(self.document, *key)

    def entries(self, section: Section, name: str | None = None) -> tuple[Entry, ...]:
        """Of one extra or group, or without a name of all."""
        return tuple(
            item.entry
            for item in self.declared
            if item.section == section and name in (None, item.name)
        )

    def included_groups(self, group: str) -> list[str]:
        """The group, and those that it includes, however deep."""
        groups = [normalise(group)]
        for name in groups:
            groups += sorted(self.groups_named_by(name).difference(groups))
        return groups

    def groups_named_by(self, group: str) -> set[str]:
        """Those of its own `include-group` items."""
        lists = {normalise(key): items for key, items in self.table("dependency-groups").items()}
        named = (item.get("include-group") for item in lists.get(group, ()) if _is_table(item))
        return {normalise(str(other)) for other in named if other}


def table_at(document: Mapping[str, Any], *key: str) -> Mapping[str, Any]:
    table: Any = document
    for part in key:
        table = table.get(part) if _is_table(table) else None
    return table if _is_table(table) else {}


def parse_pyproject(data: bytes, path: Path) -> Pyproject:
    """Raises one InputError for all the requirements that can't be read."""
    text = decode(data, path)
    document = load_toml(text, path)
    keys, lines = KeyLines(text), to_lf(text.content).split("\n")
    declared: list[Declared] = []
    problems: list[Finding] = []
    for key, section, name in _arrays(document):
        items = table_at(document, *key[:-1]).get(key[-1], [])
        if not isinstance(items, list) or not all(isinstance(item, str | dict) for item in items):
            message = f"`{'.'.join(key)}` must be a list of requirements"
            problems.append(bad_input(path, keys.line(key), message))
            continue
        for index, item in enumerate(items):
            if isinstance(item, dict):
                continue
            line = keys.line((*key, index))
            notes = _notes(line, lines, keys.comments)._asdict()
            try:
                entry = parse_entry(item, path, line)._replace(**notes)
                declared.append(Declared(entry, item, (*key, index), section, name))
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(*problems)
    return Pyproject(path, document, tuple(declared))


def with_strings(text: Text, strings: Mapping[KeyPath, str | None]) -> bytes:
    """The file with other strings at these keys, or without them. Its layout and quotes stay."""
    import tomlkit

    document = tomlkit.parse(text.content)
    # Backwards, so that a removal shifts no index that is still to come.
    for key in sorted(strings, reverse=True):
        holder, string = _holder(document, key), strings[key]
        if string is None:
            del holder[key[-1]]
            continue
        is_there = isinstance(key[-1], int) or key[-1] in holder
        was_literal = is_there and holder[key[-1]].as_string().startswith("'")
        holder[key[-1]] = tomlkit.string(string, literal=was_literal and "'" not in string)
    return _dumped(document, text)


def with_constraints(text: Text, lines: Sequence[tuple[str, str]]) -> bytes:
    """The file with more `[tool.uv]` constraints, each on a line of its own with its comment."""
    import tomlkit

    document = tomlkit.parse(text.content)
    key = ("tool", "uv", "constraint-dependencies")
    listed = _holder(document, key).setdefault(key[-1], tomlkit.array())
    for requirement, comment in lines:
        listed.add_line(requirement, comment=" ".join(comment.split()))
    listed.multiline(True)
    return _dumped(document, text)


def _holder(document: Any, key: KeyPath) -> Any:
    for part in key[:-1]:
        document = document.setdefault(part, {})
    return document


def _dumped(document: Any, text: Text) -> bytes:
    content: str = document.as_string()
    is_crlf = text.newline == "\r\n" and not re.search(r"(?<!\r)\n", text.content)
    return text.encode(to_lf(content).replace("\n", "\r\n") if is_crlf else content)


def _is_table(value: object) -> bool:
    return isinstance(value, dict)


def _arrays(document: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Section, str]]:
    yield ("project", "dependencies"), "dependencies", ""
    for extra in table_at(document, "project", "optional-dependencies"):
        yield ("project", "optional-dependencies", extra), "extra", normalise(extra)
    for group in table_at(document, "dependency-groups"):
        yield ("dependency-groups", group), "group", normalise(group)
    yield ("tool", "uv", "dev-dependencies"), "group", "dev"
    yield ("tool", "uv", "override-dependencies"), "override", ""
    yield ("tool", "uv", "constraint-dependencies"), "constraint", ""


def _notes(line: int, lines: Sequence[str], comments: Mapping[int, str]) -> Notes:
    first = line
    while first - 1 in comments and lines[first - 2].lstrip().startswith("#"):
        first -= 1
    above = [comments[number] for number in range(first, line)]
    # An entry that is commented out is no reason for the next one.
    prose = [text for text in above if not re.match(r"""\s*(["']).*\1,?\s*(?:#|$)""", text)]
    return read_notes(prose, comments.get(line), at_top=False)
