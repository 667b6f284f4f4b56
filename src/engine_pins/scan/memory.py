"""Results kept between runs, under the hashes of all that they were worked out from."""

import gc
import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from engine_pins.scan.view.installation import Installation

_ALLOCATIONS_PER_COLLECTION = 200_000
_GROWTH_PER_FULL_COLLECTION = 1.5
_RESULTS_PER_KEY = 6


def remembered(
    installation: Installation,
    kind: str,
    about: object,
    compute: Callable[[], Any],
    is_current: Callable[[Any], bool] = lambda kept: True,
) -> Any:
    """`compute` gives JSON data, and the result always comes back as JSON would give it.

    `is_current` is for a result that also depends on things which only computing it shows. A few
    such results are kept side by side, since a bump takes turns between its backends.
    """
    store, key = installation.index.cache, json.dumps([_rules(), about])
    earlier = (store.get(kind, key) or b"").splitlines()
    for kept in map(json.loads, earlier):
        if is_current(kept):
            return kept
    with fewer_collections():
        data = json.dumps(compute()).encode()
    # An answer given while a package was out of reach may be a different one next time.
    if not any(failure.could_not_look for failure in installation.failures.values()):
        store.put(kind, key, b"\n".join([data, *earlier][:_RESULTS_PER_KEY]))
    return json.loads(data)


def fingerprint(installation: Installation) -> str:
    """Of the scanned files, the other packages' versions and the target."""
    layouts = map(installation.layout, sorted(installation.scanned))
    parts = (
        [layout and layout.archive.key for layout in layouts],
        sorted(installation.versions.items()),
        sorted(installation.index.target.environment().items()),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Syntax trees have no cycles, and searching them for some takes a fifth of a scan's time."""
    usual = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        if usual[0] != _ALLOCATIONS_PER_COLLECTION:
            gc.set_threshold(*usual)


class Collector:
    """Frees the trees that dropped evaluators hold in cycles, in time that is linear overall."""

    def __init__(self) -> None:
        self._kept = sys.getallocatedblocks()

    def collect(self) -> None:
        gc.collect(1)
        # A tree that a cache held through that is old, and only a full collection frees it.
        if sys.getallocatedblocks() > _GROWTH_PER_FULL_COLLECTION * self._kept:
            gc.collect()
            self._kept = sys.getallocatedblocks()


@cache
def _rules() -> str:
    """Another parser, or another version of the rules, may answer otherwise."""
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    scan = Path(__file__).parent
    for folder in (scan, scan.parent / "python"):
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
