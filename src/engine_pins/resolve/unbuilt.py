"""Keeping uv from building a release that only the lifting of a pin lets in."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry, by_name
from engine_pins.formats.target import Target
from engine_pins.index.client import Index, Release


def against_sdists(lifted: Sequence[Entry], releases: Iterable[Release], target: Target) -> Entry:
    """A limit against the releases without a wheel that none of one package's pins allows."""
    clauses = []
    for release in releases:
        is_allowed = any(pin.allows(release.version) for pin in lifted)
        if not is_allowed and not release.wheels_for(target):
            clauses.append(f"!={release.version}")
    return Entry(lifted[0].path, 0, lifted[0].name, specifier=",".join(clauses))


def limits_against_sdists(lifted: Iterable[Entry], index: Index) -> list[Entry]:
    """One for each package that needs it."""

    def limit(pins: Sequence[Entry]) -> Entry | None:
        # What our client can't read, uv may still explain.
        with suppress(CouldNotLook):
            return against_sdists(pins, index.releases(pins[0].name), index.target)
        return None

    with ThreadPoolExecutor(8) as pool:
        limits = pool.map(limit, by_name(pin for pin in lifted if pin.specifier).values())
    return [limit for limit in limits if limit and limit.specifier]
