"""The keys of the native configuration, and checking a document against them."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from engine_pins.findings import Finding, Location, bad_input, did_you_mean
from engine_pins.formats.entry import PACKAGE_NAME
from engine_pins.formats.target import Target
from engine_pins.formats.text import Text
from engine_pins.formats.toml import KeyLines, KeyPath
from engine_pins.workspace.codes import CODES

Table = dict[str, Any]
Rule = Callable[[Any], str | None]
"""Says what a value should have been, or nothing if it is right."""

# Arguments that would send uv's result elsewhere, or move pins behind the lock's back.
_RESERVED_UV_ARGUMENT = (
    r"-[ocUP].*|--(?:output-file|format|upgrade(?:-package)?|constraints?|overrides?"
    r"|python-version|python-platform|exclude-newer|directory|no-annotate)(?:=.*)?"
)


def utc_timestamp(value: object) -> str | None:
    """A cut-off as uv takes it. A bare date is 00:00 UTC, never local time."""
    try:
        moment = datetime.fromisoformat(
            value.isoformat() if isinstance(value, date) else str(value)
        )
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None, microsecond=0).isoformat() + "Z"


def _text(pattern: str, expected: str) -> Rule:
    return lambda value: (
        None if isinstance(value, str) and re.fullmatch(pattern, value) else expected
    )


def _list_of(rule: Rule, expected: str) -> Rule:
    return lambda value: None if isinstance(value, list) and not any(map(rule, value)) else expected


def _platform(value: Any) -> str | None:
    if (
        isinstance(value, str)
        and re.fullmatch(r"[a-z][a-z0-9_-]*", value)
        and Target(None, value).system
    ):
        return None
    return 'a platform as uv names it, such as "x86_64-manylinux_2_28"'


def _uv_arguments(value: Any) -> str | None:
    if expected := _list_of(_text(r"[^\0]*", "text"), "a list of strings")(value):
        return expected
    reserved = [word for word in value if re.fullmatch(_RESERVED_UV_ARGUMENT, word)]
    return f"without `{reserved[0]}`, which pins sets itself" if reserved else None


def _code(value: Any) -> str | None:
    if value in CODES:
        return None
    return "; ".join(filter(None, ["a finding code", did_you_mean(str(value), CODES)]))


def _tables(value: Any) -> str | None:
    is_tables = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return None if is_tables else "a list of tables"


def _table(value: Any) -> str | None:
    return None if isinstance(value, dict) else "a table"


def _backend_names(value: Any) -> str | None:
    return _NAMES(value) if value else "a list of one or more names"


def _output(value: Any) -> str | None:
    is_uv_lock = isinstance(value, str) and Path(value).name == "uv.lock"
    return "another name than uv.lock, which `uv lock` writes" if is_uv_lock else _PATH(value)


_PATH = _text(r"[^\0]+", "a path")
_PATHS = _list_of(_PATH, 'a list of paths, such as ["a.txt"]')
_NAME = _text(r"\w[\w.+-]*", "a name")
_NAMES = _list_of(_NAME, "a list of names")
_PACKAGE = _text(PACKAGE_NAME, "a package name")
_PACKAGES = _list_of(_PACKAGE, "a list of package names")

SETTINGS: dict[str, Rule] = {
    "python": _text(r"(?a)3\.\d{1,2}(\.\d{1,3})?", 'a version in quotes, such as "3.12"'),
    "platform": _platform,
    "accelerator": _text(
        r"[a-z][a-z0-9_]*(\.[0-9]+)*", 'a lower-case name such as "cpu" or "cu130"'
    ),
    "indexes": _tables,
    "constraints": _PATHS,
    "repins": _PATHS,
    "bounds": _PATHS,
    "overrides": _PATHS,
    "omit": _PACKAGES,
    "exclude-newer": lambda value: None if utc_timestamp(value) else "a date such as 2026-09-15",
    "hashes": lambda value: None if isinstance(value, bool) else "true or false",
    "uv-args": _uv_arguments,
}
_DEPSET = {
    **SETTINGS,
    "requirements": _PATHS,
    "output": _output,
    "backends": _backend_names,
    "extends": _NAMES,
    "subset-of": _NAME,
}
_TOP = {
    "defaults": _table,
    "backends": _table,
    "depsets": _table,
    "ignore": _tables,
    "engines": _PACKAGES,
    "include": _PATHS,
}
_INDEX = {"url": _text(r"(?:(?:https?|file)://|\$\{)\S+", "a URL"), "packages": _PACKAGES}
_IGNORE = {
    "code": _code,
    "package": _PACKAGE,
    "path": _PATH,
    "reason": _text(r"(?s)\s*\S.*", "a sentence that says why this is fine"),
}


def _required(group: str, table: Table) -> tuple[str, ...]:
    if group != "depsets":
        return ()
    return ("output",) if "extends" in table else ("output", "requirements")


class Document:
    """One configuration file. `tables` keeps what is valid, and `problems` lists the rest."""

    def __init__(self, path: Path, text: Text, content: Table, prefix: KeyPath = ()) -> None:
        self.path, self.prefix = path, prefix
        self.problems: list[Finding] = []
        self.spoilt: set[KeyPath] = set()
        """Keys that were misspelt or had a bad value. What follows from their lack is no news."""
        self._lines = KeyLines(text)
        self.tables = tables = self._checked((), content, _TOP)
        tables["defaults"] = self._settings(("defaults",), tables.get("defaults", {}), SETTINGS)
        for group, rules in (("backends", SETTINGS), ("depsets", _DEPSET)):
            named = tables.get(group, {})
            for name in filter(_NAME, named):
                self.complain((group, name), f"`{name}` can't be a name: use letters, digits and -")
            named = self._checked((group,), named, dict.fromkeys(named, _table))
            tables[group] = {
                name: self._settings((group, name), table, rules, _required(group, table))
                for name, table in named.items()
            }
        tables["ignore"] = [
            self._checked(("ignore", number), table, _IGNORE, ("code", "reason"))
            for number, table in enumerate(tables.get("ignore", ()))
        ]

    def place(self, key: KeyPath, containing: str | None = None) -> Location:
        return Location(self.path, self._lines.line((*self.prefix, *key), containing))

    def complain(
        self, key: KeyPath, message: str, hint: str | None = None, containing: str | None = None
    ) -> None:
        self.problems.append(bad_input(self.path, self.place(key, containing).line, message, hint))

    def _settings(
        self, key: KeyPath, table: Table, rules: Mapping[str, Rule], required: tuple[str, ...] = ()
    ) -> Table:
        valid = self._checked(key, table, rules, required)
        indexes = [
            self._checked((*key, "indexes", number), index, _INDEX, ("url",))
            for number, index in enumerate(valid.get("indexes", ()))
        ]
        return {**valid, "indexes": [index for index in indexes if "url" in index]}

    def _checked(
        self, key: KeyPath, table: Table, rules: Mapping[str, Rule], required: tuple[str, ...] = ()
    ) -> Table:
        title = ".".join(str(part) for part in key if isinstance(part, str))
        valid, meant = {}, set(table)
        for name, value in table.items():
            if name not in rules:
                hint = did_you_mean(name, rules)
                meant.update(re.findall("`(.*)`", hint or ""))
                if name in SETTINGS and not key:
                    hint = "settings go in [defaults], a backend or a depset"
                where = f" in [{title}]" if title else ""
                hint = hint or f"the keys here are {', '.join(rules)}"
                self.complain((*key, name), f"unknown key `{name}`{where}", hint)
            elif expected := rules[name](value):
                self.complain((*key, name), f"`{name}` must be {expected}")
            else:
                valid[name] = value
        self.spoilt.update((*key, name) for name in meant - valid.keys())
        for name in required:
            if name not in meant:
                self.complain(key, f"[{title}] has no `{name}`")
        return valid
