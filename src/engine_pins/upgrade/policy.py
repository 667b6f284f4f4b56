"""Which pins a bump may move. The rules are the same for every kind of lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from engine_pins.formats.entry import Entry, public
from engine_pins.formats.markers import overlap
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.chains import disjoint
from engine_pins.resolve.problem import Solution
from engine_pins.upgrade.trial_memory import TrialMemory


@dataclass(frozen=True)
class Aim:
    """What one set of locks is asked for."""

    target: Entry
    """The package and its version, as an exact pin."""
    before: Solution
    """What the locks hold, or where they are missing, what they would have held."""
    move: frozenset[str] = frozenset()
    """Packages whose deliberate pins may move."""
    is_downgrade: bool = False
    required: tuple[Entry, ...] = ()
    """Limits that come before every pin, such as the bounds that the scan derived."""
    shared: tuple[Entry, ...] = ()
    """Versions that other backends have chosen. They are met where the deliberate pins allow."""
    dropped: frozenset[Pin] = frozenset()
    """Pins that count for nothing: needless bounds, and blockers that are known already."""

    memory: TrialMemory | None = None
    """Where many releases are tried, the trials of the others."""

    @property
    def limits(self) -> tuple[Entry, ...]:
        return (self.target, *self.required)


def derived(package: str, operator: str, version: str, marker: str | None = None) -> Pin:
    """A limit that stands in no file. Only `==` may keep a build label such as `+cpu`."""
    version = version if operator == "==" else public(version)
    return Pin(Entry(Path(), 0, package, specifier=operator + version, marker=marker), "derived")


class Policy:
    """One set's pins, sorted by what the aim lets a bump do with them."""

    def __init__(self, lock_set: LockSet, aim: Aim) -> None:
        self.lock_set, self.aim = lock_set, aim
        self.required = aim.limits
        self.liftable = _pins_that_count(lock_set, aim)
        pins = sorted((p for p in self.liftable if p not in aim.dropped), key=_priority)
        self.deliberate = [pin for pin in pins if not self._may_move(pin)]
        self.movable = [pin for pin in pins if self._may_move(pin)]
        self.guarded = [pin for pin in self.liftable if not self._may_move(pin)]
        """Deliberate pins, with those that are dropped."""
        self.shared = [Pin(entry, "derived") for entry in aim.shared]
        self.old_versions = _old_versions(lock_set)
        self.floors = [
            derived(name, ">=", version)
            for name, version in sorted(self.old_versions.items())
            if name != aim.target.name
        ]
        """They keep each package from going back."""
        self.floors += [pin for pin in _fork_floors(lock_set) if pin.package != aim.target.name]
        self.returns = {
            pin: [Pin(entry, "derived") for entry in pin.replaces]
            for pin in self.movable
            if self._may_return(pin)
        }
        """Repins of an earlier bump of this package, with the constraints that they replace."""

    @property
    def constraints(self) -> tuple[Entry, ...]:
        """What every trial must meet. An extra with an engine of its own keeps that engine."""
        target = self.aim.target
        for pin in self.lock_set.pins:
            is_other = pin.entry.url or not pin.entry.allows(target.version or "")
            if pin.package == target.name and pin.scope and pin.role == "requirement" and is_other:
                return self.aim.required
        return self.aim.limits

    @property
    def is_asked_back(self) -> bool:
        """Whether a person's edit, another backend or a downgrade calls for older releases."""
        if self.aim.is_downgrade and self.returns:
            return True
        return any(map(self.contradicts, self.floors))

    def contradicts(self, floor: Pin) -> bool:
        """Whether an input or another backend has already taken the package below its floor."""
        for pin in (*self.lock_set.pins, *self.shared):
            if pin.package == floor.package and disjoint(pin.entry, floor.entry):
                is_used = overlap(pin.entry.marker, floor.entry.marker or self.lock_set.environment)
                if is_used and not self._is_overridden(pin):
                    return True
        return False

    def has_deliberate_pin(self, package: str) -> bool:
        return any(pin.package == package for pin in self.deliberate)

    def locked_pins(self, solution: Solution, moved: Sequence[Pin]) -> list[Pin]:
        """The locked versions that may yet return. Preferences alone keep those of a fork."""
        pins = []
        for name, version in sorted(self.lock_set.locked.unforked.items()):
            is_forked = len(solution.by_name.get(name, ())) > 1
            must_move = any(pin.package == name and pin.entry.allows(version) for pin in moved)
            if name != self.aim.target.name and not is_forked and not must_move:
                pins.append(derived(name, "==", version))
        return pins

    def _may_move(self, pin: Pin) -> bool:
        is_target = pin.package == self.aim.target.name and pin.role in ("constraint", "repin")
        is_old_version = is_target and bool(pin.entry.version)
        return pin.is_movable or pin.package in self.aim.move or is_old_version

    def _may_return(self, repin: Pin) -> bool:
        """Locks without the target go back to a constraint only where other locks lead."""
        target = self.aim.target.name
        is_ours = repin.owner is not None and target in (repin.owner, repin.package)
        is_led = any(entry.name == repin.package for entry in self.aim.shared)
        return bool(repin.replaces) and is_ours and (self.lock_set.holds(target) or is_led)

    def _is_overridden(self, pin: Pin) -> bool:
        if pin.role != "requirement":
            return False
        return any(p.role == "override" and p.package == pin.package for p in self.lock_set.pins)


def _pins_that_count(lock_set: LockSet, aim: Aim) -> list[Pin]:
    """An override, and the requirements that it erases, count only where a limit contests it."""
    overrides = [pin for pin in lock_set.pins if pin.role == "override"]
    contested = {limit.name for limit in aim.limits}
    contested |= {pin.package for pin in overrides if pin in aim.dropped}
    contested |= {limit.name for limit in aim.shared if limit.name in aim.move}
    pins = []
    for pin in lock_set.pins:
        own = [other for other in overrides if other.package == pin.package]
        if own and pin.role in ("override", "requirement"):
            is_beaten = any(disjoint(pin.entry, o.entry) for o in own if pin.role != "override")
            if is_beaten or pin.package not in contested:
                continue
        is_met = pin.package == aim.target.name and pin.entry.allows(aim.target.version or "")
        if pin.entry.specifier and not pin.entry.url and not is_met:
            pins.append(pin)
    return pins


def _priority(pin: Pin) -> tuple[bool, str, Path, int]:
    """Of two pins that can't both stay, one that a person chose does. No line order decides it."""
    return pin.is_movable, pin.package, pin.entry.path, pin.entry.line


def _old_versions(lock_set: LockSet) -> dict[str, str]:
    """The lowest locked version of each package. Without a lock, the exact pins stand in."""
    pinned = [pin.entry for pin in lock_set.pins if not pin.entry.marker]
    versions: dict[str, list[str]] = {}
    for entry in lock_set.locked.entries or pinned:
        if entry.version and not entry.specifier.startswith("==="):
            versions.setdefault(entry.name, []).append(entry.version)
    return {name: min(own, key=Version) for name, own in versions.items()}


def _fork_floors(lock_set: LockSet) -> list[Pin]:
    """For a package with several locked versions, a floor where each higher one is installed."""
    floors = []
    for name, entries in sorted(lock_set.locked.by_name.items()):
        forks = [entry for entry in entries if entry.version]
        for fork in forks if len(forks) > 1 else ():
            floor = derived(name, ">=", fork.version or "", fork.marker)
            lower = [other for other in forks if not floor.entry.allows(other.version or "")]
            # No constraint can tell apart the versions of extras that exclude each other.
            if not lower or "extra" in (fork.marker or ""):
                continue
            if not any(overlap(other.marker, fork.marker) for other in lower):
                floors.append(floor)
    return floors
