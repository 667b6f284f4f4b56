"""What uv does silently under an override, and overrides that override nothing."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from engine_pins.checks.deep.demands import Demand, Graph
from engine_pins.checks.leftovers import override_readers
from engine_pins.checks.model import Result, Scope, dependents, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import always_applies, never_applies


def check_overrides(graph: Graph) -> Iterator[Result]:
    checked = graph.checked
    for name, overrides in graph.overrides.items():
        if all(never_applies(entry.marker) for entry in overrides):
            continue  # That is how a package is dropped on purpose.
        demands = [demand for demand in graph.demands if demand.wants.name == name]
        demands = [demand for demand in demands if demand.is_sure or checked.is_universal]
        override = next(filter(checked.applies, overrides), overrides[0])
        if name in checked.installed:
            yield from _broken_ranges(override, demands, graph)
            yield from _dropped_extras(override, demands, graph)
        elif demands and name not in graph.omitted:
            message = (
                f"the override `{override.requirement()}` removes {name} from {{locks}}, "
                f"but {listed(map(str, demands))}"
            )
            hint = "an override whose marker is false removes the package: add one for this target"
            yield checked.warning(override, "override-breaks-requirement", message, hint)


def check_unneeded(scope: Scope, graphs: Mapping[Path, Graph]) -> Iterator[Result]:
    for override, readers in override_readers(scope).items():
        is_everywhere = all(always_applies(override.marker, it.spec.target) for it in readers)
        if override.url or not is_everywhere:
            continue
        holders = [graphs[it.lock.path] for it in readers if override.name in it.installed]
        if all(_overrides_nothing(override, graph, scope) for graph in holders):
            message = (
                f"the override {override} overrides nothing in {{locks}}: "
                "every package and constraint allows the locked version"
            )
            hint = "remove it; to hold the version, a bound does so and hides no conflict"
            for graph in holders:
                yield graph.checked.warning(override, "unneeded-override", message, hint)


def _broken_ranges(override: Entry, demands: list[Demand], graph: Graph) -> Iterator[Result]:
    if broken := list(filter(graph.breaking, demands)):
        locked, needs = graph.breaking(broken[0])[0], listed(map(str, broken))
        message = f"the override {override} puts {pin(locked)} in {{locks}}, but {needs}"
        hint = "if that is known to work, add `# pins: ignore[override-breaks-requirement]`"
        yield graph.checked.warning(override, "override-breaks-requirement", message, hint)


def _dropped_extras(override: Entry, demands: list[Demand], graph: Graph) -> Iterator[Result]:
    """Only where it costs the lock a package."""
    losing, names, extras = [], [], set(override.extras)
    for demand in demands:
        if lost := _lost_packages(demand, graph):
            losing.append(str(demand))
            names += lost
            extras.update(demand.wants.extras)
    if losing:
        message = (
            f"{listed(losing)}, but the override {override} drops that extra, "
            f"which leaves {listed(names)} out of {{locks}}"
        )
        hint = f"write the override as `{override._replace(extras=tuple(sorted(extras)))}`"
        yield graph.checked.warning(override, "override-drops-extra", message, hint)


def _lost_packages(demand: Demand, graph: Graph) -> list[str]:
    """What the extras that the demand asks for, and the override lacks, would have brought."""
    dropped = set(demand.wants.extras) - graph.extras_in_force(demand)
    if not dropped:
        return []
    locked = graph.checked.installed[demand.wants.name][0]
    usual = graph.demands_of(locked, ())
    lost = []
    for brought in graph.demands_of(locked, dropped):
        name = brought.wants.name
        is_there = name in graph.checked.installed or name in graph.omitted
        if brought.is_sure and brought not in usual and not is_there:
            lost.append(name)
    return lost


def _overrides_nothing(override: Entry, graph: Graph, scope: Scope) -> bool:
    checked, name = graph.checked, override.name
    entries = checked.installed[name]
    askers = dependents(*entries) if entries[0].via else set(checked.installed)
    known = {entry.name for entry in graph.published.metadata}
    # The project itself may be among them, and its requirements are among the inputs.
    known.update(entry.name for entry in checked.entries if entry.editable)
    if not askers <= known:
        return False
    for demand in graph.demands:
        is_changed = set(demand.wants.extras) != set(override.extras)
        if demand.wants.name == name and (is_changed or graph.breaking(demand)):
            return False
    displaced = [entry for entry in checked.inputs.stripped if entry.name == name]
    for parent in filter(None, map(scope.files.lock, checked.spec.held_to)):
        displaced += parent.by_name.get(name, ())
    return not any(any(checked.excluded_by(entry)) for entry in displaced)
