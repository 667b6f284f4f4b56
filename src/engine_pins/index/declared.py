"""The indexes that flags, variables, configuration files and requirements files declare."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.entry import Option
from engine_pins.index.urls import as_url
from engine_pins.index.uv_config import TYPE_NAMES, Section
from engine_pins.index.uv_names import variable_for
from engine_pins.index.view import PUBLIC_INDEX, Origin, PackageIndex, Role

# In uv's order of priority.
ROLES: dict[str, Role] = {
    "default-index": "default",
    "index": "extra",
    "extra-index-url": "extra",
    "index-url": "default",
    "find-links": "find-links",
}
_KEY_TYPES: dict[str, type] = {
    "name": str,
    "ignore-error-codes": list,
    "exclude-newer-package": dict,
}


def from_words(
    setting: str, words: Iterable[str], base: Path, origin: Origin
) -> list[PackageIndex]:
    """The values of one flag or variable: a URL, a folder, or `NAME=URL`."""
    indexes = []
    for word in filter(None, map(str.strip, words)):
        named = re.fullmatch(r"([\w.-]+)=(.+)", word)
        table, location = ({"name": named[1]}, named[2]) if named else ({}, word)
        indexes.append(
            PackageIndex(as_url(location, base), ROLES[setting], origin, table, location)
        )
    return indexes


def from_flag(setting: str, command: CompileCommand, base: Path, path: Path) -> list[PackageIndex]:
    words = command.values(f"--{setting}")
    if ROLES[setting] == "default":
        words = words[-1:]
    return from_words(setting, words, base, Origin(path, committed=True))


def from_variable(setting: str, environ: Mapping[str, str], base: Path) -> list[PackageIndex]:
    variable = variable_for(setting)
    value = environ.get(variable, "")
    words = {"default": [value], "extra": value.split(), "find-links": value.split(",")}
    return from_words(setting, words[ROLES[setting]], base, Origin(variable))


def from_sections(sections: Sequence[Section]) -> Iterator[PackageIndex]:
    """uv merges its files key by key, so any `index` comes before any `extra-index-url`."""
    for section in sections:
        yield from from_tables(section, "index")
    for setting, kind in (("extra-index-url", list), ("index-url", str), ("find-links", list)):
        for section in sections:
            value = section.get(setting, kind) or []
            words = [value] if isinstance(value, str) else map(str, value)
            origin = Origin(section.path, section.is_projects)
            yield from from_words(setting, words, section.path.parent, origin)


def from_tables(section: Section, key: str) -> Iterator[PackageIndex]:
    for table in section.get(key, list) or ():
        if not (isinstance(table, dict) and isinstance(table.get("url"), str) and table["url"]):
            raise section.error(key, f"each `{key}` needs a `url`")
        for name, kind in _KEY_TYPES.items():
            if not isinstance(table.get(name, kind()), kind):
                raise section.error(key, f"an index's `{name}` must be {TYPE_NAMES[kind]}")
        url = as_url(table["url"], section.path.parent)
        origin = Origin(section.path, section.is_projects)
        rest = {name: value for name, value in table.items() if name != "url"}
        yield PackageIndex(url, _role(table), origin, rest, table["url"])


def from_lines(options: Iterable[Option], base: Path) -> Iterator[PackageIndex]:
    """The index lines of requirements files. `base` is where the tool runs."""
    for option in options:
        setting, location = option.name.removeprefix("--"), option.value
        if setting not in ROLES or not location:
            continue
        # pip and uv look for a folder beside the file first.
        is_beside = "://" not in location and (option.path.parent / location).exists()
        url = as_url(location, option.path.parent if is_beside else base)
        origin = Origin(option.path, committed=True)
        yield PackageIndex(url, ROLES[setting], origin, written=option.written)


def in_order(declared: Sequence[PackageIndex]) -> tuple[PackageIndex, ...]:
    """As a view lists them. The first default index wins, and so does the first of a name."""
    by_role: dict[Role, dict[str, PackageIndex]] = {
        role: {} for role in ("find-links", "extra", "default", "explicit")
    }
    names = set()
    has_default = False
    committed = {index.address: index.origin for index in declared if index.is_committed}
    for index in declared:
        # A shell that repeats the repository's index changes nothing.
        index = replace(index, origin=committed.get(index.address, index.origin))
        is_default = is_a_default(index)
        is_hidden = index.name is not None and index.name in names
        names.add(index.name)
        if not is_hidden and not (is_default and has_default):
            by_role[index.role].setdefault(index.address, index)
            has_default = has_default or is_default
    if not has_default:
        by_role["default"][""] = PUBLIC_INDEX
    return tuple(index for indexes in by_role.values() for index in indexes.values())


def is_a_default(index: PackageIndex) -> bool:
    """An explicit index can take the public one's place too, which leaves no default."""
    return index.role == "default" or bool(index.table.get("default"))


def _role(table: Mapping[str, Any]) -> Role:
    if table.get("explicit"):
        return "explicit"
    return "default" if table.get("default") else "extra"
