"""What a package can be upgraded to: a bump to each newer release, up to the making of locks."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, InputError, Report
from engine_pins.locks.sets.find import find_lock_sets
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import default_workers
from engine_pins.scan.dependencies.run import upcoming_breaks
from engine_pins.upgrade import version
from engine_pins.upgrade.backends import versions_of
from engine_pins.upgrade.explain import at_lock_line
from engine_pins.upgrade.moves import AddBound
from engine_pins.upgrade.pipeline import Bump
from engine_pins.upgrade.plan import Goal, Plan
from engine_pins.upgrade.trial_memory import TrialMemory
from engine_pins.upgrade.user_files import UserFiles
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

_OBSTACLES = ("no-solution", "manual-edit", "bad-input")


@dataclass(frozen=True)
class Candidate:
    """One newer release, and what a bump to it would meet."""

    version: str
    resolves: bool | None
    """With every deliberate pin where it is. None with no lock, or if the index couldn't tell."""
    resolves_with_move: bool
    """It is known to resolve once `--move` lifts the blockers."""
    blockers: tuple[Finding, ...]
    """The deliberate pins in the way."""
    obstacles: tuple[Finding, ...]
    """What else keeps it from resolving. Without a lock, the companions that it leaves behind."""
    bounds: tuple[str, ...] | None
    """None where they weren't looked for: without a solution, or without the scan."""
    errors: tuple[Finding, ...]
    """New ones, in code, launches and the locked packages."""
    fixable: int
    """How many of the errors `--fix` would mend."""
    ready: bool
    """It needs no work by hand."""
    command: str
    """The bump to it, with the `--move` and the `--fix` that it needs."""


@dataclass(frozen=True)
class Outdated:
    """The newer releases of one package, oldest first."""

    package: str
    current: tuple[str, ...]
    releases: tuple[Candidate, ...]
    best: str | None
    """The newest release that needs no work by hand."""
    command: str | None
    """The bump to it."""


class Outlook:
    """Looks ahead for one package after another, and stages nothing. `report` grows as it does."""

    def __init__(
        self, workspace: Workspace, files: Files, resolver: Resolver, progress: Progress
    ) -> None:
        self._workspace, self._files, self._resolver = workspace, files, resolver
        self._progress = progress
        self._lock_sets = find_lock_sets(workspace, files, resolver)
        self._user_files = UserFiles(workspace, files, progress)
        self._memory = TrialMemory()
        self.report = workspace.notes

    def engines(self) -> list[str]:
        """Those that the workspace uses."""
        used = []
        for engine in self._workspace.engines:
            try:
                if self._current(engine):
                    used.append(engine)
            except InputError:
                continue
        if not used:
            hint = "name a package, as in `pins outdated torch`"
            raise InputError.at(None, None, "nothing in this workspace names an engine", hint)
        return used

    def of(self, goal: Goal) -> Outdated:
        """The goal's version is ignored."""
        current = self._current(goal.package)
        goals = [replace(goal, version=each) for each in self._newer(goal, current)]
        candidates = self._candidates(goals)
        if goal.scan:
            self._find_upcoming_breaks(goal)
        ready = [candidate for candidate in candidates if candidate.ready]
        if not ready:
            return Outdated(goal.package, current, tuple(candidates), None, None)
        return Outdated(
            goal.package, current, tuple(candidates), ready[-1].version, ready[-1].command
        )

    def _current(self, package: str) -> tuple[str, ...]:
        return version.old_versions(package, self._workspace, self._lock_sets, self._files)

    def _newer(self, goal: Goal, current: Sequence[str]) -> list[str]:
        views = list(version.indexes_for(goal, self._lock_sets, self._resolver.index).values())
        if goal.exclude_newer:
            views = [view.with_options(exclude_newer=goal.exclude_newer) for view in views]
        latest, hidden = version.choose_version(replace(goal, version="latest"), current, views)
        self.report += hidden
        if not current:
            return [latest]
        finals = version.final_versions(goal.package, views, ignore_cutoff=False)
        return [str(each) for each in finals if each > Version(current[-1])]

    def _candidates(self, goals: Sequence[Goal]) -> list[Candidate]:
        """uv searches ahead while the scan, which is bound by the processor, takes each in turn."""
        if not goals:
            return []
        label, candidates = f"Trying the releases of {goals[0].package}", []
        self._progress(label, 0, len(goals))
        # The first search fetches the index's pages, which the others then find in the cache.
        first = self._searched(goals[0])
        with ThreadPoolExecutor(default_workers()) as pool:
            try:
                rest = pool.map(self._searched, goals[1:])
                for bump in chain([first], rest):
                    candidates.append(self._finished(bump))
                    self._progress(label, len(candidates), len(goals))
            except BaseException:
                self._resolver.uv.stop()
                pool.shutdown(cancel_futures=True)
                raise
        return candidates

    def _searched(self, goal: Goal) -> Bump:
        bump = Bump(self._workspace, self._files.fork(), self._resolver, goal, no_progress)
        bump.user_files = self._user_files
        with bump.until_an_obstacle():
            bump.set_version(everywhere=False)
            bump.search(self._memory)
        return bump

    def _finished(self, bump: Bump) -> Candidate:
        with bump.until_an_obstacle():
            bump.derive_bounds()
            bump.stage_pins()
        steps = [bump.prove_blockers, bump.scan_user_files]
        if not bump.backends.leaders:
            # With nothing to resolve, the engine's own requirements say what conflicts.
            steps.append(bump.move_sites)
        for step in steps:
            with bump.until_an_obstacle():
                step()
        plan = bump.plan()
        failures = [item for item in plan.report.unchecked if item.could_not_look]
        faults = [item for item in plan.report.findings if item.code == "bad-input"]
        self.report += Report(tuple(faults), tuple(failures))
        return _candidate(plan, bump)

    def _find_upcoming_breaks(self, goal: Goal) -> None:
        """Releases of dependencies that the next refresh would take, and that break the engine."""
        found: dict[str, Finding] = {}
        for lock_set in self._lock_sets:
            if goal.package in lock_set.locked.by_name:
                for finding in self._upcoming_breaks(lock_set, goal):
                    found.setdefault(finding.message, finding)
        self.report += apply_ignores(Report(tuple(found.values())), self._workspace, self._files)

    def _upcoming_breaks(self, lock_set: LockSet, goal: Goal) -> list[Finding]:
        locked = versions_of(goal.package, lock_set)
        if not locked:
            return []
        goal = replace(goal, version=str(locked[-1]))
        lock = self._user_files.scanned_lock(lock_set, lock_set.locked, goal)
        # A refresh keeps to the bounds of earlier bumps too.
        allowed = dict(lock.allowed)
        for pin in lock_set.pins:
            if pin.is_auto_bound:
                allowed[pin.package] = (
                    allowed.get(pin.package, SpecifierSet()) & pin.entry.specifier
                )
        scan = upcoming_breaks(replace(lock, allowed=allowed), self._progress)
        self.report += scan.report
        findings = []
        for bound in (repair.bounds[0] for repair in scan.repairs):
            message = f"the next refresh of {bound.package} would break an import: {bound.reason}"
            home = lock_set.bounds_file(bound.importer)
            hint = f"add `{bound}` to {self._files.name(home) if home else 'the constraints'}"
            path = lock_set.top.output
            finding = Finding("broken-import", "warning", message, bound.package, path, None, hint)
            findings.append(at_lock_line(finding, self._workspace, self._files))
        return findings


def _candidate(plan: Plan, bump: Bump) -> Candidate:
    blockers, obstacles, errors = [], [], []
    for finding in plan.report.findings:
        if finding.code == "companion-behind":
            obstacles.append(finding)
        elif finding.severity != "error":
            continue
        elif finding.code == "blocker":
            blockers.append(finding)
        elif finding.code in _OBSTACLES:
            obstacles.append(finding)
        else:
            errors.append(finding)
    is_refused = bool(blockers) or any(item.code == "no-solution" for item in obstacles)
    fixable = sum(bool(error.fix) for error in errors)
    results = bump.agreement.results.values()
    is_resolved = bool(results) and all(result.is_resolved for result in results)
    bounds = tuple(move.new for move in plan.moves if isinstance(move, AddBound))
    goal = replace(bump.goal, fix=fixable > 0)
    was_tried = bool(bump.backends.leaders) and not plan.blocked
    return Candidate(
        version=plan.new,
        resolves=False if is_refused else was_tried or None,
        resolves_with_move=is_resolved and not obstacles,
        blockers=tuple(blockers),
        obstacles=tuple(obstacles),
        bounds=bounds if plan.scanned and was_tried else None,
        errors=tuple(errors),
        fixable=fixable,
        ready=not plan.blocked and not obstacles and fixable == len(errors),
        command=goal.command(move=[item.package for item in blockers if item.package]),
    )
