"""`pins scan`: the user's code and launches, and if asked the packages' own imports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, Report, Unchecked
from engine_pins.progress import Progress
from engine_pins.scan.code.user_code import UserCode, imported_modules
from engine_pins.scan.components import Components
from engine_pins.scan.dependencies.installed import readable_entries
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.whole_lock import scan_lock, with_newest_dependencies
from engine_pins.scan.launch import LaunchScan
from engine_pins.scan.request import Setting, Settings
from engine_pins.scan.run import cause_of, engine_names, with_launches
from engine_pins.scan.supported import withhold_fixes
from engine_pins.scan.view.installation import Installation
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.walk import walk


def survey(
    workspace: Workspace,
    files: Files,
    settings: Settings,
    paths: Sequence[Path],
    progress: Progress,
    *,
    dependencies: bool = False,
) -> Report:
    """One cause is one finding, however many of the settings show it."""
    run = _Survey(workspace, files, paths, progress)
    run.unchecked += settings.unchecked
    for setting in settings.readable:
        run.user_files(setting)
        if dependencies:
            run.dependencies(setting)
    report = Report.merge([Report(tuple(run.findings), tuple(run.unchecked))])
    return apply_ignores(report, workspace, files)


class _Survey:
    """Gathers the findings of one setting after another, and does no work twice."""

    def __init__(
        self, workspace: Workspace, files: Files, paths: Sequence[Path], progress: Progress
    ) -> None:
        self.workspace = workspace
        self.files = files
        self.paths = paths
        self.progress = progress
        importable = walk(workspace.root, named=lambda name: name.endswith(".py"))
        self.code = UserCode(paths, files, importable)
        self.launches = LaunchScan(paths, files, progress)
        self.findings: list[Finding] = []
        self._between_packages: list[Finding] = []
        self.unchecked: list[Unchecked] = []
        self._done: set[object] = set()

    def user_files(self, setting: Setting) -> None:
        subjects = {name: setting.versions[name] for name in setting.subjects}
        if not self._is_new(*subjects.items(), *setting.earlier.items(), setting.index.target):
            return
        installation = Installation(setting.index, setting.versions, subjects)
        only = set(self.paths)
        if not setting.named:
            only = Components(self.workspace, self.files).running_engines(subjects, self.paths)
        of_others = set(self.paths) - only
        report = self.code.scan(installation, setting.earlier, self.progress, only=only)
        for engine in filter(subjects.get, engine_names(self.workspace)):
            releases = engine, subjects[engine], setting.earlier.get(engine)
            if self._is_new(*releases, frozenset(of_others)):
                launches = self.launches.check(setting.index, *releases, setting.versions)
                own = tuple(each for each in launches.findings if each.path not in of_others)
                report = with_launches(report, replace(launches, findings=own))
        report = withhold_fixes(report, self.workspace, self.files, setting.earlier, subjects)
        self.unchecked += report.unchecked
        known = {cause_of(finding) for finding in self.findings}
        self.findings += [each for each in report.findings if cause_of(each) not in known]

    def dependencies(self, setting: Setting) -> None:
        locked = setting.lock.entries if setting.lock else ()
        others = [entry for entry in locked if entry.name not in setting.subjects]
        entries, left_out = readable_entries(others, setting.index.target)
        self.unchecked += left_out
        versions = {name: entry.version or "" for name, entry in entries.items()}
        for name in setting.subjects if setting.lock else setting.versions:
            versions[name] = setting.versions[name]
        engines = [name for name in self.workspace.engines if name in versions]
        named = {**setting.inputs, **setting.subjects}
        user_modules = imported_modules(self.paths, self.files)
        lock = ScannedLock(setting.index, versions, engines, named, user_modules)
        lock, report = with_newest_dependencies(lock, setting.subjects, setting.versions)
        report += scan_lock(lock, self.progress)
        self.unchecked += report.unchecked
        told = {(each.code, each.package, each.subject) for each in self._between_packages}
        for finding in report.findings:
            if (finding.code, finding.package, finding.subject) not in told:
                self._between_packages.append(finding)
                self.findings.append(_at_the_lock(finding, setting))

    def _is_new(self, *work: object) -> bool:
        is_new = work not in self._done
        self._done.add(work)
        return is_new


def _at_the_lock(finding: Finding, setting: Setting) -> Finding:
    """The importer's line is in a wheel. The user's nearest is the one that locks the provider."""
    for entry in setting.lock.by_name.get(finding.package or "", ()) if setting.lock else ():
        if entry.version == setting.versions.get(entry.name):
            return replace(finding, path=entry.path, line=entry.line)
    return finding
