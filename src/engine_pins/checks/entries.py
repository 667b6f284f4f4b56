"""`duplicate-pin` and `missing-hash`: what a lock's own entries show."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, islice, takewhile

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope, listed, pin
from engine_pins.findings import Finding, Unchecked
from engine_pins.formats.entry import INCLUDE_OPTIONS, Entry
from engine_pins.formats.implication import all_of
from engine_pins.formats.markers import overlap
from engine_pins.formats.text import to_lf


def check_entries(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        yield from _duplicates(checked, scope)
        yield from _missing_hashes(checked, scope)
        if loose := [str(entry) for entry in checked.entries if not (entry.version or entry.url)]:
            yield Unchecked(f"{listed(loose)} in {checked.name}", "not pinned to one version")
        for option in checked.lock.options:
            if option.name in INCLUDE_OPTIONS:
                yield Unchecked(f"`{option}` in {checked.name}", "a lock's includes are not read")


def _duplicates(checked: CheckedLock, scope: Scope) -> Iterator[LockFinding]:
    repeated = [entries for entries in checked.installed.values() if len(entries) > 1]
    if not repeated or _forks_by_extra(checked, scope):
        return
    for entries in repeated:
        for first, second in combinations(entries, 2):
            if _collide(first, second, checked):
                message = (
                    f"{first.name or first} is locked twice in {{locks}}: {first} and {second}"
                )
                hint = "a merge often leaves this: remove one, or run `pins compile`"
                finding = second.finding("duplicate-pin", "error", message, hint)
                yield LockFinding(finding, checked.lock.path)
                break


def _forks_by_extra(checked: CheckedLock, scope: Scope) -> bool:
    """A uv.lock with conflicting extras or groups holds a version for each, under no marker."""
    return checked.lock.format == "uv" and b"\nconflicts = " in scope.files.read(checked.lock.path)


def _collide(first: Entry, second: Entry, checked: CheckedLock) -> bool:
    if (first.specifier, first.url) == (second.specifier, second.url):
        # One version may be listed once for each of its extras or markers.
        return (first.extras, first.marker) == (second.extras, second.marker)
    if not all(entry.version or entry.url for entry in (first, second)):
        return False
    markers = f"{first.marker} {second.marker}"
    if first.marker != second.marker and re.search(r"\b(?:extras?|dependency_groups)\b", markers):
        return False
    return overlap(first.marker, all_of(second.marker, checked.environment), checked.spec.target)


def _missing_hashes(checked: CheckedLock, scope: Scope) -> Iterator[LockFinding]:
    hashable = [entry for entry in checked.entries if _can_have_hash(entry)]
    missing = [entry for entry in hashable if "--hash" not in entry.options]
    path, hint = checked.lock.path, "run `pins compile --refresh-hashes`"
    if missing and checked.lock.format == "uv":
        lines = to_lf(scope.files.text(path).content).split("\n")
        missing = [entry for entry in missing if _lists_files(islice(lines, entry.line, None))]
    if not missing:
        return
    if any("--hash" in entry.options for entry in checked.lock.entries):
        for entry in missing:
            message = f"{pin(entry)} has no hash in {{locks}}, where other entries have them"
            yield LockFinding(entry.finding("missing-hash", "error", message, hint), path)
    elif checked.spec.hashes and checked.lock.format != "uv":
        message = "hashes are configured, but there are none in {locks}"
        only = missing[0].name if len(missing) == 1 else None
        yield LockFinding(
            Finding("missing-hash", "error", message, only, path, missing[0].line, hint), path
        )


def _lists_files(lines: Iterable[str]) -> bool:
    """uv keeps a package without its files, where none fits the environments of its fork."""
    table = takewhile(lambda line: not line.startswith("[[package]]"), lines)
    return any(line.startswith(("sdist", "wheels")) for line in table)


def _can_have_hash(entry: Entry) -> bool:
    """A folder or a repository can't, and a URL may carry its own."""
    if entry.url is None:
        return True
    is_archive = re.match(r"https?://[^#]*\.(?:whl|zip|tar\.gz)(?:$|[?#])", entry.url)
    return bool(is_archive) and not re.search(r"[#&]sha\d+=", entry.url)
