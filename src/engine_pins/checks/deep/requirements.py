"""`requirement-violated` and `missing-dependency`, and entries that nothing needs."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Demand, Graph
from engine_pins.checks.model import Gap, Result, dependents, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry, normalise


def check_requirements(graph: Graph) -> Iterator[Result]:
    checked = graph.checked
    violated: dict[Entry, list[Demand]] = {}
    missing: dict[str, list[Demand]] = {}
    for demand in graph.demands:
        name = demand.wants.name
        # The user's own lines are judged without the index, and overrides have their own codes.
        if demand.by is None or name in graph.overrides or name in graph.omitted:
            continue
        breaking = graph.breaking(demand)
        if name in checked.installed and not breaking:
            continue
        if not demand.is_sure:
            yield Gap(checked.name, "dependencies under markers that the lock's target leaves open")
        elif breaking:
            violated.setdefault(breaking[0], []).append(demand)
        elif checked.has_uv_option("--no-deps", "--exclude", "--excludes", "--overrides"):
            yield Gap(checked.name, "missing dependencies, since its uv options can remove any")
        else:
            missing.setdefault(name, []).append(demand)
    for locked, demands in violated.items():
        message = f"{listed(map(str, demands))}, but {pin(locked)} is in {{locks}}"
        yield checked.error(locked, "requirement-violated", message)
    for name, demands in missing.items():
        message = f"{listed(map(str, demands))}, but {name} is not in {{locks}}"
        yield checked.error(demands[0].wants, "missing-dependency", message)


def check_left_by_extras(graph: Graph) -> Iterator[Result]:
    """`stale-lock` for what an extra brought that is no longer asked for."""
    checked = graph.checked
    if checked.is_standalone or checked.inputs.unread or checked.notes.is_graph:
        return
    # One asker whose needs are not known, or not sure, may ask for any extra.
    known = {entry.name for entry in graph.published.metadata}
    askers = dependents(*checked.entries)
    if not askers <= known or any(it.wants.extras and not it.is_sure for it in graph.demands):
        return
    asked = {demand.wants.name for demand in graph.demands}
    optional = set()
    for asker, metadata in graph.published.metadata.items():
        for requirement in metadata.requires:
            if "extra ==" in str(requirement.marker):
                optional.add((asker.name, normalise(requirement.name)))
    for entry in checked.entries:
        by = dependents(entry)
        if entry.name not in asked and by and all((it, entry.name) in optional for it in by):
            message = f"nothing asks for the extra that brought {pin(entry)} into {{locks}}"
            yield checked.error(entry, "stale-lock", message)
