"""The scan of the user's files that ends a bump."""

from collections.abc import Mapping
from dataclasses import replace

from engine_pins.checks.ignores import apply_ignores
from engine_pins.engines import known_engines
from engine_pins.findings import Finding, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.code.user_code import UserCode
from engine_pins.scan.components import Components
from engine_pins.scan.fixing import Fixed, stage_verified_fixes
from engine_pins.scan.launch import LaunchScan
from engine_pins.scan.supported import withhold_fixes
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.wording import counted
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.walk import walk


class UpgradeScanner:
    """Lists the user's files and finds their launches once, for any number of upgrades."""

    def __init__(
        self, workspace: Workspace, files: Files, progress: Progress = no_progress
    ) -> None:
        self._workspace = workspace
        self._files = files
        self._progress = progress
        paths = walk(workspace.root)
        self._code = UserCode(paths, files)
        self._launches = LaunchScan(paths, files, progress)

    def scan(self, index: Index, old: Mapping[str, str], new: Mapping[str, str]) -> Report:
        """What the user's code and launches gain in problems as these versions move.

        A package that `new` lacks has left the lock. Where only the engine's new version is
        known, `new` is `old` with that one changed.
        """
        workspace, files = self._workspace, self._files
        earlier = _moved_or_left(old, new)
        engines = [n for n in engine_names(workspace) if n in new and old.get(n) != new[n]]

        report = self._scan_code(index, old, new, engines)
        before = Report()
        if affected := {finding.path for finding in report.findings if finding.path}:
            installation = Installation(index, old, earlier)
            before = self._code.scan(installation, {}, self._progress, only=affected)
        for engine in engines:
            launches = self._launches.check(index, engine, new[engine], old.get(engine), new)
            report = with_launches(report, launches)
            if launches.findings and engine in old:
                before += self._launches.check_before(index, engine, new[engine], old[engine], old)

        report = _only_new(apply_ignores(report, workspace, files), before)
        return withhold_fixes(report, workspace, files, earlier, new)

    def _scan_code(
        self, index: Index, old: Mapping[str, str], new: Mapping[str, str], engines: list[str]
    ) -> Report:
        """Another component's code is judged against the engines alone."""
        code, earlier = self._code, _moved_or_left(old, new)
        own = Components(self._workspace, self._files).running_with(new, code.python)
        others = set(code.python) - own
        installation = Installation(index, new, dict.fromkeys((*engines, *earlier)))
        arrived, only = new.keys() - old, own.union(code.patches)
        report = code.scan(installation, earlier, self._progress, arrived=arrived, only=only)
        if others and engines:
            old_engines = {name: earlier[name] for name in engines if name in earlier}
            installation = Installation(index, new, engines)
            report += code.scan(installation, old_engines, self._progress, only=others)
        if others and earlier.keys() - engines:
            what = f"{counted(len(others), 'file')} against the other packages that moved"
            report += Report(unchecked=(Unchecked(what, "they are outside the lock's folder"),))
        return report


def scan_upgrade(
    workspace: Workspace,
    files: Files,
    index: Index,
    old: Mapping[str, str],
    new: Mapping[str, str],
    progress: Progress = no_progress,
) -> Report:
    return UpgradeScanner(workspace, files, progress).scan(index, old, new)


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


def engine_names(workspace: Workspace) -> list[str]:
    """Those whose launches are checked when they move or are named."""
    return list(dict.fromkeys((*workspace.engines, *known_engines())))


def with_launches(report: Report, launches: Report) -> Report:
    """A keyword of an engine's class is both a call's and a launch's. The latter says more."""
    places = {(each.path, each.line, each.column) for each in launches.findings if each.column}
    findings = []
    for each in report.findings:
        if each.code != "broken-call" or (each.path, each.line, each.column) not in places:
            findings.append(each)
    return replace(report, findings=tuple(findings)) + launches


def cause_of(finding: Finding) -> tuple[object, ...]:
    """What a finding has in common with itself in another release."""
    return finding.code, finding.path, finding.line, finding.subject


def _moved_or_left(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    return {name: version for name, version in old.items() if new.get(name) != version}


def _only_new(report: Report, before: Report) -> Report:
    """The errors that are left out are counted. What was a warning and is now an error is new."""
    known = {(cause_of(finding), finding.severity) for finding in before.findings}
    new, inherited_errors = [], 0
    for finding in report.findings:
        cause = cause_of(finding)
        if (cause, finding.severity) not in known and (cause, "error") not in known:
            new.append(finding)
        elif finding.severity == "error":
            inherited_errors += 1
    unchecked = list(report.unchecked)
    if inherited_errors:
        what = f"{counted(inherited_errors, 'error')} that your files had before this bump"
        unchecked.append(Unchecked(what, "`pins scan` lists them"))
    return replace(report, findings=tuple(new), unchecked=tuple(unchecked))
