"""The requirements in setup.cfg and setup.py, as far as reading them can tell."""

import ast
import configparser
import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.text import Text, printable, to_lf

_Value = TypeVar("_Value")


class Declarations(NamedTuple):
    """A field is None where only a build could tell."""

    name: str
    required: tuple[Entry, ...] | None
    extras: Mapping[str, tuple[Entry, ...]] | None


class _Computed(Exception):
    """A value that is not written out."""


def read_setup_cfg(
    text: Text, path: Path, read_file: Callable[[str], tuple[Entry, ...]]
) -> Declarations:
    content = printable(to_lf(text.content))
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(content)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise InputError.at(path, line, "this is not a valid setup.cfg") from error
    if not parser.has_section("options") and not parser.has_section("metadata"):
        return Declarations("", None, None)
    lines = content.split("\n")

    def line_of(pattern: str, start: int) -> int:
        numbered = enumerate(lines[start - 1 :], start)
        return next((number for number, line in numbered if re.match(pattern, line)), start)

    def entries(section: str, key: str) -> tuple[Entry, ...]:
        value = parser.get(section, key, fallback="")
        if value.strip().startswith("file:"):
            names = value.strip().removeprefix("file:").split(",")
            return tuple(entry for name in names for entry in read_file(name.strip()))
        line = line_of(rf"(?i)\s*{re.escape(key)}\s*[=:]", line_of(re.escape(f"[{section}]"), 1))
        found = []
        # On one line, setuptools takes a semicolon for a separator.
        for item in filter(str.strip, value.split("\n" if "\n" in value else ";")):
            line = line_of(rf"(?:[^#]*[=:;])?\s*{re.escape(item.strip())}", line)
            found.append(parse_entry(item.partition(" #")[0], path, line))
        return tuple(found)

    section = "options.extras_require"
    extras = parser.options(section) if parser.has_section(section) else []
    return Declarations(
        normalise(parser.get("metadata", "name", fallback="")),
        entries("options", "install_requires"),
        {normalise(extra): entries(section, extra) for extra in extras},
    )


def read_setup_py(text: Text, path: Path, below: Declarations) -> Declarations:
    """`below` holds what setup.cfg declares, which the call's own keywords replace."""
    unknown = Declarations(below.name, None, None)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(printable(text.content))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return unknown
    calls = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup"):
            calls.append(node)
    if len(calls) != 1 or any(item.arg is None for item in calls[0].keywords):
        return unknown
    given = {item.arg: item.value for item in calls[0].keywords}
    reader = _Literals(tree, path)

    def keyword(key: str, read: Callable[[ast.expr], _Value], default: _Value) -> _Value | None:
        try:
            return read(given[key]) if key in given else default
        except _Computed:
            return None

    return Declarations(
        normalise(keyword("name", reader.text, below.name) or ""),
        keyword("install_requires", reader.entries, below.required or ()),
        keyword("extras_require", reader.tables, dict(below.extras or {})),
    )


class _Literals:
    """Reads the values that a setup.py writes out. Any other raises _Computed."""

    def __init__(self, tree: ast.Module, path: Path) -> None:
        self._path = path
        uses = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._constants: dict[str, ast.expr] = {}
        for statement in tree.body:
            if isinstance(statement, ast.Assign):
                for target in statement.targets:
                    # A name that is used anywhere else may have been appended to.
                    if isinstance(target, ast.Name) and uses[target.id] == 2:
                        self._constants[target.id] = statement.value

    def entries(self, node: ast.expr) -> tuple[Entry, ...]:
        node = self._value(node)
        if not isinstance(node, ast.List | ast.Tuple):
            raise _Computed
        return tuple(parse_entry(self.text(item), self._path, item.lineno) for item in node.elts)

    def tables(self, node: ast.expr) -> dict[str, tuple[Entry, ...]]:
        node = self._value(node)
        if not isinstance(node, ast.Dict):
            raise _Computed
        if any(":" in self.text(key) for key in node.keys):
            raise _Computed  # setuptools moves the marker of `"name:marker"` to each requirement.
        pairs = zip(node.keys, node.values, strict=True)
        return {normalise(self.text(key)): self.entries(value) for key, value in pairs}

    def _value(self, node: ast.expr) -> ast.expr:
        return self._constants.get(node.id, node) if isinstance(node, ast.Name) else node

    def text(self, node: ast.expr | None) -> str:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        raise _Computed
