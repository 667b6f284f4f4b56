"""One engine's bounds, in the shape that upgrade/ asks for them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from engine_pins.findings import Report
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.releases import declared_ranges as declared_ranges
from engine_pins.scan.dependencies.run import Bound, scan_bump


class Derived(NamedTuple):
    """The bounds, and the packages for which the lack of one proves nothing."""

    bounds: list[Bound]
    report: Report
    undecided: Collection[str]


def derive(
    index: Index,
    engine: str,
    versions: Mapping[str, str],
    allowed: Mapping[str, SpecifierSet],
    extras: Collection[str],
    progress: Progress,
) -> Derived:
    lock = ScannedLock(index, versions, [engine], {engine: extras}, (), allowed)
    scan = scan_bump(lock, {n: v for n, v in versions.items() if n != engine}, progress)
    bounds = [r.bounds[0] for r in scan.repairs if r.bounds[0].importer == engine]
    return Derived(bounds, scan.report, versions if scan.report.could_not_look else ())
