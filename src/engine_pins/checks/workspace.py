"""What concerns the whole workspace: a cut write, pre-hooks, and other places with a version."""

from collections.abc import Iterator

from engine_pins.checks.drift import check_drift
from engine_pins.checks.model import LockFinding, Result, Scope
from engine_pins.findings import Finding, Report
from engine_pins.workspace.transaction import pending_write


def check_workspace(scope: Scope) -> Iterator[Result]:
    workspace, files = scope.workspace, scope.files
    report = Report()
    if pending_write(workspace.root):
        message = "a run of pins was cut short while writing, so files may be part old, part new"
        hint = "run `pins compile`, which first finishes or undoes that write"
        report += Report((Finding("stale-lock", "error", message, hint=hint),))
    if specs := [checked.spec for checked in scope.locks if checked.spec.has_generated_inputs]:
        from engine_pins.resolve.pre_hooks import prepare

        report += prepare(specs, files, run=False)
    if scope.whole:
        report += workspace.notes + check_drift(workspace, files)
    elif not workspace.locks:
        report += Report(unchecked=workspace.notes.unchecked)
    for finding in report.findings:
        yield LockFinding(finding, workspace.root)
    yield from report.unchecked
