"""Whether uv would still ask the indexes that the packages of a uv.lock came from."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

from engine_pins.findings import Finding, Unchecked, listed
from engine_pins.index.declared import in_order, is_a_default
from engine_pins.index.tools import UvLock
from engine_pins.index.view import PUBLIC_INDEX
from engine_pins.locks.uv_lock.comparison import Comparison
from engine_pins.locks.uv_lock.declarations import location

_CHOSEN_INDEX = r', index = "([^"]+)"'
_HINT = "to move to another index, run `uv lock`; else name this one in pyproject.toml"


def compare_indexes(uv: UvLock, against: Comparison) -> Iterator[Finding | Unchecked]:
    """Where nothing names an index, uv is content with those in the lock."""
    declared = uv.indexes()
    if not declared:
        return
    in_use = {index.address for index in in_order(declared) if index.url}
    indexes = [index for index in declared if index.address in in_use]
    content = against.files.text(against.lock.path).content
    # A requirement's own index is compared with that requirement.
    urls = [*re.findall(_CHOSEN_INDEX, content), *(index.url for index in indexes)]
    known = {location(url, uv.folder) for url in urls}
    locked: dict[str, list[str]] = {}
    for entry in against.lock.entries:
        if entry.registry:
            locked.setdefault(location(entry.registry, uv.folder), []).append(entry.name)

    default = next(filter(is_a_default, indexes), None)
    mirror = None
    if default and not default.is_committed and location(default.url, uv.folder) not in locked:
        mirror = default
    for place in [place for place in locked if place not in known]:
        if mirror and _can_be_mirrored(place, locked, content):
            why = "it is not the lock's, so `uv lock` here would write it into the lock"
            yield Unchecked(f"your own default index, {mirror}", why)
        elif default or place.rstrip("/") != PUBLIC_INDEX.address:
            packages, asked = listed(locked[place]), listed(map(str, indexes))
            message = f"{against.name} has {packages} from {place}, but uv now asks {asked}"
            finding = against.at_key(uv.folder / "pyproject.toml", ("tool", "uv", "index"), message)
            yield replace(finding, hint=_HINT)


def _can_be_mirrored(place: str, locked: dict[str, list[str]], content: str) -> bool:
    """Whether one developer's default index may stand for it, which is no fault of the lock.

    That is so for the lock's main index, if it links to files elsewhere, as the public one does.
    """
    is_main = len(locked[place]) == max(map(len, locked.values()))
    return is_main and "://" in place and f'url = "{urljoin(place, "/")}' not in content
