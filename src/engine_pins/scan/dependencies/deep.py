"""The part of `pins check --deep` that reads the packages' code."""

from collections.abc import Iterator
from dataclasses import replace

from engine_pins.checks.model import CheckedLock, Gap, LockFinding, Result, Scope
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.optional import check_optional
from engine_pins.scan.dependencies.packages import Packages
from engine_pins.scan.memory import fewer_collections
from engine_pins.scan.native.run import check_native


def check_packages(scope: Scope, index: Index, progress: Progress) -> Iterator[Result]:
    """Compiled code, and the ranges of optional requirements."""
    for checked in scope.locks:
        lock = _scanned(checked, index.for_lock(checked.spec, scope.files))
        with fewer_collections():
            packages = Packages.of(lock.index, lock.versions, progress)
            report = check_native(packages.installation, progress)
            report += check_optional(packages, lock)
        for finding in report.findings:
            entry = checked.installed[finding.package or ""][-1]
            placed = replace(finding, path=entry.path, line=entry.line)
            yield LockFinding(placed, checked.lock.path)
        # A release that the index lacks is reported by the check of its files.
        known = packages.installation.failures.values()
        for item in report.unchecked:
            if item not in known or item.could_not_look:
                yield Gap(item.what, item.why, item.could_not_look)


def _scanned(checked: CheckedLock, index: Index) -> ScannedLock:
    versions, named = {}, {}
    for entry in checked.entries:
        if entry.version and not entry.url:
            versions[entry.name] = entry.version
    for entry in checked.inputs.requirements:
        named[entry.name] = entry.extras
    return ScannedLock(index, versions, named=named)
