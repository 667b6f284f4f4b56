"""The entries of the two TOML lock formats: PEP 751's pylock and uv.lock."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.markers import never_applies
from engine_pins.formats.text import Text, to_lf
from engine_pins.formats.toml import load_toml

_Table = dict[str, Any]
_UV_WHEEL = (
    r'\n    \{ url = "[^"\n]*", hash = "([\w:]+)"'
    r'(?:, size = \d+)?(?:, upload.time = "[^"\n]*")? \},'
)


def pylock_entries(text: Text, path: Path) -> tuple[Entry, ...]:
    document = load_toml(text, path)
    if not str(document.get("lock-version")).startswith("1."):
        raise InputError.at(path, 1, "this is not a pylock file with `lock-version` 1")
    return _entries(text, path, "packages", document, _pylock_entry)


def uv_lock_entries(text: Text, path: Path) -> tuple[Entry, ...]:
    # Most of a uv.lock is the URLs of wheels, over which tomllib is slow. Only hashes are kept.
    text = Text(re.sub(_UV_WHEEL, r"\n{hash='\1'},", text.content))
    document = load_toml(text, path)
    if document.get("version") != 1:
        raise InputError.at(path, 1, "this is not a uv.lock with `version = 1`")
    entries = _entries(text, path, "package", document, _uv_entry)
    dropped = _dropped(entries, _overridden_to_never(document))
    return tuple(it._replace(is_dropped=True) if it.name in dropped else it for it in entries)


def _overridden_to_never(document: _Table) -> set[str]:
    markers: dict[str, list[str | None]] = {}
    try:
        for override in document.get("manifest", {}).get("overrides", ()):
            markers.setdefault(normalise(override["name"]), []).append(override.get("marker"))
        return {name for name, group in markers.items() if all(map(never_applies, group))}
    except (AttributeError, KeyError, TypeError, ValueError):
        return set()  # The check of the manifest says what is wrong with it.


def _dropped(entries: Sequence[Entry], overridden: set[str]) -> set[str]:
    """Those packages, and the ones that only they need."""
    dropped = set(overridden)
    while dropped:
        orphans = {it.name for it in entries if it.via and not it.url and set(it.via) <= dropped}
        if orphans <= dropped:
            break
        dropped |= orphans
    return dropped


def _entries(
    text: Text,
    path: Path,
    table: str,
    document: _Table,
    read: Callable[[_Table, Entry], tuple[Entry, Iterable[_Table]]],
) -> tuple[Entry, ...]:
    lines = _name_lines(to_lf(text.content), table)
    entries: list[Entry] = []
    dependents: dict[str, set[str]] = {}
    line = 1
    try:
        for package in document.get(table, ()):
            line = next(lines, line)
            version = "==" + package["version"].strip() if "version" in package else ""
            entry, needs = read(package, Entry(path, line, normalise(package["name"]), (), version))
            _validate(entry)
            entries.append(entry)
            for dependency in needs:
                dependents.setdefault(normalise(dependency["name"]), set()).add(entry.name)
    except (AttributeError, KeyError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise InputError.at(path, line, f"can't read this package: {_why(error)}") from error
    return tuple(
        entry._replace(via=tuple(sorted(dependents.get(entry.name, ())))) for entry in entries
    )


def _name_lines(content: str, table: str) -> Iterator[int]:
    """For each package, the line that names it, or else the line of its table's header."""
    header = rf"(?m)^[ \t]*\[\[[ \t]*{table}[ \t]*\]\]"
    down_to_name = r"(?:.*\n(?:(?![ \t]*\[).*\n)*?[ \t]*name[ \t]*=)?"
    line, position = 1, 0
    for match in re.finditer(header + down_to_name, content):
        line, position = line + content.count("\n", position, match.end()), match.end()
        yield line


def _why(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    if isinstance(error, ValueError):
        return str(error).partition("\n")[0]
    return "one of its values has the wrong type"


def _validate(entry: Entry) -> None:
    from packaging.utils import canonicalize_name
    from packaging.version import Version

    canonicalize_name(entry.name, validate=True)
    if entry.specifier:
        Version(entry.specifier[2:])
    if entry.marker is not None:
        _validate_marker(entry.marker)
    if not isinstance(entry.url, str | None) or not isinstance(entry.registry, str | None):
        raise TypeError


@cache
def _validate_marker(marker: str) -> None:
    from packaging.markers import Marker

    Marker(marker)


def _pylock_entry(package: _Table, entry: Entry) -> tuple[Entry, Iterable[_Table]]:
    files = [*package.get("wheels", ()), *filter(None, map(package.get, ("sdist", "archive")))]
    hashes = [f"{kind}:{value}" for file in files for kind, value in file.get("hashes", {}).items()]
    direct = package.get("vcs") or package.get("directory") or package.get("archive") or {}
    url = direct.get("url") or direct.get("path")
    if "vcs" in package:
        url = f"{direct['type']}+{url}@{direct['commit-id']}"
    entry = entry._replace(
        marker=package.get("marker"),
        url=url,
        editable=bool(direct.get("editable")),
        registry=package.get("index"),
        options=_hash_options(hashes),
    )
    return entry, package.get("dependencies", ())


def _uv_entry(package: _Table, entry: Entry) -> tuple[Entry, Iterable[_Table]]:
    files = [*package.get("wheels", ()), package.get("sdist", {})]
    source = package.get("source", {})
    forks = package.get("resolution-markers", ())
    entry = entry._replace(
        marker=" or ".join(f"({marker})" for marker in forks) or None,
        url=None if "registry" in source else next(iter(source.values()), None),
        editable="editable" in source,
        registry=source.get("registry"),
        options=_hash_options(file["hash"] for file in files if "hash" in file),
    )
    groups = [package.get(key, {}) for key in ("optional-dependencies", "dev-dependencies")]
    optional = [item for group in groups for items in group.values() for item in items]
    return entry, [*package.get("dependencies", ()), *optional]


def _hash_options(hashes: Iterable[str]) -> str:
    return " ".join(f"--hash={value}" for value in sorted(hashes))
