"""`requirement-violated` and `missing-dependency`."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Demand, Graph
from engine_pins.checks.model import Gap, Result, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry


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
