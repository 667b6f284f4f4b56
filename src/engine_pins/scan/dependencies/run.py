"""What a bump asks about the packages of a lock."""

from collections.abc import Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import CouldNotLook, Report
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.dependencies.bounds import Bound
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.moved import BumpScan
from engine_pins.scan.dependencies.optional import check_optional
from engine_pins.scan.dependencies.packages import Packages
from engine_pins.scan.dependencies.pairs import Pair
from engine_pins.scan.dependencies.reach import Reach
from engine_pins.scan.dependencies.releases import installable
from engine_pins.scan.dependencies.repair import Repair, errors_of
from engine_pins.scan.memory import fewer_collections
from engine_pins.scan.native.run import check_moved_native
from engine_pins.scan.view.answers import UNREADABLE

__all__ = ["Bound", "Repair", "UpgradeScan", "is_still_needed", "scan_bump", "upcoming_breaks"]


@dataclass(frozen=True)
class UpgradeScan:
    """What a bump should repair, and what it can only report."""

    repairs: tuple[Repair, ...]
    report: Report


@fewer_collections()
def scan_bump(
    lock: ScannedLock, old: Mapping[str, str], progress: Progress = no_progress
) -> UpgradeScan:
    """What is newly broken between the packages, now that they have moved from `old`."""
    scan = BumpScan(lock, old, progress)
    scan.check_pairs()
    report = scan.report()
    if scan.moved:
        report += check_optional(scan.packages, lock, scan.earlier)
        report += check_moved_native(
            scan.packages.installation, scan.earlier.installation, progress
        )
    return UpgradeScan(tuple(scan.repairs), report)


def upcoming_breaks(lock: ScannedLock, progress: Progress = no_progress) -> UpgradeScan:
    """Each repair keeps out a newer release that would break an engine at the next refresh."""
    scan = scan_bump(lock, lock.versions, progress)
    ahead = []
    for repair in scan.repairs:
        bound = repair.bounds[0]
        if bound.admits(lock.versions[bound.package]):
            ahead.append(repair)
    failures = tuple(item for item in scan.report.unchecked if item.could_not_look)
    return UpgradeScan(tuple(ahead), Report(unchecked=failures))


def is_still_needed(lock: ScannedLock, importer: str, package: str, specifier: str) -> bool:
    """Whether an earlier bound still keeps out a release that breaks. In doubt, it does."""
    if importer not in lock.versions or package not in lock.versions:
        return False
    packages = Packages.of(lock.index, lock.versions, no_progress)
    reach = Reach(packages, lock)
    try:
        allowed = lock.declared_by(importer).get(package)
        for version in _nearest_excluded(lock, package, allowed, SpecifierSet(specifier)):
            other = packages.with_versions({package: str(version)})
            other.installation.require(package)
            only_from = None if package == importer else [package]
            for provider, taken in other.taken_by(importer, only_from).items():
                pair = Pair(other, importer, provider, taken)
                if errors_of(pair, reach) or UNREADABLE in pair.fit().unknown.values():
                    return True
    except CouldNotLook:
        return True
    return False


def _nearest_excluded(
    lock: ScannedLock, package: str, allowed: SpecifierSet | None, bound: SpecifierSet
) -> list[Version]:
    """The release just below the bound, the one just above it, and the newest."""
    locked = Version(lock.versions[package])
    excluded = [each for each in installable(lock.index, package, allowed) if each not in bound]
    below = [version for version in excluded if version <= locked]
    above = [version for version in excluded if version > locked]
    return list(dict.fromkeys(below[-1:] + above[:1] + above[-1:]))
