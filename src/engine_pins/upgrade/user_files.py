"""The scan of the user's code and launches, as a bump asks for it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import public
from engine_pins.index.client import Index
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.scan.code.user_code import imported_modules
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.run import UpgradeScanner, fix_upgrade
from engine_pins.upgrade.installed import installed, scanned_lock
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.released import release_at_or_before
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.walk import walk


class Upgrade(NamedTuple):
    """The versions that are installed together, before a bump and after it."""

    view: Index
    old: Mapping[str, str]
    new: Mapping[str, str]


class UserFiles:
    """Reads the files once, for any number of bumps."""

    def __init__(self, workspace: Workspace, files: Files, progress: Progress) -> None:
        self._workspace, self._files, self._progress = workspace, files, progress

    def scanned_lock(self, lock_set: LockSet, solution: Solution, goal: Goal) -> ScannedLock:
        """What the user's code imports decides which modules of the packages are reached."""
        return scanned_lock(lock_set, solution, goal, self._workspace.engines, self._modules)

    def scan(self, upgrade: Upgrade) -> Report:
        return self._scanner.scan(*upgrade)

    def fix(self, upgrade: Upgrade) -> tuple[Report, tuple[Finding, ...]]:
        """Stage the sure fixes. Returns what is left, and what they mend."""
        return fix_upgrade(self._workspace, self._files, *upgrade, self._progress)

    @cached_property
    def _scanner(self) -> UpgradeScanner:
        return UpgradeScanner(self._workspace, self._files, self._progress)

    @cached_property
    def _modules(self) -> set[str]:
        return imported_modules(walk(self._files.root), self._files)


def upgrades_to_scan(
    solutions: Mapping[LockSet, Solution | None], goal: Goal, old: str | None, index: Index
) -> Iterator[Upgrade]:
    """One for each set with a move that no earlier one has. With no solution, the target moves."""
    package, target = goal.package, exact_pin(goal.package, goal.version)
    old_target = {package: old} if old else {}
    leaders = [each for each in solutions if each.holds(package)]
    if not leaders:
        yield Upgrade(index, _as_released(old_target, package, index), {package: goal.version})
    covered: set[tuple[str, str | None, str]] = set()
    for lock_set in sorted(solutions, key=lambda s: (s not in leaders, -len(s.locked.entries))):
        before = installed(lock_set, lock_set.locked, exact_pin(package, old) if old else None)
        if lock_set in leaders:
            before = {**old_target, **before}
        if solution := solutions[lock_set]:
            after = installed(lock_set, solution, target)
        else:
            # Without its build label, since the index of that build may be the obstacle.
            if package in before:
                before[package] = public(before[package])
            after = {**before, package: goal.version}
        moves = {(name, before.get(name), new) for name, new in after.items() - before.items()}
        if moves - covered:
            yield Upgrade(lock_set.index, _as_released(before, package, lock_set.index), after)
            covered |= moves


def _as_released(versions: Mapping[str, str], package: str, index: Index) -> Mapping[str, str]:
    """A nightly or a fork's build is on no index, so the release before it stands in."""
    if package in versions and (release := release_at_or_before(index, package, versions[package])):
        return {**versions, package: release}
    return versions
