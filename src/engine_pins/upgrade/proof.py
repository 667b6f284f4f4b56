"""Pins that metadata rules out. It only spares trials: where it can't tell, uv decides."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from packaging.version import Version

from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry, by_name
from engine_pins.formats.markers import always_applies
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.chains import disjoint
from engine_pins.resolve.problem import Solution

_MAX_RELEASES = 60
"""Of one package. Reading more would cost more than a trial."""
_MAX_DEPTH = 4


class Proof:
    """`required` are the limits of every trial, of which the first is the target."""

    def __init__(self, lock_set: LockSet, required: Sequence[Entry]) -> None:
        self.lock_set, self._required = lock_set, required
        target = required[0]
        pins = lock_set.pins
        self._asking = [
            pin
            for pin in pins
            if pin.role == "requirement" and pin.package == target.name
            if pin.entry.allows(target.version or "")
        ]
        self._scopes = {"", *(pin.scope for pin in self._asking)}
        self.opaque = {pin.package for pin in pins if pin.role == "override" or pin.entry.url}
        """What packages require of these doesn't count."""
        self.needed = {
            p.package for p in pins if p.role == "requirement" and p.scope in self._scopes
        }

    def contradicts(self, pin: Pin) -> bool:
        """Whether the target's own requirements exclude the pin."""
        limits = self._certain.get(pin.package, ())
        return self._counts(pin) and any(disjoint(limit, pin.entry) for limit in limits)

    def clashes(self, pin: Pin) -> bool:
        """As `contradicts`, or the pinned release itself needs what the target excludes."""
        if self.contradicts(pin):
            return True
        if pin.role != "requirement" or not pin.entry.version or not self._counts(pin):
            return False
        needs = self._sure_needs(pin.entry)
        return any(self.contradicts(Pin(need._replace(marker=None), "derived")) for need in needs)

    def rules_out(self, pin: Pin, kept: Iterable[Pin], solution: Solution) -> bool:
        """Whether the pin can't hold beside those kept. The solution shows where to look."""
        if self.clashes(pin):
            return True
        if not self._counts(pin):
            return False
        limits = [limit for group in self._certain.values() for limit in group]
        limits += [other.entry for other in kept if self._counts(other)]
        try:
            return _Case(self, limits, solution).is_impossible(pin.entry, _MAX_DEPTH)
        except CouldNotLook:
            return False

    def _counts(self, pin: Pin) -> bool:
        """Whether it holds wherever the target is installed."""
        everywhere = always_applies(pin.entry.marker, self.lock_set.index.target)
        return everywhere and pin.scope in self._scopes

    @cached_property
    def _certain(self) -> dict[str, list[Entry]]:
        """The limits, what the target requires, and what its exact pins require in turn."""
        certain = defaultdict(list, {n: list(g) for n, g in by_name(self._required).items()})
        extras = tuple(extra for pin in self._asking for extra in pin.entry.extras)
        level = [self._required[0]._replace(extras=extras)] if self._asking else []
        with ThreadPoolExecutor(8) as pool:
            while level:
                needs = [need for group in pool.map(self._sure_needs, level) for need in group]
                level = [need for need in needs if need.version and need.name not in certain]
                for need in needs:
                    certain[need.name].append(need)
        return certain

    def _sure_needs(self, pin: Entry) -> list[Entry]:
        try:
            needs = self.lock_set.needs(pin.name, pin.version or "", pin.extras)
        except CouldNotLook:
            return []
        target = self.lock_set.index.target
        sure = (need for need in needs if always_applies(need.marker, target, pin.extras))
        return [need for need in sure if need.name not in self.opaque]


class _Case:
    """Follows one pin down to what it needs, and up to what needs it, under the known limits."""

    def __init__(self, proof: Proof, limits: Sequence[Entry], solution: Solution) -> None:
        self._proof, self._limits, self._solution = proof, by_name(limits), solution

    def is_impossible(self, wanted: Entry, depth: int) -> bool:
        """Whether no solution meets this limit."""
        if self._is_excluded(wanted):
            return self._is_refused(wanted.name, [], _MAX_DEPTH)
        versions = self._candidates(wanted.name, wanted)
        if versions is None:
            return False
        if self._is_refused(wanted.name, versions, _MAX_DEPTH):
            return True
        workable = [v for v in versions if not self._needs_too_much(wanted.name, v, depth)]
        return workable != versions and self._is_refused(wanted.name, workable, _MAX_DEPTH)

    def _needs_too_much(self, name: str, version: str, depth: int) -> bool:
        needs = self._needs(name, version)
        if any(map(self._is_excluded, needs)):
            return True
        unmet = (need for need in needs if not self._solution.meets(need))
        return depth > 0 and any(self.is_impossible(need, depth - 1) for need in unmet)

    def _is_refused(self, name: str, versions: Sequence[str], depth: int) -> bool:
        """Whether the inputs can do neither with one of these versions nor without the package."""
        if not versions and name in self._proof.needed:
            return True

        def accepts(dependent: str, release: str) -> bool:
            needs = [need for need in self._needs(dependent, release) if need.name == name]
            return not needs or any(all(n.allows(v) for n in needs) for v in versions)

        for dependent in self._solution.dependents(name) if depth else ():
            if accepts(dependent, self._solution.versions[dependent]):
                continue
            releases = self._candidates(dependent)
            if releases is None:
                continue
            accepting = [release for release in releases if accepts(dependent, release)]
            if self._is_refused(dependent, accepting, depth - 1):
                return True
        return False

    def _is_excluded(self, wanted: Entry) -> bool:
        return any(disjoint(limit, wanted) for limit in self._limits.get(wanted.name, ()))

    def _candidates(self, name: str, *further: Entry) -> list[str] | None:
        """The releases within the limits, or None if too many. Reads their metadata ahead."""
        limits = [*self._limits.get(name, ()), *further]
        versions = [limit.version for limit in limits if limit.version][:1]
        if not versions:
            releases = [release.version for release in self._proof.lock_set.releases(name)]
            # uv takes a pre-release only where it is asked to, and then the solution has one.
            takes_any = Version(self._solution.versions.get(name, "0a0")).is_prerelease
            versions = [str(each) for each in releases if takes_any or not each.is_prerelease]
        versions = [v for v in versions if all(limit.allows(v) for limit in limits)]
        if len(versions) > _MAX_RELEASES:
            return None
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda version: self._needs(name, version), versions))
        return versions

    def _needs(self, name: str, version: str) -> list[Entry]:
        """One under a marker counts where the solution shows that the marker is met."""
        lock_set, solution = self._proof.lock_set, self._solution
        extras = [extra for entry in solution.by_name.get(name, ()) for extra in entry.extras]
        needs = []
        for other, group in by_name(lock_set.needs(name, version, extras)).items():
            if other in self._proof.opaque:
                continue
            is_used = name in solution.dependents(other)
            for need in group:
                is_shown = is_used and (
                    len(group) == 1 or solution.meets(need._replace(marker=None))
                )
                if is_shown or always_applies(need.marker, lock_set.index.target, extras):
                    needs.append(need)
        return needs
