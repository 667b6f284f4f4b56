"""`duplicate-pin` and `missing-hash`: what a lock's own entries show."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope, pin
from engine_pins.findings import Unchecked, listed
from engine_pins.formats.entry import INCLUDE_OPTIONS, Entry
from engine_pins.formats.implication import all_of
from engine_pins.formats.markers import overlap

_ARCHIVE_URL = r"https?://[^#]*\.(?:whl|zip|tar\.gz)(?:$|[?#])"


def check_entries(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        if not checked.notes.has_conflicts:
            yield from _duplicates(checked)
        if not checked.notes.hashes_are_optional:
            yield from _missing_hashes(checked)
        if loose := [str(entry) for entry in checked.entries if not (entry.version or entry.url)]:
            yield Unchecked(f"{listed(loose)} in {checked.name}", "not pinned to one version")
        for option in checked.lock.options:
            if option.name in INCLUDE_OPTIONS:
                yield Unchecked(f"`{option}` in {checked.name}", "a lock's includes are not read")


def _duplicates(checked: CheckedLock) -> Iterator[LockFinding]:
    for name, entries in checked.installed.items():
        for first, second in combinations(entries, 2):
            if _collide(first, second, checked):
                message = f"{name} is locked twice in {{locks}}: {first} and {second}"
                hint = "a merge often leaves this: remove one, or run `pins compile`"
                yield checked.error(second, "duplicate-pin", message, hint)
                break


def _collide(first: Entry, second: Entry, checked: CheckedLock) -> bool:
    if (first.specifier, first.url) == (second.specifier, second.url):
        # One version may be listed once for each of its extras or markers.
        return (first.extras, first.marker) == (second.extras, second.marker)
    if not all(entry.version or entry.url for entry in (first, second)):
        return False
    if checked.notes.is_graph and first.marker and second.marker:
        # uv's forks never overlap, and they can be too many to try every environment.
        return not _forks(first.marker).isdisjoint(_forks(second.marker))
    markers = f"{first.marker} {second.marker}"
    if first.marker != second.marker and re.search(r"\b(?:extras?|dependency_groups)\b", markers):
        return False
    where = all_of(second.marker, checked.notes.environment)
    return overlap(first.marker, where, checked.spec.target)


def _forks(marker: str) -> set[str]:
    return set(marker[1:-1].split(") or ("))


def _missing_hashes(checked: CheckedLock) -> Iterator[LockFinding]:
    missing = [it for it in checked.entries if "--hash" not in it.options and _can_have_hash(it)]
    if not missing:
        return
    hint = "run `pins compile --refresh-hashes`"
    if any("--hash" in entry.options for entry in checked.lock.entries):
        # A hash on a line of its own has a finding that says more.
        lone_hashes = {option.start for option in checked.lock.options if option.name == "--hash"}
        for entry in missing:
            if entry.end not in lone_hashes:
                message = f"{pin(entry)} has no hash in {{locks}}, where other entries have them"
                yield checked.error(entry, "missing-hash", message, hint)
    elif checked.spec.hashes:
        message = "hashes are configured, but there are none in {locks}"
        finding = missing[0].finding("missing-hash", "error", message, hint)
        if len(missing) > 1:
            finding = replace(finding, package=None)
        yield LockFinding(finding, checked.lock.path, gives_way_to=("not-installable",))


def _can_have_hash(entry: Entry) -> bool:
    """A folder or a repository can't, and a URL may carry its own."""
    if entry.url is None:
        return True
    return bool(re.match(_ARCHIVE_URL, entry.url)) and not re.search(r"[#&]sha\d+=", entry.url)
