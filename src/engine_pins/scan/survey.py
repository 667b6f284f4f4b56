"""`pins scan`: the user's code and launches, and if asked the packages' own imports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, InputError, Report, Unchecked
from engine_pins.index.client import UnknownPackage
from engine_pins.progress import Progress
from engine_pins.scan.code.user_code import imported_modules, scan_code
from engine_pins.scan.code.user_files import is_python
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.whole_lock import scan_lock, with_newest_dependencies
from engine_pins.scan.launch import LaunchScan
from engine_pins.scan.request import Setting
from engine_pins.scan.run import launch_cause
from engine_pins.scan.view.installation import Installation
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def survey(
    workspace: Workspace,
    files: Files,
    settings: Sequence[Setting],
    paths: Sequence[Path],
    progress: Progress,
    *,
    dependencies: bool = False,
) -> Report:
    """One cause is one finding, however many of the settings show it."""
    run = _Survey(workspace, files, paths, progress)
    for setting in settings:
        _require_named(setting)
        run.user_files(setting)
        if dependencies:
            run.dependencies(setting)
    report = Report.merge([Report(tuple(run.findings.values()), tuple(run.unchecked))])
    return apply_ignores(report, workspace, files)


class _Survey:
    def __init__(
        self, workspace: Workspace, files: Files, paths: Sequence[Path], progress: Progress
    ) -> None:
        self.engines, self.files, self.paths = workspace.engines, files, paths
        self.progress = progress
        self.launches = LaunchScan(paths, files, progress)
        self.findings: dict[object, Finding] = {}
        self.unchecked: list[Unchecked] = []
        self._done: set[object] = set()

    def user_files(self, setting: Setting) -> None:
        subjects = {name: setting.versions[name] for name in setting.subjects}
        if not self._is_new(*subjects.items(), *setting.earlier.items(), setting.index.target):
            return
        code = [path for path in self.paths if is_python(path)]
        installation = Installation(setting.index, setting.versions, subjects)
        scan = scan_code(code, self.files, installation, setting.earlier, self.progress)
        for place, finding in scan.findings.items():
            self.findings.setdefault(place, finding)
        self.unchecked += scan.unchecked
        for engine in (name for name in self.engines if name in subjects):
            releases = engine, subjects[engine], setting.earlier.get(engine)
            if self._is_new(*releases):
                report = self.launches.check(setting.index, *releases)
                self.unchecked += report.unchecked
                known = set(self.findings)
                for position, finding in enumerate(report.findings):
                    if (cause := launch_cause(finding)) not in known:
                        self.findings[(cause, position) if cause in self.findings else cause] = (
                            finding
                        )

    def dependencies(self, setting: Setting) -> None:
        engines = [name for name in self.engines if name in setting.versions]
        named = {**setting.inputs, **setting.subjects}
        user_modules = imported_modules(self.paths, self.files)
        lock = ScannedLock(setting.index, setting.versions, engines, named, user_modules)
        lock, report = with_newest_dependencies(lock, setting.subjects)
        report += scan_lock(lock, self.progress)
        self.unchecked += report.unchecked
        told = {(it.code, it.package, it.subject) for it in self.findings.values()}
        for finding in report.findings:
            if (finding.code, finding.package, finding.subject) not in told:
                self.findings[finding] = _at_the_lock(finding, setting)

    def _is_new(self, *work: object) -> bool:
        is_new = work not in self._done
        self._done.add(work)
        return is_new


def _require_named(setting: Setting) -> None:
    """Asking by name for a release that the index lacks is bad usage."""
    asked = [*((name, setting.versions[name]) for name in setting.named), *setting.earlier.items()]
    for name, version in asked:
        try:
            setting.index.open(name, version)
        except UnknownPackage as error:
            raise InputError.at(None, None, str(error)) from error


def _at_the_lock(finding: Finding, setting: Setting) -> Finding:
    """The importer's line is in a wheel. The user's nearest is the one that locks the provider."""
    entries = setting.lock.by_name.get(finding.package or "", ()) if setting.lock else ()
    locked = (e for e in entries if e.version == setting.versions.get(e.name))
    entry = next(locked, None)
    return replace(finding, path=entry.path, line=entry.line) if entry else finding
