"""The scan of the user's files that ends a bump."""

from collections.abc import Mapping
from dataclasses import replace

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.code.user_code import scan_code
from engine_pins.scan.code.user_files import is_python
from engine_pins.scan.fixing import Fixed, stage_verified_fixes
from engine_pins.scan.launch import LaunchScan
from engine_pins.scan.supported import withhold_fixes
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.wording import counted
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.walk import walk


def scan_upgrade(
    workspace: Workspace,
    files: Files,
    index: Index,
    old: Mapping[str, str],
    new: Mapping[str, str],
    progress: Progress = no_progress,
) -> Report:
    """What the user's code and launches gain in problems as these versions move."""
    moved = {name: old[name] for name in new if name in old and old[name] != new[name]}
    engines = [name for name in workspace.engines if name in new and old.get(name) != new[name]]
    paths = walk(workspace.root)
    code = [path for path in paths if is_python(path)]

    installation = Installation(index, new, dict.fromkeys((*engines, *moved)))
    scan = scan_code(code, files, installation, moved, progress)
    inherited: list[Finding] = []
    if affected := sorted({path for path, *_ in scan.findings}):
        before = scan_code(affected, files, Installation(index, old, moved), {}, progress)
        inherited += (scan.findings.pop(c) for c in before.findings if c in scan.findings)

    reports = [scan.report]
    launches = LaunchScan(paths, files, progress)
    for engine in engines:
        report = launches.check(index, engine, new[engine], old.get(engine))
        if report.findings and engine in old:
            known = launches.check_before(index, engine, new[engine], old[engine])
            seen = {launch_cause(finding) for finding in known.findings}
            inherited += (f for f in report.findings if launch_cause(f) in seen)
            fresh = (f for f in report.findings if launch_cause(f) not in seen)
            report = replace(report, findings=tuple(fresh))
        reports.append(report)
    left = apply_ignores(Report(tuple(inherited)), workspace, files).findings
    if errors := sum(finding.severity == "error" for finding in left):
        what = f"{counted(errors, 'error')} that your files had before this bump"
        reports.append(Report(unchecked=(Unchecked(what, "`pins scan` lists them"),)))
    report = apply_ignores(Report.merge(reports), workspace, files)
    return withhold_fixes(report, workspace, files, moved, new)


def fix_upgrade(
    workspace: Workspace,
    files: Files,
    index: Index,
    old: Mapping[str, str],
    new: Mapping[str, str],
    progress: Progress = no_progress,
) -> Fixed:
    """As `scan_upgrade`, and stage in `files` the fixes that a second scan bears out."""

    def scan(edited: Files) -> Report:
        return scan_upgrade(workspace, edited, index, old, new, progress)

    return stage_verified_fixes(scan, files)


def launch_cause(finding: Finding) -> tuple[object, ...]:
    """What a launch finding has in common with itself in another release."""
    subject = finding.message.split("`")[1:2]
    return finding.code, finding.path, finding.line, *subject
