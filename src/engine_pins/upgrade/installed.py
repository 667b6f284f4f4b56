"""A solution as the scan sees it: one version of each package."""

from collections.abc import Collection

from packaging.specifiers import SpecifierSet

from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import applies
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.upgrade.plan import Goal
from engine_pins.workspace.native_settings import DEFAULT_TARGET


def scanned_lock(
    lock_set: LockSet,
    solution: Solution,
    goal: Goal,
    engines: Collection[str],
    user_modules: Collection[str],
) -> ScannedLock:
    """The solution as the scan sees it."""
    versions = installed(lock_set, solution, exact_pin(goal.package, goal.version))
    allowed = {goal.package: SpecifierSet(f"=={goal.version}")}
    named: dict[str, set[str]] = {}
    for pin in lock_set.pins:
        name = pin.package
        if pin.role == "requirement":
            named.setdefault(name, set()).update(pin.entry.extras)
        is_firm = not pin.is_movable and name not in goal.move
        if is_firm and name in versions and pin.entry.allows(versions[name]):
            allowed[name] = allowed.get(name, SpecifierSet()) & pin.entry.specifier
    importers = [name for name in dict.fromkeys([goal.package, *engines]) if name in versions]
    return ScannedLock(lock_set.index, versions, importers, named, user_modules, allowed)


def installed(lock_set: LockSet, solution: Solution, target: Entry | None = None) -> dict[str, str]:
    """One version of each package. Of a fork, the one beside the target where engines run."""
    is_forked = len(solution.unforked) < len(solution.versions)
    needs = lock_set.needs(target.name, target.version or "") if target and is_forked else []

    def rank(entry: Entry) -> tuple[bool, bool]:
        limits = [need for need in (*needs, target) if need and need.name == entry.name]
        suits = all(limit.allows(entry.version or "") for limit in limits if not limit.marker)
        return suits, applies(entry.marker, DEFAULT_TARGET)

    # The index's package of the same name may be another build, or a stranger's.
    from_indexes = (it for it in solution.entries if it.version and not it.url)
    entries = sorted((it for it in from_indexes if not it.is_dropped), key=rank)
    versions = {entry.name: entry.version or "" for entry in entries}
    if target and target.name in solution.by_name:
        versions.setdefault(target.name, target.version or "")  # It comes from a URL.
    return versions
