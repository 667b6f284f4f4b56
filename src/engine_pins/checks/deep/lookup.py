"""Asking the index about every entry of a lock."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from engine_pins.checks.model import CheckedLock, Gap, pin
from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.index.metadata import Metadata
from engine_pins.index.releases import Release
from engine_pins.progress import Progress

_WORKERS = 8
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Published:
    """What the index says of one lock's entries."""

    checked: CheckedLock
    index: Index
    """As this lock sees it."""
    releases: Mapping[Entry, Release | None]
    """None where the index answered, and has no such release."""
    metadata: Mapping[Entry, Metadata]
    """Only that which can be trusted."""
    gaps: tuple[Gap, ...]


def look_up(
    checked: CheckedLock, index: Index, progress: Progress, only: Collection[str] = ()
) -> Published:
    """Every entry, or `only` those with these names. `index` is the lock's own view."""
    pinned, gaps = [], []
    for entry in checked.entries:
        if entry.url:
            why = "it comes from a URL or a folder, not from an index"
            gaps.append(Gap(entry.name or str(entry), why))
        elif entry.version and (not only or entry.name in only):
            pinned.append(entry)
    releases, failures = _releases(pinned, index, f"Releases for {checked.name}", progress)

    def metadata(entry: Entry) -> Metadata:
        return index.metadata(entry.name, entry.version or "")

    known = filter(releases.get, releases)
    answers, more_failures = ask_each(known, metadata, f"Metadata for {checked.name}", progress)
    reliable = {}
    for entry, answer in answers.items():
        if answer.reliable:
            reliable[entry] = answer
        else:
            gaps.append(Gap(pin(entry), "its dependencies are known only once its sdist is built"))
    return Published(checked, index, releases, reliable, (*failures, *more_failures, *gaps))


def ask_each(
    entries: Iterable[Entry], ask: Callable[[Entry], _Answer], label: str, progress: Progress
) -> tuple[dict[Entry, _Answer], list[Gap]]:
    """Side by side. An entry that the index fails on is a gap, and the others go on."""
    answers: dict[Entry, _Answer] = {}
    gaps: list[Gap] = []
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        futures = {entry: pool.submit(ask, entry) for entry in entries}
        for done, (entry, future) in enumerate(futures.items(), 1):
            try:
                answers[entry] = future.result()
            except CouldNotLook as error:
                gaps.append(Gap(pin(entry), error.unchecked.why, could_not_look=True))
            progress(label, done, len(futures))
    finally:
        pool.shutdown(cancel_futures=True)
    return answers, gaps


def _releases(
    entries: list[Entry], index: Index, label: str, progress: Progress
) -> tuple[dict[Entry, Release | None], list[Gap]]:
    unknown: dict[Entry, str] = {}

    def release(entry: Entry) -> Release | None:
        try:
            found = index.release(entry.name, entry.version or "")
        except UnknownPackage as error:
            found, unknown[entry] = None, error.unchecked.why
        if found is None and index.access.offline:
            raise CouldNotLook(pin(entry), "not on the index as it was last seen")
        return found

    releases, gaps = ask_each(entries, release, label, progress)
    if len(unknown) == len(entries) > 1:
        # An index that knows none of them is the wrong one, or a proxy's error page.
        return {}, [Gap(pin(entry), unknown[entry], could_not_look=True) for entry in entries]
    return releases, gaps
