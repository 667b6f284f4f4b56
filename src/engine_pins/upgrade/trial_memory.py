"""Sharing trials between releases of the target that uv can't tell apart."""

from collections.abc import Hashable

from engine_pins.formats.entry import Entry
from engine_pins.index.once import Once
from engine_pins.locks.sets.lock_set import LockSet, Trial
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.uv import NoSolution

Outcome = Solution | NoSolution


class TrialMemory:
    """Releases that declare the same have the same solutions, but for their own version."""

    def __init__(self) -> None:
        self._outcomes: Once[tuple[Entry, Outcome]] = Once()

    def attempt(self, lock_set: LockSet, trial: Trial, target: Entry) -> Outcome:
        # The edit of the target's version shifts the spans of the lines after it.
        lifted = frozenset((pin.entry.path, pin.entry.line, str(pin)) for pin in trial.lifted)
        limits = tuple(limit for limit in trial.limits if limit != target)
        key = (
            lock_set.top.output,
            target.name,
            lifted,
            limits,
            len(trial.removed),
            _declarations(lock_set, target),
        )
        first, outcome = self._outcomes.get(key, lambda: (target, lock_set.attempt(trial)))
        if first == target:
            return outcome
        # A package that needs the target may take one of its releases and refuse another.
        if isinstance(outcome, NoSolution):
            is_needed = lock_set.locked.dependents(target.name) or not lock_set.locked.entries
            return lock_set.attempt(trial) if is_needed else outcome
        if target.name not in outcome.by_name:
            return outcome
        if outcome.dependents(target.name) or target.name not in outcome.unforked:
            return lock_set.attempt(trial)
        return outcome.with_pin(target)


def _declarations(lock_set: LockSet, target: Entry) -> Hashable:
    """All that uv reads of the release. Its version, where only a build or a URL could tell."""
    if not lock_set.holds(target.name):
        return None
    name, version = target.name, target.version or ""
    pins = [pin.entry for pin in lock_set.pins if pin.package == name]
    is_plain = all(pin.allows(version) and not pin.url for pin in pins)
    releases = [each for each in lock_set.releases(name) if target.allows(each.version)]
    if not is_plain or len(releases) != 1 or not releases[0].wheels_for(lock_set.index.target):
        return version
    metadata = lock_set.index.metadata(name, version)
    tags = frozenset(
        tuple(file.filename.split("-")[-3:]) for file in releases[0].files if file.is_wheel
    )
    return frozenset(map(str, metadata.requires)), metadata.requires_python, tags
