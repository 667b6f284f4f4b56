"""Bringing backends to one version of each pin that they share a file or a lock for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from engine_pins.formats.entry import Entry, public
from engine_pins.progress import Progress
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.settle import Settled, Wishes, settle
from engine_pins.upgrade.stacks import Place, Stack


@dataclass(frozen=True)
class Agreement:
    settled: Mapping[Stack, Settled]
    """The stacks that the bump reaches."""
    split: frozenset[Place] = frozenset()
    """Where no one version suits every stack."""

    @property
    def is_blocked(self) -> bool:
        return any(item.deliberate for item in self.settled.values())

    def version(self, stack: Stack, name: str) -> str | None:
        versions = self.settled[stack].solution.versions if stack in self.settled else stack.old
        return public(versions[name]) if name in versions else None


def agree(
    stacks: Sequence[Stack],
    goal: Goal,
    resolver: Resolver,
    wishes: Mapping[Stack, Wishes],
    progress: Progress,
) -> Agreement:
    """Settle the stacks that hold the package, then those that their moves reach."""
    settled: dict[Stack, Settled] = {}
    given: dict[Stack, Wishes] = {}
    agreed: dict[Place, str] = {}
    offered: set[tuple[Place, str]] = set()
    split: set[Place] = set()
    label, done = f"Resolving {goal.package} {goal.version}", [0]

    def wishes_for(stack: Stack) -> Wishes:
        own = wishes.get(stack, Wishes())
        pins = {exact_pin(place.name, v) for place, v in agreed.items() if stack.is_bound_by(place)}
        return replace(own, limits=(*own.limits, *sorted(pins)))

    def is_due(stack: Stack) -> bool:
        wanted = wishes_for(stack)
        if stack not in settled and (stack.holds(goal.package) or not stack.locked):
            return True
        if given.get(stack) == wanted:
            return False
        withdrawn = set(given[stack].limits) - set(wanted.limits) if stack in given else ()
        versions = settled[stack].solution.versions if stack in settled else stack.old
        return bool(withdrawn) or any(
            pin.name in versions and not pin.allows(versions[pin.name]) for pin in wanted.limits
        )

    def run(stack: Stack) -> Settled:
        result = settle(stack, goal, resolver, given[stack])
        done[0] += 1
        progress(label, done[0], total)
        return result

    while due := [stack for stack in stacks if is_due(stack)]:
        given.update({stack: wishes_for(stack) for stack in due})
        total = done[0] + len(due)
        progress(label, done[0], total)
        settled.update(side_by_side(dict.fromkeys(due, ()), run, stop=resolver.uv.stop))
        if any(item.deliberate for item in settled.values()):
            break
        for stack in due:
            for place, version in list(agreed.items()):
                refused = exact_pin(place.name, version)
                was_asked = stack.is_bound_by(place) and refused in given[stack].limits
                if was_asked and not settled[stack].solution.meets(refused):
                    offer = _counter_offer(settled[stack], refused, resolver)
                    if (place, offer) in offered:
                        split.add(place)
                        del agreed[place]
                    else:
                        agreed[place] = offer
                        offered.add((place, offer))
            for place, version in _moves(settled[stack], stacks):
                if place not in agreed and place not in split:
                    agreed[place] = version
                    offered.add((place, version))
    return Agreement(
        {stack: settled[stack] for stack in stacks if stack in settled}, frozenset(split)
    )


def _moves(settled: Settled, stacks: Sequence[Stack]) -> Iterator[tuple[Place, str]]:
    """The new versions that this stack would write where another stack reads them."""
    stack, versions = settled.stack, settled.solution.versions
    for pin in settled.moved:
        for home in stack.homes(pin, settled.solution):
            if pin.version or home.path != pin.path:
                yield home, public(versions[pin.name])
    for repin in settled.needless:
        # Where the package has left this stack, the others go back to the constraint.
        replaced = (pin.version for pin in stack.replaced_by(repin))
        if version := versions.get(repin.name) or next(replaced, None):
            yield stack.place(repin), public(version)
    for spec in stack.members:
        if any(spec.output in other.locked for other in stacks if other is not stack):
            old = stack.locked[spec.output]
            for name in sorted(stack.reach(spec, settled.solution).intersection(versions)):
                place = Place(spec.output, name)
                if versions[name] != old.get(name) and stack.is_bound_by(place):
                    yield place, public(versions[name])


def _counter_offer(settled: Settled, refused: Entry, resolver: Resolver) -> str:
    """A version that this stack can take instead: one part of the way, or else its own."""
    name, own = refused.name, public(settled.solution.versions[refused.name])
    if own != public(settled.stack.old.get(name, own)):
        return own
    low, high = sorted([Version(own), Version(refused.version or own)])
    between = refused._replace(specifier=f">{low},<{high}")
    solution = resolver.attempt(settled.problem.limited([between]))
    return public(solution.versions[name]) if solution and name in solution.versions else own
