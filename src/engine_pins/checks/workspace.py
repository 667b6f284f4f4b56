"""What lies around the locks: a cut write, unseen inputs, and other places that name a version."""

from collections.abc import Iterator

from engine_pins.checks.drift import check_drift
from engine_pins.checks.model import Gap, LockFinding, Result, Scope
from engine_pins.findings import Finding, Report
from engine_pins.workspace.transaction import pending_write


def check_workspace(scope: Scope) -> Iterator[Result]:
    workspace, files = scope.workspace, scope.files
    if pending_write(workspace.root):
        message = "a run of pins was cut short while writing, so files may be part old, part new"
        hint = "run `pins compile`, which first finishes or undoes that write"
        yield LockFinding(Finding("stale-lock", "error", message, hint=hint), workspace.root)
    for checked in scope.locks:
        for path in checked.inputs.unread:
            # Generated inputs that are absent are listed with the pre-hooks.
            if path not in checked.spec.generated:
                yield Gap(files.name(path), "only a build can tell its requirements")
    specs = [checked.spec for checked in scope.locks if checked.spec.recipe]
    if specs:
        from engine_pins.resolve.pre_hooks import prepare

        yield from _results(prepare(specs, files, run=False), scope)
    if scope.whole:
        yield from _results(workspace.notes + check_drift(workspace, files), scope)
    elif not workspace.locks:
        yield from workspace.notes.unchecked


def _results(report: Report, scope: Scope) -> Iterator[Result]:
    yield from (LockFinding(finding, scope.workspace.root) for finding in report.findings)
    yield from report.unchecked
