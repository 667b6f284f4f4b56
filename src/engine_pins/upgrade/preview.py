"""`pins check --with`: the steps of a bump that find its blockers, and no others."""

from dataclasses import replace

from engine_pins.findings import Report
from engine_pins.formats.entry import normalise
from engine_pins.index.access import Access
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.resolver import open_resolver
from engine_pins.upgrade.bump import Bump
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.plan import Goal
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def preview(
    workspace: Workspace,
    files: Files,
    access: Access,
    package: str,
    version: str,
    progress: Progress = no_progress,
) -> Report:
    goal = Goal(normalise(package), version, scan=False)
    with open_resolver(access) as resolver:
        bump = Bump(workspace, files.fork(), resolver, goal, progress)
        bump.resolve()
        if not bump.blocked:
            # Backends that can't share a repin show only when it is recorded.
            bump.record(Edits(bump.files))
        report = bump.plan().report
    findings = (
        replace(item, severity="warning")
        if (item.code, item.severity) == ("blocker", "note")
        else item
        for item in report.findings
    )
    return Report(tuple(findings), report.unchecked)
