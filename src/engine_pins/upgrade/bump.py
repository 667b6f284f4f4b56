"""A bump from end to end. It only stages: writing every file or none is the caller's step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, Report, Unchecked
from engine_pins.index.access import Access
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve import pre_hooks
from engine_pins.resolve.resolver import Resolver, open_resolver
from engine_pins.upgrade import beyond_locks, relock
from engine_pins.upgrade.agree import Agreement, agree
from engine_pins.upgrade.blockers import blocker_findings, with_move_hints
from engine_pins.upgrade.declared import change_declarations
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.knock_on import knock_on_blockers
from engine_pins.upgrade.losses import lost_extras, lost_to_overrides
from engine_pins.upgrade.overrides import presumed_versions
from engine_pins.upgrade.plan import Goal, Plan, Record
from engine_pins.upgrade.repins import Recorder
from engine_pins.upgrade.retreats import with_retreats
from engine_pins.upgrade.settle import Unsolvable, Wishes
from engine_pins.upgrade.stacks import Stack, stacks_of
from engine_pins.upgrade.version import check_moves, choose_version, old_versions
from engine_pins.workspace.discover import load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

_MAX_SCAN_ROUNDS = 4


def plan_bump(
    workspace: Workspace, files: Files, access: Access, goal: Goal, progress: Progress = no_progress
) -> Plan:
    """Stage the whole bump in `files`. If the plan is blocked, what is staged must be dropped."""
    with open_resolver(access) as resolver:
        bump = Bump(workspace, files, resolver, goal, progress)
        bump.resolve()
        if not bump.blocked:
            bump.finish()
        return bump.plan()


class Bump:
    """The steps of one bump, and what they have found so far."""

    def __init__(
        self, workspace: Workspace, files: Files, resolver: Resolver, goal: Goal, progress: Progress
    ) -> None:
        self.files, self.resolver, self.progress = files, resolver, progress
        self.report = workspace.notes + pre_hooks.prepare(
            workspace.locks, files, run=goal.run_hooks
        )
        self.records: list[Record] = []
        self.blocked = False
        self.agreement = Agreement({})
        self.workspace = workspace
        self.stacks = stacks_of(workspace, files)
        self.digests = relock.input_digests(workspace, files)
        self.before = beyond_locks.installations(workspace, files)
        self.old = old_versions(goal.package, workspace, self.stacks, files)
        check_moves(goal.move, workspace, files)
        self.presumed = {s.top.output: presumed_versions(s, resolver) for s in self.stacks}
        if goal.exclude_newer:
            from engine_pins.workspace.cutoff import stage_cutoff

            stage_cutoff(workspace, files, goal.exclude_newer)
            self._reload()
        version, notes = choose_version(goal.package, goal.version, self._views(goal))
        self.goal = replace(goal, version=version)
        self.report += notes

    def resolve(self) -> None:
        """Change the declared version, and find what blocks it on each backend."""
        index = self.resolver.index
        self.records, refusals = change_declarations(self.stacks, self.goal, self.files, index)
        self._add(refusals)
        if not self.blocked:
            self._reload()
            # First, since another lock may be compiled from the pyproject.toml that this edits.
            self._bump_uv_projects()
            self._agree({})
            if self.agreement.is_blocked:
                self._add(
                    knock_on_blockers(
                        self.stacks,
                        self.agreement,
                        self.goal,
                        self.resolver,
                        self.files,
                        self.progress,
                    )
                )

    def finish(self) -> None:
        """Derive bounds, record what moved, compile, and turn to the files beyond the locks."""
        edits = Edits(self.files)
        if self.goal.scan:
            self._derive_bounds(edits)
        if not self.blocked:
            self.record(edits)
        if not self.blocked:
            edits.stage()
            self._relock()
        if self.blocked:
            return
        workspace, files, goal = self.workspace, self.files, self.goal
        lost = lost_extras(self.report.changes, workspace, files, self.resolver.index)
        self.report = Report.merge([self.report, *lost])
        pre_hooks.stage_generated(workspace.locks, files)
        self.report += beyond_locks.move_sites(workspace, self.stacks, files, goal, self.old)
        if goal.scan:
            from engine_pins.upgrade.bounds import bounds_added

            self._add(bounds_added([r for r in self.records if r.path.suffix != ".toml"], files))
            self.report += beyond_locks.scan_user_files(
                workspace, files, self.resolver.index, goal, self.before, self.old, self.progress
            )
        else:
            self.report += Report(unchecked=(Unchecked("imports and launch options", "--no-scan"),))

    def record(self, edits: Edits) -> None:
        recorder = Recorder(self.stacks, self.agreement, self.goal, self.resolver, edits)
        recorder.record()
        self.records += recorder.records
        self._add(recorder.findings)
        for stack, settled in self.agreement.settled.items():
            self._add(lost_to_overrides(stack.overrides, stack.before, settled.chains))

    def plan(self) -> Plan:
        blockers = blocker_findings(self.agreement, self.goal)
        report = Report(tuple(blockers)) + self.report
        package, version = self.goal.package, self.goal.version
        if self.blocked:
            # No ignore can hide why nothing was written.
            report = replace(
                report, findings=with_move_hints(report.findings, self.goal), changes=()
            )
            return Plan(package, self.old, version, report, blocked=True)
        report = apply_ignores(report, self.workspace, self.files)
        report = replace(report, changes=with_retreats(report.changes, package))
        changed = tuple(self.files.changed)
        # A scan that could not look may have missed a bound, so its result is not written.
        blocked = report.could_not_look
        records = tuple(self.records)
        return Plan(package, self.old, version, report, records, changed, blocked, self.goal.scan)

    def _agree(self, wishes: Mapping[Stack, Wishes]) -> None:
        try:
            self.agreement = agree(self.stacks, self.goal, self.resolver, wishes, self.progress)
        except Unsolvable as error:
            self._add(error.findings)
            self.blocked = True
        self.blocked |= self.agreement.is_blocked

    def _bump_uv_projects(self) -> None:
        for spec in [spec for spec in self.workspace.locks if spec.source == "uv-project"]:
            from engine_pins.upgrade.uv_project import plan_uv_project

            goal, uv, index = self.goal, self.resolver.uv, self.resolver.index
            report, records = plan_uv_project(
                spec, self.files, uv, index, goal, self.workspace.engines, self.progress
            )
            self.records += records
            self.report += report
            self.blocked |= report.has_errors
            self._reload()

    def _derive_bounds(self, edits: Edits) -> None:
        from engine_pins.upgrade.bounds import Bounds

        bounds = Bounds(self.goal, self.workspace.engines, self.resolver.index, self.progress)
        for _ in range(_MAX_SCAN_ROUNDS):
            if self.blocked or not bounds.scan(self.agreement):
                break
            self._agree(bounds.wishes(self.stacks))
        records, findings = bounds.record(self.agreement, edits)
        self.records += records
        self.report += bounds.report + Report(tuple(findings))

    def _relock(self) -> None:
        self.workspace = workspace = load_workspace(self.files, self.workspace.chosen_config)
        compiled = relock.relock(
            workspace, self.files, self.resolver, self.agreement, self.digests, self.progress
        )
        self._add(compiled.findings)
        if not self.blocked:
            self._add(relock.unmoved(workspace, self.files, self.goal))
        if not self.blocked:
            self.report += relock.with_causes(compiled, self.agreement, self.goal, self.records)

    def _reload(self) -> None:
        """The edits so far may have changed the configuration itself."""
        self.workspace = load_workspace(self.files, self.workspace.chosen_config)
        self.stacks = [
            replace(stack, presumed=self.presumed.get(stack.top.output, {}))
            for stack in stacks_of(self.workspace, self.files)
        ]

    def _views(self, goal: Goal) -> dict[str, Index]:
        """The index as each lock that holds the package sees it."""
        index = self.resolver.index
        specs = [stack.top for stack in self.stacks if stack.holds(goal.package)]
        views = {
            self.files.name(s.output): index.for_lock(s) for s in specs or self.workspace.locks[:1]
        }
        return views or {"": index.with_options(exclude_newer=goal.exclude_newer)}

    def _add(self, findings: Iterable[Finding]) -> None:
        found = Report(tuple(findings))
        self.report += found
        self.blocked |= found.has_errors
