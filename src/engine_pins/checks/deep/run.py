"""The checks that need the index, as one check."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.deep.overlap import check_overlap
from engine_pins.checks.deep.overrides import check_overrides, check_unneeded
from engine_pins.checks.deep.published import check_published
from engine_pins.checks.deep.requirements import check_requirements
from engine_pins.checks.deep.survey import survey
from engine_pins.checks.model import Result, Scope
from engine_pins.index.client import Index
from engine_pins.progress import Progress


def check_deep(scope: Scope, index: Index, progress: Progress) -> Iterator[Result]:
    graphs = {}
    for checked in scope.locks:
        found = survey(checked, index, progress)
        graph = graphs[checked.lock.path] = Graph(found, scope.files)
        yield from found.gaps
        yield from check_requirements(graph)
        yield from check_published(found)
        yield from check_overrides(graph)
        yield from check_overlap(found, progress)
    yield from check_unneeded(scope, graphs)
