"""What uv does silently under an override, and overrides that override nothing."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from engine_pins.checks.deep.demands import Demand, Graph
from engine_pins.checks.leftovers import override_readers
from engine_pins.checks.model import LockFinding, Result, Scope, listed, pin
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import always_applies


def check_overrides(graph: Graph) -> Iterator[Result]:
    checked = graph.checked
    for name, overrides in graph.overrides.items():
        demands = [
            demand
            for demand in graph.demands
            if demand.wants.name == name and (demand.sure or checked.universal)
        ]
        override = next((entry for entry in overrides if checked.applies(entry)), overrides[0])
        if name in checked.installed:
            yield from _broken_ranges(override, demands, graph)
            yield from _dropped_extras(override, demands, graph)
        elif demands and name not in graph.omitted:
            message = f"the override `{override.requirement()}` removes {name} from {{locks}}, but "
            hint = "an override whose marker is false removes the package: add one for this target"
            yield _warning(
                override, "override-breaks-requirement", message + _needs(demands), hint, graph
            )


def _broken_ranges(override: Entry, demands: list[Demand], graph: Graph) -> Iterator[LockFinding]:
    if broken := [demand for demand in demands if graph.breaking(demand)]:
        locked = graph.breaking(broken[0])[0]
        message = f"the override {override} puts {pin(locked)} in {{locks}}, but {_needs(broken)}"
        hint = "if that is known to work, add `# pins: ignore[override-breaks-requirement]`"
        yield _warning(override, "override-breaks-requirement", message, hint, graph)


def _dropped_extras(override: Entry, demands: list[Demand], graph: Graph) -> Iterator[LockFinding]:
    """Only where it costs the lock a package."""
    present = {*graph.checked.installed, *graph.omitted}
    locked = graph.checked.installed[override.name][0]
    usual = graph.demands_of(locked, ())
    lost = {
        demand: [
            extra.wants.name
            for extra in graph.demands_of(
                locked, {*demand.wants.extras} - graph.extras_in_force(demand)
            )
            if extra.sure and extra not in usual and extra.wants.name not in present
        ]
        for demand in demands
        if demand.wants.extras
    }
    if losing := [demand for demand in lost if lost[demand]]:
        names = listed(name for demand in losing for name in lost[demand])
        message = (
            f"{_needs(losing)}, but the override {override} drops that extra, "
            f"which leaves {names} out of {{locks}}"
        )
        extras = {*override.extras, *(extra for it in losing for extra in it.wants.extras)}
        hint = f"write the override as `{override._replace(extras=tuple(sorted(extras)))}`"
        yield _warning(override, "override-drops-extra", message, hint, graph)


def check_unneeded(scope: Scope, graphs: Mapping[Path, Graph]) -> Iterator[LockFinding]:
    for override, readers in override_readers(scope).items():
        holders = [graphs[it.lock.path] for it in readers if override.name in it.installed]
        is_everywhere = all(always_applies(override.marker, it.spec.target) for it in readers)
        if override.url or not is_everywhere:
            continue
        if all(_overrides_nothing(override, graph, scope) for graph in holders):
            message = (
                f"the override {override} overrides nothing in {{locks}}: "
                "every package and constraint allows the locked version"
            )
            hint = "remove it; to hold the version, a bound does so and hides no conflict"
            for graph in holders:
                yield _warning(override, "unneeded-override", message, hint, graph)


def _overrides_nothing(override: Entry, graph: Graph, scope: Scope) -> bool:
    checked, name = graph.checked, override.name
    known = {entry.name for entry in graph.survey.metadata}
    dependents = {via for entry in checked.installed[name] for via in entry.via if " " not in via}
    if not checked.installed[name][0].via:
        dependents = set(checked.installed)
    # A uv project is among the dependents, and its requirements are among the inputs.
    if dependents - known - {entry.name for entry in checked.entries if entry.editable}:
        return False
    demands = [demand for demand in graph.demands if demand.wants.name == name]
    if any(graph.breaking(it) or {*it.wants.extras} != {*override.extras} for it in demands):
        return False
    parents = [lock for path in checked.spec.held_to if (lock := scope.files.lock(path))]
    displaced = [
        *(entry for entry in checked.inputs.stripped if entry.name == name),
        *(entry for lock in parents for entry in lock.by_name.get(name, ())),
    ]
    return not any(any(checked.excluded_by(entry)) for entry in displaced)


def _needs(demands: list[Demand]) -> str:
    return listed(f"{demand.asker} needs {demand.wants}" for demand in demands)


def _warning(override: Entry, code: str, message: str, hint: str, graph: Graph) -> LockFinding:
    return LockFinding(override.finding(code, "warning", message, hint), graph.checked.lock.path)
