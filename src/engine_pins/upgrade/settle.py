"""One stack at the new version: resolve its layers together, then put pins back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry
from engine_pins.resolve.chains import Chains
from engine_pins.resolve.conflicts import explain_conflict, finding_at
from engine_pins.resolve.problem import Problem, Solution, exact_pin, without_version
from engine_pins.resolve.put_back import put_back
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.uv import NoSolution
from engine_pins.upgrade.overrides import newly_broken
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.proof import Proof
from engine_pins.upgrade.retreats import is_far_behind, no_retreat
from engine_pins.upgrade.stacks import Stack


class Unsolvable(Exception):
    """No pin is to blame: the goal fails with all of them lifted."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)


@dataclass(frozen=True)
class Wishes:
    """What other backends and the scan ask of a stack."""

    required: tuple[Entry, ...] = ()
    """Forced even over deliberate pins, to learn which of them stand in the way."""
    limits: tuple[Entry, ...] = ()
    """Met where the deliberate pins allow."""
    preferred: tuple[Entry, ...] = ()
    dropped: frozenset[Entry] = frozenset()
    """Limits to leave out, such as an earlier bump's bounds that the scan has proved needless."""


@dataclass(frozen=True)
class Settled:
    stack: Stack
    problem: Problem
    """With the goal, the deliberate pins that can stay, and the wishes that can be met."""
    solution: Solution
    deliberate: tuple[Entry, ...]
    """Deliberate pins that stand in the way."""
    moved: tuple[Entry, ...]
    """Movable pins that can't stay."""
    needless: tuple[Entry, ...]
    """Repins of an earlier bump whose constraint is met again."""
    chains: Chains


def settle(stack: Stack, goal: Goal, resolver: Resolver, wishes: Wishes) -> Settled:
    """Search with the limits that count, and again if a package enters a layer that limits it."""
    idle = stack.idle_limits(Solution())
    while True:
        settled = _settle(stack, goal, resolver, replace(wishes, dropped=wishes.dropped | idle))
        woken = idle - stack.idle_limits(settled.solution)
        if all(map(settled.solution.meets, woken)):
            return settled
        idle -= woken


def _settle(stack: Stack, goal: Goal, resolver: Resolver, wishes: Wishes) -> Settled:
    """An override never fails in uv. One that stands in the way is tried as a limit."""
    movable = (wish for wish in wishes.limits if wish.name in goal.move)
    lifted: dict[str, tuple[Entry, ...]] = {
        wish.name: (wish,)
        for wish in (*movable, *wishes.required, exact_pin(goal.package, goal.version))
        for override in stack.overrides
        if override.name == wish.name and wish.version and not override.allows(wish.version)
    }
    while True:
        search = _Search(stack, goal, resolver, wishes, lifted)
        broken = newly_broken(stack, search.chains())
        if not broken.keys() - lifted.keys():
            settled = search.finish()
            broken = newly_broken(stack, settled.chains)
            if not broken.keys() - lifted.keys():
                return settled
        lifted = {**broken, **lifted}


class _Search:
    def __init__(
        self,
        stack: Stack,
        goal: Goal,
        resolver: Resolver,
        wishes: Wishes,
        lifted: Mapping[str, tuple[Entry, ...]],
    ) -> None:
        self.stack, self.goal, self.resolver, self.wishes = stack, goal, resolver, wishes
        overrides = [entry for entry in stack.overrides if entry.name not in lifted]
        overrides += [entry for entries in lifted.values() for entry in entries]
        overridden = {entry.name for entry in overrides}
        pins = [
            *(
                e
                for e in stack.requirements
                if e.name not in overridden and e.path not in stack.locked
            ),
            *stack.limits,
            *stack.on_target(entry for entry in stack.overrides if entry.name in lifted),
        ]
        pins = [pin for pin in pins if pin.specifier and not pin.url and pin not in wishes.dropped]
        self.movable = [pin for pin in pins if self._may_move(pin)]
        deliberate = [pin for pin in pins if not self._may_move(pin)]

        whole = Problem.of(stack.top, stack.inputs[stack.top.output])
        located = [entry for entry in stack.limits if entry.url]
        self.problem = replace(
            whole,
            requirements=tuple(map(without_version, stack.requirements)),
            constraints=(exact_pin(goal.package, goal.version), *located, *wishes.required),
            overrides=tuple(overrides),
            preferences=self._preferences(),
        )
        self.proof = Proof(resolver.index, self.problem, goal.package, goal.version)
        self.deliberate: list[Entry] = []
        solution = resolver.attempt(self.problem.limited(deliberate), trial=False)
        if solution is not None and not self._loses_package(solution):
            self.solution, self.problem = solution, self.problem.limited(deliberate)
        else:
            self.solution = self._without_pins()
            if self._loses_package(self.solution):
                floors = no_retreat(stack.old, self.solution, goal)
                self._put_back([floor for floor in floors if not self.solution.meets(floor)])
            if self._loses_package(self.solution):
                self._refuse_if_needed()
            self.deliberate = self._put_back(deliberate)

    def chains(self) -> Chains:
        return Chains(self.resolver.index, self.problem, self.solution, self.goal.package)

    def finish(self) -> Settled:
        """In order of priority: a pin that came back is never moved again for a later one."""
        # A wish for a package that isn't here yet must not keep out the release that brings it.
        present = [pin for pin in self.wishes.limits if pin.name in self.solution.versions]
        self._put_back(present)
        self._put_back([pin for pin in self.wishes.limits if pin not in present])
        self._put_back([pin for pin in self.wishes.preferred if pin.name in self.solution.versions])
        firm = self.problem
        shadowed = self._shadowed()
        moved = self._put_back_movable([pin for pin in self.movable if pin not in shadowed])
        stuck = self._put_back_movable([pin for pins in shadowed.values() for pin in pins])
        needless = [repin for repin, pins in shadowed.items() if not set(pins) & set(stuck)]
        moved += self._put_back([repin for repin in shadowed if repin not in needless])
        if not self.deliberate:
            self._put_back(no_retreat(self.stack.old, self.solution, self.goal))
            self._put_back(self._lock_pins(moved))
        self.solution = self.resolver.confirm(self.problem, self.solution)
        found = (tuple(self.deliberate), tuple(moved), tuple(needless))
        return Settled(self.stack, firm, self.solution, *found, self.chains())

    def _may_move(self, pin: Entry) -> bool:
        is_declaration = (
            pin.name == self.goal.package and pin.version and pin not in self.stack.overrides
        )
        return bool(pin in self.stack.movable or pin.name in self.goal.move or is_declaration)

    def _preferences(self) -> tuple[Entry, ...]:
        versions = dict(self.stack.old)
        for pin in (*self.movable, *self.wishes.preferred):
            if pin.version and not (pin.name in versions and pin.allows(versions[pin.name])):
                versions[pin.name] = pin.version
        commits = [
            entry for entry in self.stack.locked_entries if (entry.url or "").startswith("git+")
        ]
        return (*(exact_pin(*pin) for pin in versions.items()), *commits)

    def _without_pins(self) -> Solution:
        try:
            return self.resolver.solve(self.problem)
        except NoSolution as failure:
            # Stated as the workspace's own line, so that the finding points there.
            wanted = f"=={self.goal.version}"
            requirements = tuple(
                entry._replace(specifier=wanted) if entry.name == self.goal.package else entry
                for entry in self.problem.requirements
            )
            problem = replace(self.problem, requirements=requirements)
            if requirements != self.problem.requirements:
                problem = replace(problem, constraints=problem.constraints[1:])
            findings = explain_conflict(self.resolver, problem, failure)
            # The goal is no pin to be lifted, so its chain goes with the conflict.
            chains = {item.package: item.message for item in findings if item.code == "blocker"}
            raise Unsolvable(
                replace(item, message=f"{item.message}: {chains[item.package]}")
                if item.package in chains
                else item
                for item in findings
                if item.code != "blocker"
            ) from failure

    def _loses_package(self, solution: Solution) -> bool:
        """A constraint on a package is also met by a resolve that does without it."""
        return self.goal.package in self.stack.old and self.goal.package not in solution.by_name

    def _refuse_if_needed(self) -> None:
        """The package may have left because the lock was stale. If it is needed, say by what."""
        package, wanted = self.goal.package, self.problem.constraints[0]
        problem = replace(self.problem, constraints=self.problem.constraints[1:])
        free = self.resolver.attempt(problem, trial=False)
        if free is None or package not in free.by_name:
            return
        message = f"{wanted} resolves only by leaving {package} out"
        if cause := Chains(self.resolver.index, problem, free).cause(wanted):
            message += f": {cause}"
        hint = f"to have it regardless, add {package} to the requirements"
        raise Unsolvable([finding_at(wanted, problem, "no-solution", message, hint)])

    def _shadowed(self) -> dict[Entry, tuple[Entry, ...]]:
        """Each repin that a bump of this package wrote, with the constraints that it replaces."""
        stack, package = self.stack, self.goal.package
        repins = {entry for spec in stack.members for entry in stack.inputs[spec.output].repins}
        shadowed = {}
        for repin in (entry for entry in stack.limits if entry in repins):
            pins = stack.replaced_by(repin)
            is_ours = repin.name == package or (repin.reason or "").startswith(f"{package} ")
            # A stack without the package goes back only where another stack leads.
            is_led = not self.solution.meets(repin) or all(map(self.solution.meets, pins))
            may_return = stack.holds(package) or is_led
            if pins and repin.auto and is_ours and may_return:
                shadowed[repin] = pins
        return shadowed

    def _lock_pins(self, moved: Sequence[Entry]) -> list[Entry]:
        fixed = {pin.name for pin in self.problem.constraints if pin.version}
        fixed |= {pin.name for pin in (*moved, *self.problem.overrides) if pin.version}
        # A universal lock can hold a package at several versions; its preferences keep those.
        forked = {name for name, entries in self.solution.by_name.items() if len(entries) > 1}
        pins = (exact_pin(*pin) for pin in sorted(self.stack.old.items()))
        return [pin for pin in pins if pin.name not in fixed | forked]

    def _put_back_movable(self, pins: Sequence[Entry]) -> list[Entry]:
        """Start again where a pin came back only by sending another package far back."""
        index, tried = self.resolver.index.for_lock(self.problem.spec), set()
        while True:
            start = self.problem, self.solution
            moved = self._put_back(pins)
            floors = no_retreat(self.stack.old, self.solution, self.goal)
            far = [f for f in floors if f not in tried and is_far_behind(f, self.solution, index)]
            if all(map(self.proof.rules_out, far)):
                return moved
            tried.update(far)
            self.problem, self.solution = start
            self._put_back(far)

    def _put_back(self, pins: Sequence[Entry]) -> list[Entry]:
        """Force these pins from now on, and return those that can't be."""
        base = self.problem
        hopeless = {
            pin for pin in pins if not self.solution.meets(pin) and self.proof.rules_out(pin)
        }

        def attempt(forced: Sequence[Entry]) -> Solution | None:
            draft = self.resolver.draft(base.limited(forced))
            lost = draft and self._loses_package(draft) and not self._loses_package(self.solution)
            return None if lost else draft

        hopeful = [pin for pin in pins if pin not in hopeless]
        self.solution, stuck = put_back(
            hopeful, attempt, lambda pin, s: s.meets(pin), self.solution
        )
        self.problem = base.limited(pin for pin in hopeful if pin not in stuck)
        return [pin for pin in pins if pin in hopeless or pin in stuck]
