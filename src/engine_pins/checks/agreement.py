"""`locks-disagree`: two locks that must hold the same version of a package, and don't."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from engine_pins.checks.subject import Gap, Result, Scope, Sighting, Subject, listed, pin, place
from engine_pins.formats.entry import Entry, public, specifier_set
from engine_pins.formats.markers import overlap


def check_layers(scope: Scope) -> Iterator[Result]:
    """A layer and its parent, and a subset and its source."""
    # A pin is handed down through many locks; it is named by the first that holds it.
    first_holder: dict[str, str] = {}
    for subject in scope.subjects:
        for held in subject.held:
            if held.name in subject.overrides:
                continue
            for locked, sure in subject.excluded_by(held):
                if _is_also_held(locked, held, subject):
                    continue
                holder = first_holder.setdefault(
                    f"{pin(held)} {pin(locked)}", place(held, scope.files)
                )
                message = f"{pin(locked)} in {{locks}} must agree with {pin(held)} in {holder}"
                yield _disagreement(locked, message, subject) if sure else subject.undecided(held)
        yield from _beyond_the_source(subject, scope)


def _is_also_held(locked: Entry, held: Entry, subject: Subject) -> bool:
    """The parent pins the package twice, which is its own finding."""
    twin = (held.path, held.name, held.marker, locked.version)
    return any((it.path, it.name, it.marker, it.version) == twin for it in subject.held)


def _beyond_the_source(subject: Subject, scope: Scope) -> Iterator[Sighting]:
    source = scope.workspace.by_output.get(subject.spec.subset_of or subject.lock.path)
    if source is None or source is subject.spec or source.target != subject.spec.target:
        return
    lock = scope.files.lock(source.output)
    # Other overrides can bring other dependencies.
    if not (lock and lock.entries) or not set(subject.spec.overrides) <= {*source.overrides}:
        return
    for entry in subject.entries:
        if entry.name and entry.name not in lock.by_name and entry.name not in source.omit:
            name = scope.files.name(source.output)
            message = f"{pin(entry)} is in the subset {{locks}}, but not in its source {name}"
            yield _disagreement(entry, message, subject)


def _disagreement(entry: Entry, message: str, subject: Subject) -> Sighting:
    finding = entry.finding("locks-disagree", "error", message, "run `pins compile`")
    return Sighting(finding, subject.lock.path)


def check_all_agree(scope: Scope) -> Iterator[Result]:
    """For `--agree`: every lock with every other. Builds of one version, such as `+cpu`, agree."""
    for name in sorted({name for subject in scope.subjects for name in subject.installed}):
        holders = [subject for subject in scope.subjects if name in subject.installed]
        if len({_release(entry) for it in holders for entry in it.installed[name]}) < 2:
            continue
        if len(holders) > 1 and not all(e.version for it in holders for e in it.installed[name]):
            yield Gap(name or "unnamed entries", "agreement, where a lock gives no version")
        clashes = (
            (second, entry)
            for first, second in combinations(holders, 2)
            for entry in _clashing(name, first, second)
        )
        for subject, entry in dict.fromkeys(clashes):
            message = f"{name} is {_versions_by_lock(name, holders)}"
            hint = "compile them against one set of constraints"
            finding = entry.finding("locks-disagree", "error", message, hint)
            yield Sighting(finding, subject.lock.path)


def _clashing(name: str, first: Subject, second: Subject) -> list[Entry]:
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


def _relevant(name: str, subject: Subject, other: Subject) -> Sequence[Entry]:
    """Of several forks, those for the other lock's target."""
    entries = subject.installed[name]
    return [entry for entry in entries if other.applies(entry)] or entries


def _release(entry: Entry) -> str:
    return public(entry.version or "")


def _same_release(one: Entry, other: Entry) -> bool:
    first, second = _release(one), _release(other)
    operator = "===" if one.specifier.startswith("===") else "=="
    return first == second or specifier_set(operator + first).contains(second, prereleases=True)


def _versions_by_lock(name: str, holders: Sequence[Subject]) -> str:
    locks: dict[str, list[str]] = {}
    for subject in holders:
        for entry in subject.installed[name]:
            if entry.version:
                locks.setdefault(entry.version, []).append(subject.name)
    return "; ".join(f"{version} in {listed(names)}" for version, names in locks.items())
