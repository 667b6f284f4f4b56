"""A bump from end to end. It only stages: writing every file or none is the caller's step."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import CouldNotLook, Finding, InputError, Report, Unchecked
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve import pre_hooks
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade import explain, losses, version
from engine_pins.upgrade.agree import Agreement, agree
from engine_pins.upgrade.backends import Backends
from engine_pins.upgrade.inputs import InputEdits, MovedPins, set_declared_versions
from engine_pins.upgrade.moves import Move
from engine_pins.upgrade.plan import Goal, Plan
from engine_pins.upgrade.policy import Aim
from engine_pins.upgrade.relock import Relock
from engine_pins.upgrade.search import Unsolvable, proven_blockers
from engine_pins.upgrade.site_steps import SiteSteps
from engine_pins.upgrade.trial_memory import TrialMemory
from engine_pins.workspace.discover import load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

if TYPE_CHECKING:
    from engine_pins.upgrade.user_files import UserFiles


def plan_bump(
    workspace: Workspace,
    files: Files,
    resolver: Resolver,
    goal: Goal,
    progress: Progress = no_progress,
) -> Plan:
    """Stage the whole bump in `files`. A blocked plan still tells all that could be learnt."""
    bump = Bump(workspace, files, resolver, goal, progress)
    with bump.until_an_obstacle():
        bump.set_version()
        bump.search()
        bump.derive_bounds()
        bump.stage_pins()
        bump.stage_locks()
    for step in (bump.move_sites, bump.prove_blockers, bump.scan_user_files):
        with bump.until_an_obstacle():
            step()
    return bump.plan()


class _Stop(Exception):
    """The locks can't be worked on, for a reason that is in the report already."""


class Bump:
    """The steps of one bump, and what they have found so far."""

    def __init__(
        self, workspace: Workspace, files: Files, resolver: Resolver, goal: Goal, progress: Progress
    ) -> None:
        """Raises InputError for a package, a version or a name that is wrong."""
        self.workspace, self.files, self.resolver = workspace, files, resolver
        self.progress = progress
        self.report = workspace.notes + pre_hooks.prepare(
            workspace.locks, files, run=goal.run_hooks
        )
        self.moves: list[Move] = []
        self.blocked = False
        self.agreement = Agreement()
        self._relock = Relock(workspace, files, resolver, progress)
        self._stops: list[Finding] = []
        self._fixed: tuple[Finding, ...] = ()
        self.backends = Backends(workspace, files, resolver, goal)
        self.old = version.old_versions(goal.package, workspace, self.backends.chosen, files)
        version.check_moves(goal.move, workspace, self.backends.all)
        if goal.exclude_newer:
            from engine_pins.locks.cutoff import stage_cutoff

            stage_cutoff(workspace, files, goal.exclude_newer)
            self._reload()
        views = version.indexes_for(goal, self.backends.chosen, resolver.index)
        chosen, notes = version.choose_version(goal, self.old, views.values())
        self.goal = replace(goal, version=chosen)
        self.report += notes
        self._edits = InputEdits(files, self.goal)

    @contextmanager
    def until_an_obstacle(self) -> Iterator[None]:
        """An obstacle ends the steps inside and blocks the bump, but those after it still run."""
        try:
            yield
        except _Stop:
            self.blocked = True
        except Unsolvable as error:
            with self.until_an_obstacle():
                self._relock.verify_failure(error, self.goal)
                self._add(explain.unsolvable_findings(error, self.goal))
        except version.NoSuchRelease:
            raise
        except InputError as error:
            self._add(error.problems)
        except CouldNotLook as error:
            self.report += Report(unchecked=(error.unchecked,))
            self.blocked = True

    def set_version(self, everywhere: bool = True) -> None:
        """Put the new version into the URLs, requirements and overrides that hold the old one."""
        held = self.backends.hold_behind(self.goal)
        self._add(held.values())
        set_declared_versions(self._edits, self.backends.chosen, self.backends.left_out, [*held])
        is_editable = self._stage_edits()
        urls, can_resolve = self._sites(everywhere).move_urls()
        self._take(*urls)
        self._reload()
        if not (is_editable and can_resolve):
            raise _Stop
        # Only now, since an index's URL may hold the version.
        version.require_release(self.goal, self.backends.leaders, self.resolver.index)

    def search(self, memory: TrialMemory | None = None) -> None:
        """Find each backend's smallest change, and bring the backends to agree."""
        backends = self.backends
        aims = {s: backends.aim(s, self.goal, backends.before(s)) for s in backends.all}
        agreement = self._agree({s: replace(aim, memory=memory) for s, aim in aims.items()})
        self._relock.verify_pins(agreement, self.goal)
        self.agreement = agreement
        self.blocked |= bool(self.agreement.blockers)

    def derive_bounds(self) -> None:
        if self.blocked or not self.goal.scan or not self.agreement.results:
            return
        from engine_pins.upgrade.bounds import Bounds

        bounds = Bounds(self.agreement, self._agree, self.user_files, self.goal, self.progress)
        bounds.derive()
        bounds.record(self._edits)
        self.agreement = bounds.agreement
        self.report += bounds.report

    def stage_pins(self) -> None:
        MovedPins(self._edits, self.agreement).record()
        self._stage_edits()
        if not self.blocked:
            for lock_set, result in self.agreement.results.items():
                self._add(losses.lost_to_overrides(result, self.agreement.aims[lock_set].before))

    def stage_locks(self) -> None:
        if self.blocked:
            return
        self.workspace = load_workspace(self.files, self.workspace.chosen_config)
        compiled = self._relock.stage(
            self.workspace, self.agreement, self.goal, self.backends.leaders
        )
        self._add(compiled.findings)
        if self.blocked:
            return
        changes = explain.with_causes(compiled.changes, self.agreement, self.goal, self.moves)
        self.report += Report(unchecked=compiled.unchecked, changes=changes)
        self.report += losses.lost_extras(self.agreement)
        self._add(explain.bounds_added(self.moves, self.files))
        pre_hooks.stage_generated(self.workspace.locks, self.files)
        self._stage_exports()

    def _stage_exports(self) -> None:
        """Loading lists each export as not checked, which one that is made again has been."""
        self._take(*self._sites().refresh_exports(self.resolver.uv))
        remade = set(map(self.files.name, self.files.changed))
        unchecked = tuple(item for item in self.report.unchecked if item.what not in remade)
        self.report = replace(self.report, unchecked=unchecked)

    def move_sites(self) -> None:
        """Images, scripts and whatever else carries the version."""
        self._take(*self._sites().move_versions(self.backends, self.report.changes))

    def prove_blockers(self) -> None:
        """Where uv gave no answer, metadata may still name the pins that are in the way."""
        if self.agreement.results:
            return
        # Only an engine is public. Under a private name, the default index has a stranger's code.
        if self.goal.package in self.workspace.engines:
            self.report += self.backends.read_past_their_indexes(self.goal)
        for lock_set in self.backends.leaders:
            aim = self.backends.aim(lock_set, self.goal, lock_set.locked)
            proven = proven_blockers(lock_set, aim)
            self.agreement.blockers.update(dict.fromkeys(proven.blockers, proven))

    def scan_user_files(self) -> None:
        if not self.goal.scan:
            self.report += Report(unchecked=(Unchecked("imports and launch options", "--no-scan"),))
            return
        from engine_pins.upgrade.user_files import upgrades_to_scan

        solutions: dict[LockSet, Solution | None] = dict.fromkeys(self.backends.leaders)
        if not self.blocked:
            solutions = {each: result.solution for each, result in self.agreement.results.items()}
        # Code that must also run on a backend that stays behind can't be rewritten for this one.
        stays = any(s.holds(self.goal.package) for s in self.backends.left_out)
        may_fix = self.goal.fix and not self.blocked and not stays
        old = self.old[-1] if self.old else None
        for upgrade in upgrades_to_scan(solutions, self.goal, old, self.resolver.index):
            if may_fix and not self._fixed:
                report, self._fixed = self.user_files.fix(upgrade)
            else:
                report = self.user_files.scan(upgrade)
            self.report += report

    def plan(self) -> Plan:
        goal = self.goal
        blockers = explain.blocker_findings(self.agreement, goal)
        placed = (explain.at_lock_line(f, self.workspace, self.files) for f in self.report.findings)
        report = replace(self.report, findings=(*blockers, *placed))
        # A scan that could not look may have missed a bound, so its result is not written.
        blocked = self.blocked or report.could_not_look
        visible = set(apply_ignores(report, self.workspace, self.files).findings)
        # No ignore can hide why nothing is written.
        visible.update(self._stops, (item for item in blockers if item.severity == "error"))
        shown = [item for item in report.findings if item in visible]
        findings, command = explain.with_move_hints(shown, goal)
        return Plan(
            goal.package,
            self.old,
            goal.version,
            replace(report, findings=findings),
            tuple(self.moves),
            tuple(self.files.changed),
            blocked,
            goal.scan,
            self._fixed,
            command,
        )

    @cached_property
    def user_files(self) -> "UserFiles":
        """The scan's modules are imported late, since `--no-scan` needs none."""
        from engine_pins.upgrade.user_files import UserFiles

        return UserFiles(self.workspace, self.files, self.progress)

    def _sites(self, everywhere: bool = True) -> SiteSteps:
        """A package that is no engine is followed only through the locks' own inputs."""
        workspace = self.workspace if everywhere else replace(self.workspace, engines=())
        return SiteSteps(workspace, self.files, self.resolver.index, self.goal, self.old)

    def _agree(self, aims: Mapping[LockSet, Aim]) -> Agreement:
        return agree(aims, self.backends.leaders, self.resolver, self.progress)

    def _stage_edits(self) -> bool:
        """Whether every edit could be made."""
        edits, self._edits = self._edits, InputEdits(self.files, self.goal)
        edits.edits.stage()
        self.moves += edits.moves
        self._add(edits.findings)
        return not Report(tuple(edits.findings)).has_errors

    def _reload(self) -> None:
        """The edits so far may have changed the configuration itself."""
        self.workspace = load_workspace(self.files, self.workspace.chosen_config)
        self.backends.reload(self.workspace)

    def _take(self, moves: Iterable[Move], report: Report) -> None:
        self.moves += moves
        self.report += report

    def _add(self, findings: Iterable[Finding]) -> None:
        """An error blocks the bump."""
        found = Report(tuple(findings))
        self.report += found
        self._stops += [item for item in found.findings if item.severity == "error"]
        self.blocked |= found.has_errors
