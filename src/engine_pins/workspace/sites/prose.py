"""Lines of any text, such as documentation and comments, that name a package at a version."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from engine_pins.findings import InputError, Location
from engine_pins.formats.text import decode, read_bytes, to_lf
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.file_kinds import HISTORY
from engine_pins.workspace.sites.names import is_other_product, name_pattern, words
from engine_pins.workspace.sites.variables import PLAIN_WORDS
from engine_pins.workspace.sites.versions import spells, whole
from engine_pins.workspace.walk import walk

_MAX_BYTES = 1024 * 1024
_MAX_LINE = 2000
_LINES_NEAR = 3
# What records the past, or is written by a tool.
_RECORD = (
    rf"(?i)(?:^|/)\.?(?:{HISTORY}|blogs?)\b|[.-]lock\b|\.(?:sum|log|patch|diff|svg|csv|jsonl)$"
)
_OWNER_OF_VERSION = r"([A-Za-z][\w.-]*)(?:\[[\w, -]*\])?(?: ?[=~<>!]=|@) ?v?$"
_OWNER_OF_VARIABLE = r"""([a-z][\w-]*?)(?:[-_]?version|[-_]ver)["']?(?: *[:?]?[=:]-?)? *["']?v?$"""
# In the name of a variable, these may stand for the package.
_ANY_OWNER = PLAIN_WORDS | {"app", "engine", "server", "backend", "llm", "current", "latest"}


def lines_naming(
    files: Files, package: str, versions: Collection[str], skip: Collection[Path]
) -> Iterator[Location]:
    """Each line that spells one of the versions, with the package's name on it or near it."""
    name = name_pattern(package)
    staged = files.changed
    for path in walk(files.root):
        shown = files.name(path)
        if path in skip or re.search(_RECORD, shown):
            continue
        is_named_by_path = _names_package(shown.lower(), name)
        content = _text_with(package, path, staged.get(path), is_named_by_path)
        if not any(spells(content, package, version) for version in versions):
            continue
        lines = content.split("\n")
        for index, line in enumerate(lines):
            nearby = "\n".join(lines[max(index - _LINES_NEAR, 0) : index + _LINES_NEAR + 1])
            is_about_package = is_named_by_path or _names_package(nearby, name)
            if is_about_package and any(_has_version(line, package, old) for old in versions):
                yield Location(path, index + 1)


def _text_with(package: str, path: Path, data: bytes | None, is_named_by_path: bool) -> str:
    """In lower case. Empty for what is not text, or is not about the package."""
    try:
        if data is None:
            data = read_bytes(path) if os.path.getsize(path) <= _MAX_BYTES else b""
        word = max(package.split("-"), key=len).encode()
        if is_named_by_path or word in data.replace(b"\0", b"").lower():
            return to_lf(decode(data, path).content).lower()
    except (InputError, OSError):
        pass
    return ""


def _names_package(text: str, name: str) -> bool:
    return any(not is_other_product(words(end)) for end in re.findall(rf"{name}([\w-]*)", text))


def _has_version(line: str, package: str, version: str) -> bool:
    """Not as another package's, as in `uvicorn==0.27.1` or `RAY_VERSION=0.27.1`."""
    if len(line) > _MAX_LINE or not spells(line, package, version):
        return False
    written_out = list(re.finditer(whole(version), line))
    for found in written_out:
        owner = _owner_of_version(line[max(found.start() - 100, 0) : found.start()])
        if not owner or _names_package(owner, name_pattern(package)):
            return True
    return not written_out


def _owner_of_version(text_before: str) -> str | None:
    variable = re.search(_OWNER_OF_VARIABLE, text_before)
    if variable:
        return None if _ANY_OWNER.issuperset(words(variable[1])) else variable[1]
    requirement = re.search(_OWNER_OF_VERSION, text_before)
    return requirement[1] if requirement else None
