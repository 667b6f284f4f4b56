"""Old releases, which suit anything because they declare so little, or need a build to tell."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from engine_pins.formats.entry import Entry, public, specifier_set
from engine_pins.formats.markers import always_applies
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.unbuilt import against_sdists
from engine_pins.upgrade.policy import Policy

_CAPS = ("<", "<=", "==", "~=")


def needing_consent(policy: Policy, solution: Solution, kept: Sequence[Pin]) -> list[Pin]:
    """The locked versions of packages that fit only by going back to a release that says less."""
    lock_set, pins = policy.lock_set, []
    limits = [*policy.required, *(pin.entry for pin in kept if pin.role != "derived")]
    for name, new in solution.unforked.items():
        old = lock_set.locked.unforked.get(name)
        if not old or name in policy.aim.move or Version(public(new)) >= Version(public(old)):
            continue
        needs = [need for _, need in lock_set.needs_of(name, solution)]
        if any(limit.name == name and not limit.allows(old) for limit in (*limits, *needs)):
            continue
        # A solution forgets an extra that its release doesn't have.
        asking = [*solution.by_name[name], *needs, *(pin.entry for pin in lock_set.pins)]
        extras = sorted({extra for it in asking if it.name == name for extra in it.extras})
        if _says_less(policy, name, old, extras, solution):
            pins.append(Pin(lock_set.locked.by_name[name][0], "derived"))
    return pins


def _says_less(
    policy: Policy, name: str, old: str, extras: Sequence[str], solution: Solution
) -> bool:
    """Whether the older release lacks the very requirement that rules out the locked one."""
    older_needs = policy.lock_set.needs(name, solution.versions[name], extras)
    for need in policy.lock_set.needs(name, old, extras):
        is_sure = always_applies(need.marker, policy.lock_set.index.target, extras)
        if solution.meets(need._replace(marker=None) if is_sure else need):
            continue
        declared = [other for other in older_needs if other.name == need.name]
        chosen = Version(solution.versions[need.name])
        if any(chosen >= cap for cap in _caps(need)):
            if not any(map(_caps, declared)):
                return True
        elif not declared and not policy.aim.is_downgrade:
            return True
    return False


def _caps(need: Entry) -> list[Version]:
    clauses = [clause for clause in specifier_set(need.specifier) if clause.operator in _CAPS]
    return [Version(clause.version.removesuffix(".*")) for clause in clauses]


def without_sdists(lock_set: LockSet, lifted: Sequence[Pin], move: Collection[str]) -> list[Entry]:
    """Limits that keep uv from building a release which only the lifting of a pin lets in."""

    def limit(pin: Pin) -> Entry:
        unbuilt = against_sdists([pin.entry], lock_set.releases(pin.package), lock_set.index.target)
        # Outside its marker, a fork's floor says nothing of the other forks.
        return unbuilt._replace(marker=pin.entry.marker) if pin.role == "derived" else unbuilt

    with ThreadPoolExecutor(8) as pool:
        limits = pool.map(limit, [pin for pin in lifted if pin.package not in move])
    return [limit for limit in limits if limit.specifier]


def releases_between(lock_set: LockSet, name: str, low: str | None, high: str) -> list[str]:
    """The final releases strictly between two versions, ascending."""
    between = specifier_set(f">{public(low or high)},<{public(high)}")
    usable = (release.version for release in lock_set.releases(name) if not release.yanked)
    final = (version.public for version in usable if not version.is_prerelease)
    return list(dict.fromkeys(between.filter(final)))
