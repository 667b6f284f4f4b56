"""The checks that need the index, as one check."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.deep.installable import check_installable
from engine_pins.checks.deep.lookup import look_up
from engine_pins.checks.deep.overlap import check_overlap
from engine_pins.checks.deep.overrides import check_overrides, check_unneeded
from engine_pins.checks.deep.published import check_published
from engine_pins.checks.deep.requirements import check_left_by_extras, check_requirements
from engine_pins.checks.deep.tags import check_tags
from engine_pins.checks.model import Result, Scope
from engine_pins.index.client import Index
from engine_pins.progress import Progress


def check_deep(scope: Scope, index: Index, progress: Progress) -> Iterator[Result]:
    graphs = {}
    for checked in scope.locks:
        view = index.for_lock(checked.spec, scope.files)
        if checked.spec.command or checked.is_standalone:
            # pip-compile gathers hashes from every index, where uv stops at the first.
            view = view.with_options(search_all=True)
        published = look_up(checked, view, progress)
        graph = graphs[checked.lock.path] = Graph(published)
        yield from published.gaps
        yield from check_requirements(graph)
        yield from check_left_by_extras(graph)
        yield from check_published(published, progress)
        yield from check_installable(graph)
        yield from check_overrides(graph)
        yield from check_overlap(published, progress)
        if not checked.notes.is_graph:
            yield from check_tags(checked, offline=index.access.offline)
    yield from check_unneeded(scope, graphs)
