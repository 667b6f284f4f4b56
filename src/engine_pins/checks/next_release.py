"""What stops a locked package from moving to its next release."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.deep.survey import survey
from engine_pins.checks.model import Gap, pin
from engine_pins.checks.why import Presence
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.index.releases import Release
from engine_pins.progress import Progress
from engine_pins.workspace.files import Files


@dataclass(frozen=True, slots=True)
class Obstacle:
    message: str
    path: Path | None = None
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Outlook:
    next: str | None = None
    """None where the locked release is the newest."""
    newest: str | None = None
    obstacles: tuple[Obstacle, ...] = ()
    gaps: tuple[Gap, ...] = ()


def outlook(presence: Presence, index: Index, files: Files, progress: Progress) -> Outlook | None:
    """None for a package that is not from an index. Raises CouldNotLook."""
    locked, spec = presence.locked, presence.checked.spec
    if locked.url or not locked.version or locked.specifier.startswith("==="):
        return None
    view, current = index.for_lock(spec), Version(locked.version)
    try:
        releases = view.releases(locked.name, ignore_cutoff=True)
    except UnknownPackage:
        return None
    later = [release for release in releases if _is_step_up(release, current)]
    if not later:
        return Outlook()
    release = later[0]
    graph = Graph(survey(presence.checked, index, progress, _above(presence)), files)
    obstacles = [
        *_lines_against(release, presence),
        *_dependents_against(release, presence, graph),
        *_settings_against(release, presence, view),
        *_own_needs(release, graph, view),
    ]
    gaps = tuple(gap for gap in graph.survey.gaps if gap.could_not_look)
    return Outlook(
        str(release.version), str(later[-1].version), tuple(dict.fromkeys(obstacles)), gaps
    )


def _above(presence: Presence) -> list[str]:
    """All that lead to the package, since any may ask for an extra that narrows its range."""
    installed = presence.checked.installed
    names = [presence.locked.name] if presence.locked.via else list(installed)
    for name in names:
        dependents = {via for entry in installed.get(name, ()) for via in entry.via}
        names += dependents.difference(names)
    return names


def _is_step_up(release: Release, current: Version) -> bool:
    is_stable = current.is_prerelease or not release.version.is_prerelease
    return is_stable and not release.yanked and Version(release.version.public) > current


def _lines_against(release: Release, presence: Presence) -> Iterator[Obstacle]:
    is_overridden = presence.locked.name in presence.checked.overrides
    for line in presence.lines:
        is_replaced = is_overridden and line.kind == "requirement"
        if line.holds and not is_replaced and not line.entry.allows(release.version):
            kind = "parent lock's" if line.kind == "lock" else line.kind
            yield Obstacle(f"the {kind} {pin(line.entry)}", line.entry.path, line.entry.line)


def _dependents_against(release: Release, presence: Presence, graph: Graph) -> Iterator[Obstacle]:
    name = presence.locked.name
    for demand in () if name in graph.overrides else graph.demands:
        is_other = demand.by and demand.by.name != name
        if not is_other or demand.wants.name != name or demand.wants.allows(release.version):
            continue
        if presence.checked.can_hold(presence.locked.marker, demand.wants.marker):
            yield Obstacle(f"{demand.asker} needs {demand.wants}")


def _settings_against(release: Release, presence: Presence, view: Index) -> Iterator[Obstacle]:
    spec = presence.checked.spec
    if all(seen.version != release.version for seen in view.releases(release.name)):
        message = f"the cut-off, exclude-newer {spec.exclude_newer}"
        yield Obstacle(message, spec.origin.path)
    if not release.wheels_for(spec.target) and not release.sdist:
        yield Obstacle(f"it has no file for {spec.target}")


def _own_needs(release: Release, graph: Graph, view: Index) -> Iterator[Obstacle]:
    """What the release itself needs, where the lock holds a version outside that."""
    locked = graph.checked.installed[release.name][0]
    requires = view.metadata(release.name, str(release.version)).requires
    for demand in graph.demands_in(requires, locked, graph.extras[locked]):
        if demand.wants.name not in (*graph.overrides, locked.name):
            for other in graph.breaking(demand):
                yield Obstacle(f"it needs {demand.wants}, so {pin(other)} would have to move too")
