"""The settings that a repository gives uv, in uv.toml or under `[tool.uv]`."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from engine_pins.formats.compile_command import FILE_OPTIONS, Flag, takes_value
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import decode
from engine_pins.formats.toml import load_toml
from engine_pins.workspace.files import Files


def settings_file(folder: Path, files: Files) -> Path | None:
    """The nearest one upward, as uv looks for it, but no further than the workspace's root."""
    for parent in (folder, *(item for item in folder.parents if item.is_relative_to(files.root))):
        if files.exists(parent / "uv.toml"):
            return parent / "uv.toml"
        project = parent / "pyproject.toml"
        if files.exists(project) and read_settings(project, files):
            return project
    return None


def read_settings(path: Path, files: Files) -> Mapping[str, Any]:
    document = files.parsed(path, _document)
    return table_at(document, "tool", "uv") if path.name == "pyproject.toml" else document


def setting_flags(settings: Mapping[str, Any]) -> Iterator[Flag]:
    """The plain settings, as the flags that they stand for."""
    for key, value in settings.items():
        name = f"--{key}"
        has_value = None if name in FILE_OPTIONS else takes_value(name)
        if has_value is False and value is True:
            yield name, None
        elif has_value:
            values = value if isinstance(value, list) else [value]
            yield from ((name, str(item)) for item in values if isinstance(item, str | date))


def uv_cutoff(written: str) -> str | None:
    """As a UTC timestamp. To uv, a bare date is the end of that day in local time."""
    try:
        moment = datetime.fromisoformat(written)
        if re.fullmatch(r"[\d-]+", written):
            moment += timedelta(days=1)
        return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError, OSError):
        return None


def cutoff_timestamp(cutoff: object) -> str | None:
    """Any value of `exclude-newer` as uv reads it. What we can't read is left for uv to refuse."""
    if not cutoff or cutoff == "false":
        return None
    written = str(cutoff)
    if span := _span(written):
        # To the minute, so that the views of one run are alike.
        return (datetime.now(UTC) - span).strftime("%Y-%m-%dT%H:%M:00Z")
    return uv_cutoff(written) or written


def _span(written: str) -> timedelta | None:
    """A cut-off such as `7 days`, `1 week 2d ago` or `P7DT12H`, which counts back from now."""
    text = written.lower().removesuffix("ago")
    if not re.fullmatch(r"[\s-]*p?(?:[\s,t]*\d{1,6} ?[wdhms][a-z]*?)+[\s,]*", text):
        return None
    units = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
    parts = re.findall(r"(\d+) ?([wdhms])", text)
    return timedelta(**{units[unit]: int(number) for number, unit in parts})


def _document(data: bytes, path: Path) -> dict[str, Any]:
    return load_toml(decode(data, path), path)
