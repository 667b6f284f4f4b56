"""`pins check --with`: the steps of a bump that find its blockers, and no others."""

from dataclasses import replace

from engine_pins.findings import Report
from engine_pins.formats.entry import normalise
from engine_pins.index.access import Access
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.resolver import open_resolver
from engine_pins.upgrade.pipeline import Bump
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
    """A pin that the bump would move by itself is a warning here."""
    goal = Goal(normalise(package), version, scan=False)
    with open_resolver(access) as resolver:
        bump = Bump(workspace, files.fork(), resolver, goal, progress)
        with bump.until_an_obstacle():
            bump.set_version()
            bump.search()
            # Backends that can't share a repin show only when it is staged.
            bump.stage_pins()
        report = bump.plan().report
    findings = []
    for finding in report.findings:
        is_movable = (finding.code, finding.severity) == ("blocker", "note")
        findings.append(replace(finding, severity="warning") if is_movable else finding)
    return Report(tuple(findings), report.unchecked)
