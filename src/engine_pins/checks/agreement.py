"""`locks-disagree`: two locks that must hold the same version of a package, and don't."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from engine_pins.checks.model import CheckedLock, Gap, Result, Scope, pin, place, undecided
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry, public, specifier_set
from engine_pins.formats.markers import overlap


def check_layers(scope: Scope) -> Iterator[Result]:
    """A layer and its parent, and a subset and its source."""
    # A pin is handed down through many locks; it is named by the first that holds it.
    first_holder: dict[tuple[str, str], str] = {}
    for checked in scope.locks:
        for held, locked, is_sure in _unlike_the_parent(checked):
            if not is_sure:
                yield undecided(held)
                continue
            holder = first_holder.setdefault((pin(held), pin(locked)), place(held, scope.files))
            message = f"{pin(locked)} in {{locks}} must agree with {pin(held)} in {holder}"
            yield checked.error(locked, "locks-disagree", message)
        yield from _beyond_the_source(checked, scope)


def check_all_agree(scope: Scope) -> Iterator[Result]:
    """For `--agree`: every lock with every other. Builds of one version, such as `+cpu`, agree."""
    for name in sorted({name for checked in scope.locks for name in checked.installed}):
        holders = [checked for checked in scope.locks if name in checked.installed]
        releases = {_release(entry) for checked in holders for entry in checked.installed[name]}
        if len(releases) < 2 or len(holders) < 2:
            continue
        if "" in releases:
            yield Gap(name, "agreement, where a lock gives no version")
        message = f"{name} is {_versions_by_lock(name, holders)}"
        hint = "compile them against one set of constraints"
        clashes = []
        for first, second in combinations(holders, 2):
            for entry in _clashing(name, first, second):
                clashes.append(second.error(entry, "locks-disagree", message, hint))
        yield from clashes[:1]


def _unlike_the_parent(checked: CheckedLock) -> Iterator[tuple[Entry, Entry, bool]]:
    for held in checked.held:
        if held.name in checked.overrides:
            continue
        for locked, is_sure in checked.excluded_by(held):
            # A parent that pins the package twice has a finding of its own.
            twin = (held.path, held.name, held.marker, locked.version)
            if not any((it.path, it.name, it.marker, it.version) == twin for it in checked.held):
                yield held, locked, is_sure


def _beyond_the_source(checked: CheckedLock, scope: Scope) -> Iterator[Result]:
    spec = checked.spec
    source = scope.workspace.by_output.get(spec.subset_of) if spec.subset_of else None
    if source is None or source.target != spec.target:
        return
    lock = scope.files.lock(source.output)
    # Other overrides can bring other dependencies.
    if not (lock and lock.entries) or not set(spec.overrides) <= set(source.overrides):
        return
    for entry in checked.entries:
        if entry.name and entry.name not in lock.by_name and entry.name not in source.omit:
            name = scope.files.name(source.output)
            message = f"{pin(entry)} is in the subset {{locks}}, but not in its source {name}"
            yield checked.error(entry, "locks-disagree", message)


def _clashing(name: str, first: CheckedLock, second: CheckedLock) -> list[Entry]:
    """The entries of the second lock that differ from those of the first."""
    differing, some_agree = [], False
    for one, other in product(_forks(name, first, second), _forks(name, second, first)):
        if not (one.version and other.version and overlap(one.marker, other.marker)):
            continue
        if _same_release(one, other):
            some_agree = True
        else:
            differing.append((one, other))
    # An entry without a marker may be for any one of the other lock's forks.
    return [other for one, other in differing if not some_agree or (one.marker and other.marker)]


def _forks(name: str, checked: CheckedLock, other: CheckedLock) -> Sequence[Entry]:
    """Of several, those for the other lock's target."""
    entries = checked.installed[name]
    return list(filter(other.applies, entries)) or entries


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
