"""`constraint-violated` and `constraint-blocks-override`."""

from collections.abc import Iterator

from engine_pins.checks.model import CheckedLock, Result, Scope, pin, place, undecided
from engine_pins.formats.entry import specifier_set
from engine_pins.formats.implication import implies
from engine_pins.formats.markers import overlap
from engine_pins.locks.kinds import maker_for
from engine_pins.workspace.files import Files


def check_constraints(scope: Scope) -> Iterator[Result]:
    # A blocked override may be the very reason that a lock is absent.
    for checked in (*scope.locks, *scope.absent):
        yield from _violations(checked)
        yield from _blocked_overrides(checked, scope.files)


def _violations(checked: CheckedLock) -> Iterator[Result]:
    inputs = checked.inputs
    kinds = {"constraint": inputs.constraints, "repin": inputs.repins, "bound": inputs.bounds}
    for kind, limits in kinds.items():
        for limit in limits:
            for locked, is_sure in checked.excluded_by(limit):
                if not is_sure:
                    yield undecided(limit)
                    continue
                message = f"the {kind} {limit} is broken by {pin(locked)} in {{locks}}"
                hint = f"run `pins compile`, or change the {kind}"
                yield checked.error(limit, "constraint-violated", message, hint)


def _blocked_overrides(checked: CheckedLock, files: Files) -> Iterator[Result]:
    """uv applies constraints on top of overrides, so disjoint ranges can't resolve."""
    spec, target = checked.spec, checked.spec.target
    for limit in (*checked.inputs.limits, *checked.held):
        for override in checked.overrides.get(limit.name, ()):
            both = specifier_set(f"{limit.specifier},{override.specifier}")
            if not both.is_unsatisfiable() or not overlap(limit.marker, override.marker, target):
                continue
            if not _is_needed(limit.name, checked):
                continue
            if not (checked.is_universal or implies(override.marker, limit.marker, target)):
                yield undecided(limit)
                continue
            message = (
                f"{pin(limit)} blocks the override {override} ({place(override, files)}) "
                "in {locks}: uv applies constraints on top of overrides"
            )
            hint = maker_for(spec).unblock_hint(spec, limit, override, files)
            yield checked.error(limit, "constraint-blocks-override", message, hint)


def _is_needed(name: str, checked: CheckedLock) -> bool:
    """uv never looks at the ranges of a package that nothing needs. A missing lock may need any."""
    if not checked.lock.entries or name in checked.lock.by_name or name in checked.spec.omit:
        return True
    return not checked.notes.is_graph and any(it.name == name for it in checked.inputs.requirements)
