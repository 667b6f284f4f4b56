"""What each command asks about a lock's packages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding, Report
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.dependencies.bounds import Bound, derive_bounds
from engine_pins.scan.dependencies.history import installable
from engine_pins.scan.dependencies.imports import check_dependencies, declared_ranges
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.view.installation import Installation, blind_spot


@dataclass(frozen=True)
class Repair:
    """The ways to mend one package's imports of another."""

    bounds: tuple[Bound, ...]
    """Best first. Any one of them is enough."""
    failure: Finding
    """What to report if none of them resolves."""


@dataclass(frozen=True)
class UpgradeScan:
    """What a bump should repair, and what it can only report."""

    repairs: tuple[Repair, ...]
    report: Report


def scan_bump(
    lock: ScannedLock, old: Mapping[str, str], progress: Progress = no_progress
) -> UpgradeScan:
    """What is newly broken between the packages, now that they have moved from `old`."""
    repairs, report = [], Report()
    for engine in filter(lock.versions.get, lock.engines):
        extras = lock.named.get(engine, ())
        derived = derive_bounds(lock.index, engine, lock.versions, lock.allowed, extras, progress)
        report += derived.report
        for bound in derived.bounds:
            message = f"{bound.reason}; {bound} would fix it, but doesn't resolve"
            failure = Finding("broken-import", "warning", message, bound.package)
            repairs.append(Repair((replace(bound, importer=engine),), failure))
    return UpgradeScan(tuple(repairs), report)


def is_still_needed(lock: ScannedLock, importer: str, package: str, specifier: str) -> bool:
    """Whether an earlier bound still keeps out a release that breaks. In doubt, it does."""
    if importer not in lock.versions or package not in lock.versions:
        return False
    extras = lock.named.get(importer, ())
    versions = dict(lock.versions)
    try:
        declared = declared_ranges(lock.index, importer, versions[importer], extras)
        releases = installable(lock.index, package, declared.get(package))
    except CouldNotLook:
        return True
    locked = Version(versions[package])
    below = [each for each in releases if each < locked and each not in SpecifierSet(specifier)]
    if below:
        versions[package] = str(max(below))
    derived = derive_bounds(lock.index, importer, versions, {}, extras)
    return package in derived.undecided or any(b.package == package for b in derived.bounds)


def upcoming_breaks(lock: ScannedLock, progress: Progress = no_progress) -> UpgradeScan:
    """Each repair keeps out a newer release that would break an engine at the next refresh."""
    repairs = scan_bump(lock, lock.versions, progress).repairs
    ahead = [r for r in repairs if r.bounds[0].admits(lock.versions[r.bounds[0].package])]
    return UpgradeScan(tuple(ahead), Report())


def scan_lock(lock: ScannedLock, progress: Progress = no_progress) -> Report:
    """Every package against every other. The findings name a package, and have no place yet."""
    report = Report()
    for engine in filter(lock.versions.get, lock.engines):
        try:
            extras = lock.named.get(engine, ())
            declared = declared_ranges(lock.index, engine, lock.versions[engine], extras)
            scanned = dict.fromkeys((*lock.engines, *declared))
            installation = Installation(lock.index, lock.versions, scanned)
            found, gaps = check_dependencies(installation, engine, lock.engines, progress)
            report += Report(tuple(found.values())) + gaps
        except CouldNotLook as error:
            report += Report(unchecked=(blind_spot(error),))
    return report
