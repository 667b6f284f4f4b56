"""The search for the smallest change that gives one set of locks its new version.

It starts from any solution, and then puts pins back in order of priority. A pin that is back is
never moved again for a later one.
"""

import logging
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import overlap
from engine_pins.locks.sets.lock_set import LockSet, Trial
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.problem import Solution
from engine_pins.resolve.put_back import put_back
from engine_pins.resolve.uv import NoSolution
from engine_pins.upgrade import going_back, overrides
from engine_pins.upgrade.policy import Aim, Policy, derived
from engine_pins.upgrade.proof import Proof

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """What the search found for one set of locks."""

    lock_set: LockSet
    firm: Trial
    """With the target, the floors, the deliberate pins and the shared versions that hold."""
    solution: Solution
    blockers: tuple[Pin, ...] = ()
    """Deliberate pins that stand in the way. The solution ignores them."""
    moved: tuple[Pin, ...] = ()
    """Pins that may move, and must."""
    needless: tuple[Pin, ...] = ()
    """Repins whose constraints are met again."""
    is_resolved: bool = True
    """False if only metadata has spoken. The solution is then the old one, but for the target."""


class Unsolvable(Exception):
    """No pin is to blame: the target fails with all of them lifted."""

    def __init__(self, lock_set: LockSet, trial: Trial, failure: NoSolution) -> None:
        self.lock_set, self.trial, self.failure = lock_set, trial, failure


class LeftOut(NoSolution):
    """A constraint is also met by a solution that does without the package."""

    def __init__(self, unconstrained: Solution) -> None:
        super().__init__("the package is left out")
        self.unconstrained = unconstrained


def search(lock_set: LockSet, aim: Aim) -> Result:
    """An override never fails in uv, so each requirement that one would break becomes a limit."""
    before = aim.before
    needs = overrides.limits_for(lock_set, before, _moved_alone(lock_set, aim), aim.limits)
    run = None
    while True:
        aim = replace(aim, required=(*aim.required, *needs))
        removable, earlier = overrides.not_breaking(lock_set, before, aim.limits), run
        try:
            run = _Search(lock_set, aim, removable, earlier)
            result = run.run()
        except Unsolvable:
            if not removable:
                raise
            # Another package can't follow, so the override has to stay, at a new version.
            run = _Search(lock_set, aim, frozenset(), earlier)
            result = run.run()
        needs = overrides.limits_for(lock_set, before, result.solution, aim.limits)
        if not needs:
            return result


def proven_blockers(lock_set: LockSet, aim: Aim) -> Result:
    """What metadata alone can tell, for a bump that uv can't resolve."""
    moved_alone = _moved_alone(lock_set, aim)
    needs = overrides.limits_for(lock_set, aim.before, moved_alone, aim.limits)
    aim = replace(aim, required=(*aim.required, *needs))
    proof, blockers = Proof(lock_set, aim.limits), []
    for pin in Policy(lock_set, aim).deliberate:
        # Reading every release in a range is slow, so first see if the locked one will do.
        locked = moved_alone.unforked.get(pin.package)
        is_suspect = locked and proof.rules_out(derived(pin.package, "==", locked), (), moved_alone)
        if proof.contradicts(pin) or (is_suspect and proof.rules_out(pin, (), moved_alone)):
            blockers.append(pin)
    return Result(
        lock_set, Trial(limits=aim.limits), moved_alone, tuple(blockers), is_resolved=False
    )


def _moved_alone(lock_set: LockSet, aim: Aim) -> Solution:
    """The old solution with the target in it, unless this set does without the package."""
    return aim.before.with_pin(aim.target) if lock_set.holds(aim.target.name) else aim.before


@dataclass(frozen=True)
class _Found:
    """A solution, and the pins that were in force for it."""

    solution: Solution
    in_force: frozenset[Pin]

    def holds(self, pin: Pin) -> bool:
        return pin in self.in_force or self.solution.meets(pin.entry)


class _Search:
    """One pass through a set's pins.

    `removable` are the overrides that are left out of a trial which lifts them. An `earlier`
    pass had fewer limits, so what it couldn't keep can't be kept now.
    """

    def __init__(
        self, lock_set: LockSet, aim: Aim, removable: frozenset[Pin], earlier: "_Search | None"
    ) -> None:
        self._lock_set, self._aim, self._removable = lock_set, aim, removable
        self._policy = Policy(lock_set, aim)
        self._proof = Proof(lock_set, self._policy.required)
        self._kept: list[Pin] = []
        self._kept_earlier: list[Pin] = earlier._kept if earlier else []
        overridden = {entry.name for entry in lock_set.overrides}
        stuck = earlier._stuck if earlier else ()
        self._stuck: set[Pin] = {pin for pin in stuck if pin.package not in overridden}
        self._ruled_out: set[tuple[Pin, Solution]] = set()
        self._failures: dict[frozenset[Pin], NoSolution] = {}
        self._found = _Found(lock_set.locked, frozenset())

    def run(self) -> Result:
        policy = self._policy
        with self._fetching_ahead():
            failure = self._start()
        if failure:
            return self._without_solution(failure)
        if not policy.is_asked_back:
            self._keep_floors()
        blockers = self._keep(policy.deliberate)
        # A wish for a package that isn't here yet must not keep out the release that brings it.
        self._keep([pin for pin in policy.shared if pin.package in self._versions])
        self._keep(policy.shared)
        firm = self._trial(self._kept)
        needless = [repin for repin, pins in policy.returns.items() if not self._keep(pins)]
        if policy.is_asked_back:
            self._keep_floors()
        movable = [pin for pin in policy.movable if pin not in needless]
        if not blockers:
            self._try_at_once(movable, policy.locked_pins(self._found.solution, ()))
        moved = self._keep(movable)
        if not blockers:
            blockers = going_back.needing_consent(policy, self._found.solution, self._kept)
        if not blockers:
            self._keep_near(moved)
        solution = self._found.solution
        return Result(self._lock_set, firm, solution, (*blockers,), (*moved,), (*needless,))

    @property
    def _versions(self) -> dict[str, str]:
        return self._found.solution.unforked

    @contextmanager
    def _fetching_ahead(self) -> Iterator[None]:
        """While uv makes its first, long resolve, read the pages of what is sure to move."""
        old = (derived(name, "==", v) for name, v in self._lock_set.locked.unforked.items())
        with ThreadPoolExecutor(2) as pool:
            for pin in filter(self._proof.contradicts, old):
                pool.submit(self._lock_set.index.read_ahead, pin.package)
            yield

    def _start(self) -> NoSolution | None:
        """Find a first solution. Most bumps need only the first try."""
        policy = self._policy
        floors = [pin for pin in policy.floors if not self._is_asked_below(pin)]
        with ThreadPoolExecutor(8) as pool:
            clashes = pool.map(self._proof.clashes, policy.deliberate)
        deliberate = [pin for pin, out in zip(policy.deliberate, clashes, strict=True) if not out]
        floors = [pin for pin in floors if pin not in self._stuck]
        firm = [*floors, *(pin for pin in deliberate if pin not in self._stuck)]
        again = [pin for pin in self._kept_earlier if not self._proof.contradicts(pin)]
        for pins in ([*firm, *policy.shared, *again], firm, floors, []):
            if found := self._attempt(pins):
                self._found = found
                return None
        return self._failures[frozenset()]

    def _without_solution(self, failure: NoSolution) -> Result:
        """The way past a blocker may lead through an sdist, which no trial has built."""
        trial, proven = self._trial([]), proven_blockers(self._lock_set, self._aim)
        unbuilt = {limit.name for limit in trial.limits if limit not in self._aim.limits}
        if isinstance(failure, LeftOut) or not any(p.package in unbuilt for p in proven.blockers):
            raise Unsolvable(self._lock_set, trial, failure)
        return proven

    def _keep(self, pins: Sequence[Pin]) -> list[Pin]:
        """Put these pins in force from now on, and return those that can't be."""
        hopeful = self._hopeful(pins)
        self._found, stuck = put_back(hopeful, self._attempt, _holds, self._found)
        self._kept += [pin for pin in hopeful if pin not in stuck]
        stuck = [pin for pin in pins if pin in stuck or pin not in hopeful]
        self._stuck.update(stuck)
        return stuck

    def _try_at_once(self, first: Sequence[Pin], then: Sequence[Pin]) -> None:
        """Mostly two groups can both return, and then one trial does for the two."""
        holds = self._found.holds
        if all(map(holds, first)) or all(map(holds, then)):
            return
        first, then = self._hopeful(first), self._hopeful(then)
        if not all(map(holds, first)) and not all(map(holds, then)):
            self._found = self._attempt([*first, *then]) or self._found

    def _hopeful(self, pins: Sequence[Pin]) -> list[Pin]:
        """Without those that metadata rules out, each of which would cost a trial."""
        kept = [*self._kept, *filter(self._found.holds, pins)]
        return [pin for pin in pins if self._found.holds(pin) or not self._is_hopeless(pin, kept)]

    def _is_hopeless(self, pin: Pin, kept: Sequence[Pin]) -> bool:
        solution = self._found.solution
        if pin in self._stuck or (pin, solution) in self._ruled_out:
            return True
        if not self._proof.rules_out(pin, kept, solution):
            return False
        log.info("%s: metadata rules out %s", self._lock_set.name, pin)
        self._ruled_out.add((pin, solution))
        return True

    def _keep_floors(self) -> None:
        """A package that has to go back takes the newest release that works."""
        for floor in self._keep(self._policy.floors):
            name, marker = floor.package, floor.entry.marker
            if self._policy.has_deliberate_pin(name):
                continue
            for operator in (">", ">="):
                if version := self._version_under(floor):
                    self._keep([derived(name, operator, version, marker)])

    def _version_under(self, floor: Pin) -> str | None:
        """The version that the solution has wherever the floor applies, if it has only one."""
        entries = self._found.solution.by_name.get(floor.package, ())
        if floor.entry.marker:
            entries = tuple(it for it in entries if overlap(it.marker, floor.entry.marker))
        return entries[0].version if len(entries) == 1 else None

    def _keep_near(self, moved: Sequence[Pin]) -> None:
        """Take each pin that `--move` names to its nearest release, and all else to its own."""
        named = {pin.package: pin for pin in moved if pin.package in self._aim.move}
        steps = [self._steps_from(pin) for pin in named.values() if pin.package in self._versions]
        locked = self._policy.locked_pins(self._found.solution, moved)
        self._try_at_once([caps[0] for caps in steps if caps], locked)
        for caps in steps:
            if caps and self._keep(caps[:1]):
                first = bisect_left(caps, True, lo=1, key=lambda cap: bool(self._attempt([cap])))
                self._keep(caps[first : first + 1])
        self._keep(locked)

    def _steps_from(self, pin: Pin) -> list[Pin]:
        """A cap at each release between the pin and the solution, from the first that may work."""
        name, old = pin.package, self._policy.old_versions.get(pin.package)
        releases = going_back.releases_between(self._lock_set, name, old, self._versions[name])
        versions = [version for version in releases if not pin.entry.allows(version)]
        while versions and not self._hopeful([derived(name, "==", versions[0])]):
            del versions[0]
        return [derived(name, "<=", version) for version in versions]

    def _attempt(self, pins: Iterable[Pin]) -> _Found | None:
        """Resolve with the kept pins and these in force, and the others lifted."""
        in_force = frozenset((*self._kept, *pins))
        if in_force in self._failures:
            return None
        trial, memory = self._trial(in_force), self._aim.memory
        if memory:
            outcome = memory.attempt(self._lock_set, trial, self._aim.target)
        else:
            outcome = self._lock_set.attempt(trial)
        if isinstance(outcome, Solution) and self._leaves_out_target(outcome):
            outcome = LeftOut(self._unconstrained)
        changed = ", ".join(sorted({str(pin) for pin in pins if not self._found.holds(pin)}))
        verdict = "no solution" if isinstance(outcome, NoSolution) else "solved"
        log.info("%s: trial with %s: %s", self._lock_set.name, changed or "the target", verdict)
        if isinstance(outcome, NoSolution):
            self._failures[in_force] = outcome
            return None
        return _Found(outcome, in_force)

    def _trial(self, in_force: Iterable[Pin]) -> Trial:
        policy, kept = self._policy, set(in_force)
        lifted = frozenset(policy.liftable) - kept
        limits = sorted((pin.entry for pin in kept if pin.role == "derived"), key=Entry.requirement)
        guarded = [pin for pin in policy.floors if not self._is_asked_below(pin)]
        guarded = [pin for pin in (*guarded, *policy.guarded) if pin not in kept]
        unbuilt = going_back.without_sdists(self._lock_set, guarded, self._aim.move)
        return Trial(lifted, (*policy.constraints, *limits, *unbuilt), lifted & self._removable)

    def _is_asked_below(self, floor: Pin) -> bool:
        everywhere = replace(floor, entry=floor.entry._replace(marker=None))
        return self._proof.contradicts(everywhere) or self._policy.contradicts(floor)

    def _leaves_out_target(self, solution: Solution) -> bool:
        """It may also have left because the lock was stale, and nothing asks for it any more."""
        name = self._aim.target.name
        has_left = name in self._lock_set.locked.by_name and name not in solution.by_name
        return has_left and name in self._unconstrained.by_name

    @cached_property
    def _unconstrained(self) -> Solution:
        outcome = self._lock_set.attempt(Trial(frozenset(self._policy.movable)))
        return outcome if isinstance(outcome, Solution) else Solution()


def _holds(pin: Pin, found: _Found) -> bool:
    return found.holds(pin)
