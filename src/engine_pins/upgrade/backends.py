"""Which backends a bump takes along, and which stay behind."""

from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding, InputError, Report, Unchecked, did_you_mean
from engine_pins.formats.entry import public
from engine_pins.locks.sets.find import find_lock_sets
from engine_pins.locks.sets.lock_set import LockSet, Trial
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.policy import Aim
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


class Backends:
    """A workspace's lock sets, by their part in one bump. `reload` follows the staged edits."""

    def __init__(self, workspace: Workspace, files: Files, resolver: Resolver, goal: Goal) -> None:
        self._files, self._resolver, self._goal = files, resolver, goal
        self._held: set[Path] = set()
        self.reload(workspace)
        self._as_they_were = {each.top.output: each for each in self.all}

    def reload(self, workspace: Workspace) -> None:
        self.all = find_lock_sets(workspace, self._files, self._resolver)
        self.chosen = _chosen(self.all, self._goal, self._files)
        self.left_out = [each for each in self.all if each not in self.chosen]

    @property
    def leaders(self) -> list[LockSet]:
        """The sets that the bump is for. The others only follow."""
        free = (each for each in self.chosen if each.top.output not in self._held)
        return [each for each in free if each.holds(self._goal.package) or not each.locked.entries]

    def hold_behind(self, goal: Goal) -> dict[Pin, Finding]:
        """Find the pins that keep a backend behind the others, and leave those backends there."""
        pins: dict[Pin, LockSet] = {}
        for lock_set in self.chosen:
            for pin in _holding_behind(lock_set, self.all, goal):
                pins.setdefault(pin, lock_set)
                if not pin.scope:
                    self._held.add(lock_set.top.output)
        return {pin: _held_finding(pin, pins[pin], self.leaders, goal) for pin in pins}

    def aim(self, lock_set: LockSet, goal: Goal, before: Solution) -> Aim:
        """A set that only follows keeps its own version of the package."""
        own = versions_of(goal.package, lock_set)
        stays = own and lock_set.holds(goal.package) and lock_set not in self.leaders
        target = exact_pin(goal.package, str(own[-1]) if stays else goal.version)
        leaders = (self._as_they_were[each.top.output] for each in self.leaders)
        old = (version for each in leaders for version in versions_of(goal.package, each))
        is_downgrade = any(Version(goal.version) < version for version in old)
        return Aim(target, before, goal.move, is_downgrade)

    def before(self, lock_set: LockSet) -> Solution:
        """With no lock to tell what the overrides met so far, resolve the inputs as they were."""
        if lock_set.locked.entries or not lock_set.overrides:
            return lock_set.locked
        outcome = self._as_they_were[lock_set.top.output].attempt(Trial())
        return outcome if isinstance(outcome, Solution) else Solution()

    def read_past_their_indexes(self, goal: Goal) -> Report:
        """For a bump that can lock nothing anyway, let the default index stand in for one down."""
        unchecked = []
        for lock_set in self.leaders:
            try:
                lock_set.index.metadata(goal.package, goal.version)
            except CouldNotLook:
                lock_set.index = self._resolver.index.with_options(target=lock_set.top.target)
                what = f"the build of {goal.package} {goal.version} that the locks would take"
                unchecked.append(Unchecked(what, "the default index's was read in its place"))
        return Report(unchecked=tuple(dict.fromkeys(unchecked)))


def _chosen(lock_sets: Sequence[LockSet], goal: Goal, files: Files) -> list[LockSet]:
    """Those that `--only` names by a backend, a depset or a lock."""
    if not goal.only:
        return list(lock_sets)
    names = {lock_set: _names(lock_set, files) for lock_set in lock_sets}
    known = set().union(*names.values())
    for name in goal.only:
        if name not in known:
            hint = did_you_mean(name, known) or "`pins list` shows them"
            message = f"--only: no backend, depset or lock is named `{name}`"
            raise InputError.at(None, None, message, hint)
    return [lock_set for lock_set in lock_sets if names[lock_set].intersection(goal.only)]


def _names(lock_set: LockSet, files: Files) -> set[str]:
    names = set()
    for spec in lock_set.specs:
        names |= {spec.backend, spec.depset, files.name(spec.output)}
    return names


def versions_of(package: str, lock_set: LockSet) -> list[Version]:
    """The public versions that are locked, or else pinned. Ascending."""
    locked = lock_set.locked_entries(package)
    pinned = [pin.entry for pin in lock_set.pins if pin.package == package]
    overriding = [p.entry for p in lock_set.pins if p.package == package and p.role == "override"]
    for entries in (locked, overriding, pinned):
        if versions := {Version(public(entry.version)) for entry in entries if entry.version}:
            return sorted(versions)
    return []


def _holding_behind(lock_set: LockSet, lock_sets: Sequence[LockSet], goal: Goal) -> list[Pin]:
    """The deliberate pins that keep this backend on an older release than the others have."""
    own = versions_of(goal.package, lock_set)
    if not own or goal.package in goal.move:
        return []
    pins = []
    for pin in lock_set.pins:
        if pin.package != goal.package or pin.is_movable or pin.entry.allows(goal.version):
            continue
        # Another depset may lag for no reason at all, but an override or a comment is a choice.
        is_choice = pin.role == "override" or pin.entry.reason
        peers = [each for each in lock_sets if is_choice or each.top.origin == lock_set.top.origin]
        newest = max(version for each in peers for version in versions_of(goal.package, each))
        level = Version(public(pin.entry.version)) if pin.entry.version else own[0]
        if level < min(newest, Version(goal.version)) and not pin.entry.allows(newest):
            pins.append(pin)
    return pins


def _held_finding(pin: Pin, held: LockSet, others: Sequence[LockSet], goal: Goal) -> Finding:
    """`others` are the sets that nothing holds behind."""
    hint = f"to lift it, run `{goal.command(move=[goal.package])}`"
    if pin.scope:
        message = f"{pin} stays: `{pin.scope}` is resolved apart from the rest"
        return pin.entry.finding("blocker", "note", message, hint)
    message = f"{pin} blocks {goal.package} {goal.version}: it holds {held.name} behind the rest"
    backends = {each.top.backend for each in others}
    if held.top.backend in backends:
        backends = {each.top.depset for each in others}
    if others:
        hint = f"to leave it, run `{goal.command(only=sorted(backends))}`; {hint}"
    return pin.entry.finding("blocker", "error", message, hint)
