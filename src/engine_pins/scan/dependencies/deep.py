"""The part of `pins check --deep` that reads the packages' code."""

from collections.abc import Iterator
from dataclasses import replace

from engine_pins.checks.model import Gap, LockFinding, Result, Scope
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.scan.dependencies.installed import FORKED, readable_entries
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.optional import check_optional
from engine_pins.scan.dependencies.packages import Packages
from engine_pins.scan.memory import fewer_collections
from engine_pins.scan.native.run import check_native


def check_packages(scope: Scope, index: Index, progress: Progress) -> Iterator[Result]:
    """Compiled code, and the ranges of optional requirements."""
    for checked in scope.locks:
        entries, left_out = readable_entries(checked.entries, checked.spec.target)
        versions = {name: entry.version or "" for name, entry in entries.items()}
        named = {entry.name: entry.extras for entry in checked.inputs.requirements}
        lock = ScannedLock(index.for_lock(checked.spec, scope.files), versions, named=named)
        with fewer_collections():
            packages = Packages.of(lock.index, lock.versions, progress)
            report = check_native(packages.installation, progress)
            report += check_optional(packages, lock)
        for finding in report.findings:
            entry = entries[finding.package or ""]
            placed = replace(finding, path=entry.path, line=entry.line)
            yield LockFinding(placed, checked.lock.path)
        # The check of the files reports a release that is not on the index.
        known = packages.installation.failures.values()
        forked = [item for item in left_out if item.why == FORKED]
        for item in (*report.unchecked, *forked):
            if item not in known or item.could_not_look:
                yield Gap(item.what, item.why, item.could_not_look)
