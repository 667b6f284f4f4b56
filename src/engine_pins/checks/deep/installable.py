"""`not-installable`: what pip would refuse, by the metadata of a lock's packages."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.installable import pip_severity, refused
from engine_pins.checks.model import Result
from engine_pins.locks.new_pins import capped, shuts_out
from engine_pins.locks.refusals import has_hashes, needed_but_left_out


def check_installable(graph: Graph) -> Iterator[Result]:
    checked, target = graph.checked, graph.checked.spec.target
    for entry, release in graph.published.releases.items():
        # A floor that the target misses leaves no file at all, which is `no-wheel`.
        if not (release and target.python and (release.wheels_for(target) or release.sdist)):
            continue
        metadata = graph.published.metadata.get(entry)
        cap = release.best_file(target).requires_python or (metadata and metadata.requires_python)
        if cap and shuts_out(cap, target.python):
            yield refused(capped(entry, cap, target), checked, pip_severity(checked))

    askers: dict[str, str] = {}
    for demand in graph.demands if has_hashes(checked.lock) else ():
        if demand.by and demand.is_sure and demand.wants.name in checked.lock.left_out:
            askers.setdefault(demand.wants.name, demand.by.name)
    for name, asker in askers.items():
        yield refused(needed_but_left_out(name, asker), checked, "warning")
