"""Compiling the locks that a bump reaches, and verifying what moved."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.checks.ignores import is_ignored
from engine_pins.findings import Finding, Report
from engine_pins.locks.compile import changes_in, compile_locks
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.progress import Progress
from engine_pins.resolve.evidence import Evidence
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.request import Request
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.search import Unsolvable
from engine_pins.workspace.digest import inputs_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import downstream
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


class Relock:
    """Made before the first edit, so that it can tell which locks the edits touch."""

    def __init__(
        self, workspace: Workspace, files: Files, resolver: Resolver, progress: Progress
    ) -> None:
        self._old_specs, self._before = workspace.by_output, files.fork()
        self._files, self._resolver, self._progress = files, resolver, progress

    def stage(
        self, workspace: Workspace, agreement: Agreement, goal: Goal, leaders: Sequence[LockSet]
    ) -> Report:
        """Hold each lock to its solution, so that nothing else can move."""
        files = self._files.fork()
        versions: dict[Path, dict[str, str]] = {}
        for lock_set, result in agreement.results.items():
            for path, own in lock_set.hold(result.solution, files).items():
                versions[path] = {**own, **versions.get(path, {})}
        due = [spec for spec in workspace.locks if spec.output in versions or self._is_edited(spec)]
        specs = downstream(workspace, due)
        request = Request(versions=versions, named=goal.move | {goal.package})
        report = compile_locks(
            specs,
            files,
            self._resolver,
            request,
            progress=self._progress,
            is_ignored=lambda finding: is_ignored(finding, workspace, files),
        )
        if report.has_errors:
            return report
        changes = []
        for spec in specs:
            self._evidence(goal).verify(spec, files)
            changes += changes_in(spec, self._before.lock(spec.output), files.lock(spec.output))
        for path, data in files.changed.items():
            self._files.stage(path, data)
        unmoved = [finding for each in leaders for finding in _unmoved(each, files, goal)]
        return replace(report, changes=tuple(changes)) + Report(tuple(unmoved))

    def verify_pins(self, agreement: Agreement, goal: Goal) -> None:
        """Raises CouldNotLook if a pin seems to be in the way because its release is missing."""
        for lock_set, result in agreement.results.items():
            names = {pin.package for pin in (*result.moved, *result.blockers)}
            self._evidence(goal).verify_packages(lock_set.top, self._files, names)

    def verify_failure(self, error: Unsolvable, goal: Goal) -> None:
        """Raises CouldNotLook if what looks like a conflict is a locked release that is missing."""
        self._evidence(goal).verify_failure(error.lock_set.top, self._files, error.failure)

    def _evidence(self, goal: Goal) -> Evidence:
        return Evidence(self._resolver, self._before, goal.move | {goal.package})

    def _is_edited(self, spec: LockSpec) -> bool:
        lock = self._before.lock(spec.output)
        if lock is None:
            return False
        states = ((self._old_specs.get(spec.output, spec), self._before), (spec, self._files))
        return len({inputs_digest(s, read_inputs(s, f), f, lock) for s, f in states}) > 1


def _unmoved(lock_set: LockSet, files: Files, goal: Goal) -> list[Finding]:
    """uv can exit 0 with the package where it was."""
    wanted = exact_pin(goal.package, goal.version)
    findings = []
    for spec in lock_set.specs:
        lock = files.lock(spec.output)
        entries = [e for e in lock.by_name.get(goal.package, ()) if e.version] if lock else []
        if entries and not any(wanted.allows(entry.version or "") for entry in entries):
            message = f"{goal.package} stayed at {entries[0].version} in {files.name(spec.output)}"
            hint = f"`pins why {goal.package}` shows what holds it"
            findings.append(entries[0].finding("no-solution", "error", message, hint))
    return findings
