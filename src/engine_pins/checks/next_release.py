"""What stops a locked package from moving to its next release."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.deep.lookup import look_up
from engine_pins.checks.model import Gap, dependents, pin
from engine_pins.checks.why import LockedVersion
from engine_pins.findings import CouldNotLook
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.index.releases import Release
from engine_pins.progress import Progress


@dataclass(frozen=True, slots=True)
class Obstacle:
    """One thing that rules the next release out, with its line if the user wrote it."""

    message: str
    path: Path | None = None
    line: int | None = None


@dataclass(frozen=True, slots=True)
class NextRelease:
    """What lies ahead of a locked version. The defaults say that nothing is known."""

    version: str | None = None
    newest: str | None = None
    is_newest: bool = False
    """The locked release has no successor."""
    obstacles: tuple[Obstacle, ...] = ()
    gaps: tuple[Gap, ...] = ()


def next_release(locked: LockedVersion, index: Index, progress: Progress) -> NextRelease:
    """`index` is the lock's own view."""
    entry = locked.entry
    if entry.url or not entry.version or entry.specifier.startswith("==="):
        return NextRelease()
    try:
        releases = index.releases(entry.name, ignore_cutoff=True)
        later = [release for release in releases if _is_step_up(release, Version(entry.version))]
        if not later:
            return NextRelease(is_newest=True)
        graph = Graph(look_up(locked.checked, index, progress, only=_leading_to(locked)))
        obstacles = tuple(dict.fromkeys(_obstacles(later[0], locked, graph)))
    except UnknownPackage:
        return NextRelease()
    except CouldNotLook as error:
        gap = Gap(f"the next release of {entry.name}", error.unchecked.why, could_not_look=True)
        return NextRelease(gaps=(gap,))
    gaps = tuple(gap for gap in graph.published.gaps if gap.could_not_look)
    return NextRelease(str(later[0].version), str(later[-1].version), False, obstacles, gaps)


def _is_step_up(release: Release, current: Version) -> bool:
    is_stable = current.is_prerelease or not release.version.is_prerelease
    return is_stable and not release.yanked and Version(release.version.public) > current


def _leading_to(locked: LockedVersion) -> list[str]:
    """The package and all above it, since any may ask for an extra that narrows its range."""
    installed = locked.checked.installed
    names = [locked.entry.name] if locked.entry.via else list(installed)
    for name in names:
        names += dependents(*installed.get(name, ())).difference(names)
    return names


def _obstacles(release: Release, locked: LockedVersion, graph: Graph) -> Iterator[Obstacle]:
    yield from _lines_against(release, locked)
    if release.name not in graph.overrides:
        yield from _dependents_against(release, locked, graph)
    spec, index = locked.checked.spec, graph.published.index
    if all(seen.version != release.version for seen in index.releases(release.name)):
        yield Obstacle(f"the cut-off, exclude-newer {spec.exclude_newer}", spec.origin.path)
    if not release.wheels_for(spec.target) and not release.sdist:
        yield Obstacle(f"it has no file for {spec.target}")
    yield from _own_needs(release, locked, graph)


def _lines_against(release: Release, locked: LockedVersion) -> Iterator[Obstacle]:
    for line in locked.lines:
        is_replaced = line.kind == "requirement" and release.name in locked.checked.overrides
        if line.holds and not is_replaced and not line.entry.allows(release.version):
            kind = "parent lock's" if line.kind == "lock" else line.kind
            yield Obstacle(f"the {kind} {pin(line.entry)}", line.entry.path, line.entry.line)


def _dependents_against(
    release: Release, locked: LockedVersion, graph: Graph
) -> Iterator[Obstacle]:
    for demand in graph.demands:
        is_other = demand.by and demand.by.name != release.name
        forbids = demand.wants.name == release.name and not demand.wants.allows(release.version)
        if (
            is_other
            and forbids
            and graph.checked.can_hold(locked.entry.marker, demand.wants.marker)
        ):
            yield Obstacle(str(demand))


def _own_needs(release: Release, locked: LockedVersion, graph: Graph) -> Iterator[Obstacle]:
    """What the release itself needs, where the lock holds a version outside that."""
    requires = graph.published.index.metadata(release.name, str(release.version)).requires
    for demand in graph.demands_in(requires, locked.entry, graph.extras[locked.entry]):
        if demand.wants.name not in (*graph.overrides, release.name):
            for other in graph.breaking(demand):
                yield Obstacle(f"it needs {demand.wants}, so {pin(other)} would have to move too")
