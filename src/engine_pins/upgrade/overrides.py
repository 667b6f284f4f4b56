"""Overrides that a bump turns from harmless into harmful. uv exits 0 on each."""

from collections.abc import Iterator, Sequence

from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import always_applies, overlap
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.chains import disjoint
from engine_pins.resolve.problem import Solution


def limits_for(
    lock_set: LockSet, before: Solution, after: Solution, in_force: Sequence[Entry]
) -> list[Entry]:
    """The newly broken requirements, as far as they can be met beside the limits in force."""
    limits: list[Entry] = []
    for _, need in newly_broken(lock_set, before, after):
        limit = need._replace(extras=(), marker=None)
        others = [other for other in (*in_force, *limits) if other.name == limit.name]
        if limit not in others and not any(disjoint(limit, other) for other in others):
            limits.append(limit)
    return limits


def newly_broken(
    lock_set: LockSet, before: Solution, after: Solution
) -> Iterator[tuple[str, Entry]]:
    """Each package whose requirement an override breaks now, and didn't break before."""
    overrides = [pin.entry for pin in lock_set.pins if pin.role == "override"]
    if not overrides or not before.entries:
        return
    moved = [name for name in after.versions if after.versions[name] != before.versions.get(name)]
    for override in filter(after.meets, overrides):
        name = override.name
        dependents = after.dependents(name) if name in moved else []
        # A stale lock may be older than the override.
        then = before if before.meets(override) else after
        for dependent in dict.fromkeys((*moved, *dependents)):
            broken = _broken(lock_set, dependent, after, override, after)
            if broken and not _broken(lock_set, dependent, before, override, then):
                yield from ((dependent, need) for need in broken)


def not_breaking(lock_set: LockSet, before: Solution, limits: Sequence[Entry]) -> frozenset[Pin]:
    """The overrides in the way of these limits that broke no requirement so far."""
    harmless = set()
    for pin in lock_set.pins:
        own = [limit for limit in limits if limit.name == pin.package]
        if pin.role != "override" or not any(disjoint(pin.entry, limit) for limit in own):
            continue
        needs = [need for _, need in lock_set.needs_of(pin.package, before)]
        needs += [other.entry for other in lock_set.pins if other.package == pin.package]
        if all(map(before.meets, needs)):
            harmless.add(pin)
    return frozenset(harmless)


def _broken(
    lock_set: LockSet, dependent: str, source: Solution, override: Entry, chosen: Solution
) -> list[Entry]:
    """What the dependent, as `source` has it, needs in vain of the overridden package."""
    if dependent not in source.versions:
        return []
    extras = source.by_name[dependent][-1].extras
    is_used = dependent in source.dependents(override.name)
    needs = []
    for need in lock_set.needs(dependent, source.versions[dependent], extras):
        counts = is_used or always_applies(need.marker, lock_set.index.target, extras)
        if need.name == override.name and counts and overlap(need.marker, override.marker):
            needs.append(need)
    versions = [entry.version for entry in chosen.by_name.get(override.name, ()) if entry.version]
    # Of requirements under different markers, a universal lock may use only one.
    if not versions or any(need.allows(version) for need in needs for version in versions):
        return []
    return needs
