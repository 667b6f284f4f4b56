"""Whether uv would still ask the indexes that the packages of a uv.lock came from."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

from engine_pins.findings import Finding, Unchecked, listed
from engine_pins.formats.text import to_lf
from engine_pins.locks.uv_lock.comparison import Comparison
from engine_pins.locks.uv_lock.declarations import location
from engine_pins.locks.uv_lock.settings import Index, Settings

_REGISTRY = r'\nname = "([^"]+)"\nversion = .*\nsource = \{ registry = "([^"]+)" \}'
_CHOSEN_INDEX = r', index = "([^"]+)"'
_HINT = "to move to another index, run `uv lock`; else name this one in pyproject.toml"


def compare_indexes(settings: Settings, against: Comparison) -> Iterator[Finding | Unchecked]:
    """Where nothing names an index, uv is content with those in the lock."""
    indexes, files = _in_use(settings), against.files
    if not indexes:
        return
    content = to_lf(files.text(against.lock.path).content)
    # A requirement's own index is compared with that requirement.
    known = {location(url, settings.folder) for url in re.findall(_CHOSEN_INDEX, content)}
    known.update(index.location for index in indexes)
    strays: dict[str, list[str]] = {}
    for package, url in re.findall(_REGISTRY, content):
        if (place := location(url, settings.folder)) not in known:
            strays.setdefault(place, []).append(package)
    default = next((index for index in indexes if index.is_default), None)
    is_personal = default and not (default.origin and default.origin.is_relative_to(files.root))
    for place, packages in strays.items():
        if default and is_personal and _is_mirrored_by(default, place, content):
            why = "it is not the lock's, so `uv lock` here would write it into the lock"
            yield Unchecked(f"your own default index, {default.location}", why)
        elif default or not _is_public(place):
            names = listed(index.location for index in indexes)
            message = f"{against.name} has {listed(packages)} from {place}, but uv now asks {names}"
            path = against.lock.path.with_name("pyproject.toml")
            yield replace(against.at_key(path, ("tool", "uv", "index"), message), hint=_HINT)


def _is_mirrored_by(default: Index, place: str, content: str) -> bool:
    """Whether one developer's default index stands for this one, which is no fault of the lock.

    That is so for the lock's main index, if it links to files elsewhere, as the public one does.
    """
    counts = Counter(url for _, url in re.findall(_REGISTRY, content))
    if default.location in counts or counts.most_common(1)[0][0] != place:
        return False
    return f'url = "{urljoin(place, "/")}' not in content and "://" in place


def _in_use(settings: Settings) -> list[Index]:
    """The first index of each name counts, and the first default."""
    indexes: list[Index] = []
    for index in settings.indexes():
        is_shadowed = index.name and any(index.name == other.name for other in indexes)
        is_second_default = index.is_default and any(other.is_default for other in indexes)
        if not is_shadowed and not is_second_default:
            indexes.append(index)
    return indexes


def _is_public(place: str) -> bool:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # Slow to import.

    return place.rstrip("/") == PYPI_SIMPLE_ENDPOINT.rstrip("/")
