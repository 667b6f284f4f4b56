"""Bringing backends to one version of each pin that they share a file or a lock for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from engine_pins.formats.entry import Entry, public
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin, Place
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.upgrade.policy import Aim
from engine_pins.upgrade.search import Result, Unsolvable, search


@dataclass
class Agreement:
    """What the searches of all the sets come to."""

    aims: Mapping[LockSet, Aim] = field(default_factory=dict)
    """Of every set, reached or not."""
    results: dict[LockSet, Result] = field(default_factory=dict)
    """Of the sets that the bump reaches."""
    blockers: dict[Pin, Result] = field(default_factory=dict)
    """Each with the search that found it."""
    split: set[Place] = field(default_factory=set)
    """Where no one version suits every set."""

    def solution(self, lock_set: LockSet) -> Solution:
        return self.results[lock_set].solution if lock_set in self.results else lock_set.locked

    def version(self, lock_set: LockSet, package: str) -> str | None:
        version = self.solution(lock_set).versions.get(package)
        return version and public(version)

    def versions_at(self, place: Place) -> dict[LockSet, str]:
        """What each set that reads this place has."""
        readers = (lock_set for lock_set in self.aims if lock_set.is_bound_by(place))
        return {each: version for each in readers if (version := self.version(each, place.package))}


def agree(
    aims: Mapping[LockSet, Aim], leaders: list[LockSet], resolver: Resolver, progress: Progress
) -> Agreement:
    """Search the leaders, and then each set that their moves reach, until none has to change.

    A blocker doesn't stop this, so that one run names those of the backends that follow too.
    """
    agreement = Agreement(aims)
    offers = _Offers(agreement)
    asked: dict[LockSet, Aim] = {}
    due = leaders
    while due:
        for lock_set in due:
            dropped = aims[lock_set].dropped.union(agreement.blockers)
            shared = offers.for_set(lock_set)
            asked[lock_set] = replace(aims[lock_set], shared=shared, dropped=dropped)
        for lock_set, result in _search_all(due, asked, resolver, progress).items():
            agreement.results[lock_set] = result
            for pin in result.blockers:
                agreement.blockers.setdefault(pin, result)
            offers.answer(result, asked[lock_set].shared)
        due = [each for each in aims if offers.is_due(each, asked.get(each))]
    return agreement


def _search_all(
    due: list[LockSet], aims: Mapping[LockSet, Aim], resolver: Resolver, progress: Progress
) -> dict[LockSet, Result]:
    label, done = f"Resolving {aims[due[0]].target}", []

    def run(lock_set: LockSet) -> Result | Unsolvable:
        try:
            return search(lock_set, aims[lock_set])
        except Unsolvable as error:
            return error  # Raised in a job, it would end uv, which has yet to explain it.
        finally:
            done.append(lock_set)
            progress(label, len(done), len(due))

    progress(label, 0, len(due))
    results = {}
    for lock_set, outcome in side_by_side(
        dict.fromkeys(due, ()), run, stop=resolver.uv.stop
    ).items():
        if isinstance(outcome, Unsolvable):
            raise outcome
        results[lock_set] = outcome
    return results


class _Offers:
    """The version that stands at each shared place. A set that can't take it offers another."""

    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._standing: dict[Place, str] = {}
        self._made: set[tuple[Place, str]] = set()

    def for_set(self, lock_set: LockSet) -> tuple[Entry, ...]:
        places = filter(lock_set.is_bound_by, self._standing)
        return tuple(sorted({exact_pin(place.package, self._standing[place]) for place in places}))

    def is_due(self, lock_set: LockSet, last: Aim | None) -> bool:
        """Whether the set has yet to answer an offer, or took one that is withdrawn."""
        offers, answered = self.for_set(lock_set), last.shared if last else ()
        if offers == answered:
            return False
        is_withdrawn = not set(answered) <= set(offers)
        return is_withdrawn or not all(map(self._agreement.solution(lock_set).meets, offers))

    def answer(self, result: Result, asked: tuple[Entry, ...]) -> None:
        lock_set = result.lock_set
        for place, version in list(self._standing.items()):
            offer = exact_pin(place.package, version)
            if lock_set.is_bound_by(place) and offer in asked and not result.solution.meets(offer):
                self._offer(place, _counter_offer(result, offer))
        for place, version in self._moves(result):
            is_open = place not in self._standing and place not in self._agreement.split
            readers = sum(each.is_bound_by(place) for each in self._agreement.aims)
            if is_open and readers > 1:
                self._offer(place, version)

    def _offer(self, place: Place, version: str) -> None:
        if (place, version) in self._made:
            self._agreement.split.add(place)
            del self._standing[place]
        else:
            self._made.add((place, version))
            self._standing[place] = version

    def _moves(self, result: Result) -> Iterator[tuple[Place, str]]:
        """The new versions that this set would write where another may read them."""
        lock_set, versions = result.lock_set, result.solution.versions
        for pin in (*result.moved, *result.blockers):
            if pin.role == "derived" or pin.package not in versions:
                continue
            for home in lock_set.homes(pin, result.solution):
                if pin.entry.version or home.path != pin.entry.path:
                    yield home, public(versions[pin.package])
        for repin in result.needless:
            version = versions.get(repin.package)
            if not version and self._agreement.aims[lock_set].is_downgrade:
                # The package has left this set, so the others go back to the constraint.
                version = repin.replaces[0].version
            if version:
                yield repin.place, public(version)
        yield from lock_set.new_versions(result.solution).items()


def _counter_offer(result: Result, refused: Entry) -> str:
    """A version that this set can take instead: one part of the way, or else its own."""
    name = refused.name
    own = public(result.solution.versions[name])
    if own != public(result.lock_set.locked.versions.get(name, own)):
        return own
    low, high = sorted([Version(own), Version(refused.version or own)])
    between = refused._replace(specifier=f">{low},<{high}")
    found = result.lock_set.attempt(replace(result.firm, limits=(*result.firm.limits, between)))
    return public(found.versions.get(name, own)) if isinstance(found, Solution) else own
