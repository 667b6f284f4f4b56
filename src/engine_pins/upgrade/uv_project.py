"""The bump of a uv project: its pyproject.toml edited, and uv.lock remade with `uv lock`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from engine_pins.findings import Change, Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock, lock_changes
from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.specifiers import move_requirement
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.put_back import put_back
from engine_pins.resolve.unavailable import why_unavailable
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.losses import lost_to_overrides
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.retreats import no_retreat
from engine_pins.upgrade.uv_project_blockers import Blockers
from engine_pins.upgrade.uv_project_trials import DROPPED, Trial, Trials
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec


def plan_uv_project(
    spec: LockSpec,
    files: Files,
    uv: Uv,
    index: Index,
    goal: Goal,
    engines: Sequence[str] = (),
    progress: Progress = no_progress,
) -> tuple[Report, list[Record]]:
    """Stage the edited pyproject.toml files and the new uv.lock, or else return errors."""
    trials = Trials(spec, files, uv, exact_pin(goal.package, goal.version), progress)
    bump = _Bump(trials, index, goal)
    trial = bump.resolve()
    if isinstance(trial, Report):
        return trial, []
    scan = None
    if goal.scan:
        from engine_pins.upgrade.uv_project_bounds import BoundScan

        importers = [*dict.fromkeys([goal.package, *engines])]
        scan = BoundScan(trials, bump.blockers, index, importers, progress)
        bounded = scan.apply(trial)
        trial = trial if bounded is trial else bump.without_bystanders(bounded)
    # Only now, because a bound may have moved a blocker again.
    bump.blockers.rewrite(trial)
    final = trials.exact(trial)
    if final is None:
        return bump.conflict(), []
    old = files.lock(spec.output)
    trials.stage(files, {}, final)
    overrides, before = trials.root.entries("override"), trials.old.solution.versions
    lost = lost_to_overrides(overrides, before, bump.blockers.chains(final))
    report = Report((*bump.blockers.findings(), *lost), changes=tuple(bump.changes(old, final)))
    return report + (scan.report() if scan else Report()), list(bump.records())


class _Bump:
    def __init__(self, trials: Trials, index: Index, goal: Goal) -> None:
        self._trials, self._spec, self._index, self._goal = trials, trials.spec, index, goal
        self._own = [item for item in trials.declared if item.entry.name == goal.package]
        self.blockers = Blockers(trials, index, goal)

    def resolve(self) -> Trial | Report:
        """A lock at the new version, with the edits for it left in the trials, or why not."""
        trials, blockers, wanted = self._trials, self.blockers, self._trials.goal
        old = next(reversed(trials.old.versions(wanted.name)), None)
        if not self._own and not old:
            return Report()
        if why := why_unavailable(self._index, self._spec, wanted):
            return self._no_solution(*why)
        trials.edits |= {i: move_requirement(i.text, old, self._goal.version) for i in self._own}
        trial = trials.attempt() or blockers.lift_limits()
        if trial is None:
            return self.conflict()
        if old and not trial.versions(wanted.name):
            trial, _ = self._without_retreats(trial)
        if not any(map(wanted.allows, trial.versions(wanted.name))):
            hint = "if it comes from a URL, a path or git, change that source by hand"
            if old and not self._own:
                hint = f"uv does without it: add {wanted.name} to the dependencies to see why"
            return self._no_solution(f"uv did not lock {wanted}", hint)
        if not blockers.refused:
            trial = self.without_bystanders(trial)
        has_lifted = blockers.lift_overrides(trial)
        if blockers.refused:
            return Report(tuple(blockers.findings()))
        if not has_lifted:
            return trial
        trial = trials.attempt(start=trial)
        return self.without_bystanders(trial) if trial else self.conflict()

    def without_bystanders(self, start: Trial) -> Trial:
        """uv moves more than it must, so put back each locked version that can return."""

        def moved(trial: Trial) -> list[Entry]:
            pins = self._trials.old.solution.entries
            return [pin for pin in pins if pin.name != self._goal.package and not trial.keeps(pin)]

        def attempt(pins: Sequence[Entry]) -> Trial | None:
            if any(map(self.blockers.rules_out, pins)):
                return None
            trial = self._trials.attempt(pins=pins, start=start)
            is_better = trial and set(moved(trial)) <= set(candidates)
            return trial if trial and is_better and all(map(trial.solution.meets, floors)) else None

        start, floors = self._without_retreats(start)
        candidates = moved(start)
        return put_back(candidates, attempt, lambda pin, trial: trial.keeps(pin), start)[0]

    def _without_retreats(self, start: Trial) -> tuple[Trial, list[Entry]]:
        """Take forward each package that needn't go back, and give the floors that then hold."""
        floors = no_retreat(self._trials.old.solution.versions, start.solution, self._goal)
        for floor in floors:
            if not start.solution.meets(floor) and not self.blockers.rules_out(floor):
                held = [floor, *filter(start.solution.meets, floors)]
                trial = self._trials.attempt(pins=[floor], start=start)
                start = trial if trial and all(map(trial.solution.meets, held)) else start
        return start, [*filter(start.solution.meets, floors)]

    def changes(self, old: Lock | None, trial: Trial) -> Iterator[Change]:
        chains, path = self.blockers.chains(trial), self._spec.output
        bounded = {bound.name: bound.reason for bound in self._trials.bounds}

        def why(change: Change) -> str | None:
            name, versions = change.package, self._trials.old.versions(change.package)
            if name == self._goal.package:
                return "asked for"
            if change.new in (None, change.old):
                return None
            if not versions:
                return f"needed by {' -> '.join(chains.path(name)[:-1]) or 'the project'}"
            cause = chains.cause(exact_pin(name, versions[-1]))
            return str(cause) if cause else bounded.get(name)

        for change in lock_changes(old, self._trials.files.lock(path), path):
            yield replace(change, backend=self._spec.backend, why=why(change))

    def records(self) -> Iterator[Record]:
        for item, text in self._trials.edits.items():
            entry, cause = item.entry, self.blockers.causes.get(item)
            reason = str(cause) if cause else None
            if text == DROPPED:
                reason = reason or "the scan finds no break without it"
                yield Record("bound", entry.name, entry.path, str(entry), None, reason)
            elif text != item.text:
                new = str(parse_entry(text, entry.path, entry.line))
                kind: Literal["declared", "pin"] = "declared" if item in self._own else "pin"
                yield Record(kind, entry.name, entry.path, str(entry), new, reason)
        for bound in self._trials.bounds:
            yield Record("bound", bound.name, bound.path, None, str(bound), bound.reason)

    def conflict(self) -> Report:
        return self._no_solution(
            f"{self._trials.goal} can't be locked. {self._trials.failure.quoted}"
        )

    def _no_solution(self, message: str, hint: str | None = None) -> Report:
        place = self._own[0].entry if self._own else self._spec.origin
        package = self._goal.package
        return Report(
            (Finding("no-solution", "error", message, package, place.path, place.line, hint),)
        )
