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
class Survey:
    checked: CheckedLock
    index: Index
    releases: Mapping[Entry, Release | None]
    """None where the index answered, and has no such release."""
    metadata: Mapping[Entry, Metadata]
    """Only that which can be trusted."""
    gaps: tuple[Gap, ...]


def survey(
    checked: CheckedLock, index: Index, progress: Progress, only: Collection[str] = ()
) -> Survey:
    """Of every entry, or of `only` those with these names."""
    view = index.for_lock(checked.spec)
    if checked.spec.source == "compiled":
        # pip-compile gathers hashes from every index, where uv stops at the first.
        view = view.with_options(search_all=True)

    strangers: dict[Entry, str] = {}

    def release(entry: Entry) -> Release | None:
        try:
            found = view.release(entry.name, entry.version or "")
        except UnknownPackage as error:
            found, strangers[entry] = None, error.unchecked.why
        if found is None and index.access.offline:
            raise CouldNotLook(pin(entry), "not on the index as it was last seen")
        return found

    def metadata(entry: Entry) -> Metadata:
        return view.metadata(entry.name, entry.version or "")

    pinned = [entry for entry in checked.entries if entry.version and not entry.url]
    pinned = [entry for entry in pinned if not only or entry.name in only]
    releases, gaps = ask_each(pinned, release, f"Releases for {checked.name}", progress)
    if len(strangers) == len(pinned) > 1:
        # An index that knows none of them is the wrong one, or a proxy's error page.
        gaps = [Gap(pin(entry), strangers[entry], could_not_look=True) for entry in pinned]
        releases = {}
    listed = [entry for entry in releases if releases[entry]]
    found, more = ask_each(listed, metadata, f"Metadata for {checked.name}", progress)
    gaps += more
    gaps += [
        Gap(pin(entry), "its dependencies are known only once its sdist is built")
        for entry in found
        if not found[entry].reliable
    ]
    gaps += [
        Gap(entry.name or str(entry), "it comes from a URL or a folder, not from an index")
        for entry in checked.entries
        if entry.url
    ]
    reliable = {entry: found[entry] for entry in found if found[entry].reliable}
    return Survey(checked, view, releases, reliable, tuple(gaps))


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
