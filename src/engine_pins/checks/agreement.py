"""`locks-disagree`: two locks that must hold the same version of a package, and don't."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from engine_pins.checks.model import (
    CheckedLock,
    Gap,
    LockFinding,
    Result,
    Scope,
    listed,
    pin,
    place,
)
from engine_pins.formats.entry import Entry, public, specifier_set
from engine_pins.formats.markers import overlap


def check_layers(scope: Scope) -> Iterator[Result]:
    """A layer and its parent, and a subset and its source."""
    # A pin is handed down through many locks; it is named by the first that holds it.
    first_holder: dict[str, str] = {}
    for checked in scope.locks:
        for held in checked.held:
            if held.name in checked.overrides:
                continue
            for locked, sure in checked.excluded_by(held):
                if _is_also_held(locked, held, checked):
                    continue
                holder = first_holder.setdefault(
                    f"{pin(held)} {pin(locked)}", place(held, scope.files)
                )
                message = f"{pin(locked)} in {{locks}} must agree with {pin(held)} in {holder}"
                yield _disagreement(locked, message, checked) if sure else checked.undecided(held)
        yield from _beyond_the_source(checked, scope)


def _is_also_held(locked: Entry, held: Entry, checked: CheckedLock) -> bool:
    """The parent pins the package twice, which is its own finding."""
    twin = (held.path, held.name, held.marker, locked.version)
    return any((it.path, it.name, it.marker, it.version) == twin for it in checked.held)


def _beyond_the_source(checked: CheckedLock, scope: Scope) -> Iterator[LockFinding]:
    source = scope.workspace.by_output.get(checked.spec.subset_of or checked.lock.path)
    if source is None or source is checked.spec or source.target != checked.spec.target:
        return
    lock = scope.files.lock(source.output)
    # Other overrides can bring other dependencies.
    if not (lock and lock.entries) or not set(checked.spec.overrides) <= {*source.overrides}:
        return
    for entry in checked.entries:
        if entry.name and entry.name not in lock.by_name and entry.name not in source.omit:
            name = scope.files.name(source.output)
            message = f"{pin(entry)} is in the subset {{locks}}, but not in its source {name}"
            yield _disagreement(entry, message, checked)


def _disagreement(entry: Entry, message: str, checked: CheckedLock) -> LockFinding:
    finding = entry.finding("locks-disagree", "error", message, "run `pins compile`")
    return LockFinding(finding, checked.lock.path)


def check_all_agree(scope: Scope) -> Iterator[Result]:
    """For `--agree`: every lock with every other. Builds of one version, such as `+cpu`, agree."""
    for name in sorted({name for checked in scope.locks for name in checked.installed}):
        holders = [checked for checked in scope.locks if name in checked.installed]
        if len({_release(entry) for it in holders for entry in it.installed[name]}) < 2:
            continue
        if len(holders) > 1 and not all(e.version for it in holders for e in it.installed[name]):
            yield Gap(name or "unnamed entries", "agreement, where a lock gives no version")
        clashes = (
            (second, entry)
            for first, second in combinations(holders, 2)
            for entry in _clashing(name, first, second)
        )
        for checked, entry in dict.fromkeys(clashes):
            message = f"{name} is {_versions_by_lock(name, holders)}"
            hint = "compile them against one set of constraints"
            finding = entry.finding("locks-disagree", "error", message, hint)
            yield LockFinding(finding, checked.lock.path)


def _clashing(name: str, first: CheckedLock, second: CheckedLock) -> list[Entry]:
    """The entries of the second lock that differ from those of the first."""
    pairs = [
        (one, other)
        for one in _relevant(name, first, second)
        for other in _relevant(name, second, first)
        if one.version and other.version and overlap(one.marker, other.marker)
    ]
    differing = [(one, other) for one, other in pairs if not _same_release(one, other)]
    if len(differing) < len(pairs):
        # An entry without a marker may be for any one of the other lock's forks.
        differing = [(one, other) for one, other in differing if one.marker and other.marker]
    return [other for _, other in differing]


def _relevant(name: str, checked: CheckedLock, other: CheckedLock) -> Sequence[Entry]:
    """Of several forks, those for the other lock's target."""
    entries = checked.installed[name]
    return [entry for entry in entries if other.applies(entry)] or entries


def _release(entry: Entry) -> str:
    return public(entry.version or "")


def _same_release(one: Entry, other: Entry) -> bool:
    first, second = _release(one), _release(other)
    operator = "===" if one.specifier.startswith("===") else "=="
    return first == second or specifier_set(operator + first).contains(second, prereleases=True)


def _versions_by_lock(name: str, holders: Sequence[CheckedLock]) -> str:
    locks: dict[str, list[str]] = {}
    for checked in holders:
        for entry in checked.installed[name]:
            if entry.version:
                locks.setdefault(entry.version, []).append(checked.name)
    return "; ".join(f"{version} in {listed(names)}" for version, names in locks.items())
