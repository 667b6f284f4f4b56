"""How locks depend on each other."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from engine_pins.findings import Finding, InputError, bad_input
from engine_pins.formats.text import relative
from engine_pins.workspace.model import LockSpec, Workspace


def in_order(specs: Sequence[LockSpec], root: Path) -> tuple[LockSpec, ...]:
    """Each lock after those that it needs. Refuses a cycle, and two locks with one output."""
    by_output: dict[Path, LockSpec] = {}
    problems: list[Finding] = []
    for spec in specs:
        first = by_output.setdefault(spec.output, spec)
        if first is not spec:
            problems.append(_shared_output(first, spec, root))
    if problems:
        raise InputError(*problems)
    needs = {spec.output: [path for path in spec.needs if path in by_output] for spec in specs}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        cycle = [by_output[path] for path in reversed(error.args[1])]
        message = f"these locks need each other: {' -> '.join(spec.depset for spec in cycle)}"
        raise InputError.at(cycle[0].origin.path, cycle[0].origin.line, message) from error
    return tuple(by_output[path] for path in order)


def upstream(workspace: Workspace, specs: Iterable[LockSpec]) -> tuple[LockSpec, ...]:
    """These locks and all that they need, in order."""
    wanted = {spec.output for spec in specs}
    for spec in reversed(workspace.locks):
        if spec.output in wanted:
            wanted.update(spec.needs)
    return tuple(spec for spec in workspace.locks if spec.output in wanted)


def downstream(workspace: Workspace, specs: Iterable[LockSpec]) -> tuple[LockSpec, ...]:
    """These locks and all that need them, in order."""
    reached = {spec.output for spec in specs}
    for spec in workspace.locks:
        if reached.intersection(spec.needs):
            reached.add(spec.output)
    return tuple(spec for spec in workspace.locks if spec.output in reached)


def independent_groups(workspace: Workspace) -> list[tuple[LockSpec, ...]]:
    """Sets of locks that need nothing from each other."""
    group_of: dict[Path, set[Path]] = {}
    for spec in workspace.locks:
        group = {spec.output}.union(*(group_of.get(path, ()) for path in spec.needs))
        group_of.update(dict.fromkeys(group, group))
    groups: dict[int, list[LockSpec]] = {}
    for spec in workspace.locks:
        groups.setdefault(id(group_of[spec.output]), []).append(spec)
    return [tuple(group) for group in groups.values()]


def _shared_output(first: LockSpec, second: LockSpec, root: Path) -> Finding:
    place = second.mentions.get(second.output, second.origin)
    output = relative(second.output, root)
    if first.depset == second.depset and first.backend != second.backend:
        message = f"backends `{first.backend}` and `{second.backend}` both write {output}"
        return bad_input(place.path, place.line, message, "put `{backend}` in the output's name")
    message = f"depsets `{first.depset}` and `{second.depset}` both write {output}"
    return bad_input(place.path, place.line, message, "give each its own output")
