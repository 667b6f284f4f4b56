"""`requirement-violated` and `missing-dependency`."""

from collections.abc import Iterator

from engine_pins.checks.deep.demands import Graph
from engine_pins.checks.model import Gap, LockFinding, Result, listed, pin
from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry

_HINT = "run `pins compile`; a lock edited by hand, or merged, ends up so"


def check_requirements(graph: Graph) -> Iterator[Result]:
    checked = graph.checked
    violated: dict[Entry, list[str]] = {}
    missing: dict[str, list[tuple[Entry, str]]] = {}
    for demand in graph.demands:
        name, needs = demand.wants.name, f"{demand.asker} needs {demand.wants}"
        # The user's own lines are judged without the index, and overrides have their own codes.
        if demand.by is None or name in graph.overrides or name in graph.omitted:
            continue
        is_absent, breaking = name not in checked.installed, graph.breaking(demand)
        if not (is_absent or breaking):
            continue
        if not demand.sure:
            why = "dependencies under markers that the lock's target leaves open"
            yield Gap(checked.name, why)
        elif breaking:
            violated.setdefault(breaking[0], []).append(needs)
        elif checked.has_uv_option("--no-deps", "--exclude", "--excludes", "--overrides"):
            yield Gap(checked.name, "missing dependencies, since its uv options can remove any")
        else:
            missing.setdefault(name, []).append((demand.by, needs))
    for locked, reasons in violated.items():
        message = f"{listed(reasons)}, but {pin(locked)} is in {{locks}}"
        finding = locked.finding("requirement-violated", "error", message, _HINT)
        yield LockFinding(finding, locked.path)
    for name, askers in missing.items():
        asker = askers[0][0]
        message = f"{listed(needs for _, needs in askers)}, but {name} is not in {{locks}}"
        finding = Finding(
            "missing-dependency", "error", message, name, asker.path, asker.line, _HINT
        )
        yield LockFinding(finding, asker.path)
