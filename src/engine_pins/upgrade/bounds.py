"""The scan's part in a bump: bounds on the packages whose releases break another's imports."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import applies
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin, auto_comment
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.scan.dependencies.bounds import Bound
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.run import Repair, is_still_needed, scan_bump
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.inputs import InputEdits
from engine_pins.upgrade.moves import AddBound
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.policy import Aim
from engine_pins.upgrade.search import Result, Unsolvable
from engine_pins.workspace.native_settings import DEFAULT_TARGET

_MAX_ROUNDS = 4


@dataclass(frozen=True)
class _Placed:
    """A bound, the set that needs it, and the file to write it in."""

    bound: Bound
    lock_set: LockSet
    home: Path | None
    is_exact: bool = False
    """The locks are to take the nearest good release."""

    def reaches(self, lock_set: LockSet) -> bool:
        return lock_set is self.lock_set or (self.home is not None and lock_set.reads(self.home))

    @property
    def entry(self) -> Entry:
        """The importer is its `via`."""
        bound = self.bound
        entry = Entry(Path(), 0, bound.package, specifier=bound.specifier, reason=bound.reason)
        return entry._replace(auto=True, via=(bound.importer,))


class Bounds:
    """Scans the solutions, and searches again with each bound that they break."""

    def __init__(
        self,
        agreement: Agreement,
        agree: Callable[[Mapping[LockSet, Aim]], Agreement],
        scanned: Callable[[LockSet, Solution], ScannedLock],
        goal: Goal,
        progress: Progress,
    ) -> None:
        self.agreement = agreement
        self.report = Report()
        self._aims, self._agree, self._scanned = agreement.aims, agree, scanned
        self._goal, self._progress = goal, progress
        self._placed: list[_Placed] = []
        self._needless: set[Pin] = set()
        self._failures: dict[Repair, Report] = {}

    def derive(self) -> None:
        for _ in range(_MAX_ROUNDS):
            before = self.agreement
            self._repair(self._scan())
            if self.agreement is before:
                break
        self.report += Report.merge(self._failures.values())

    def record(self, edits: InputEdits) -> None:
        """Write the new bounds, and drop the needless ones of earlier bumps."""
        moved = {pin for result in self.agreement.results.values() for pin in result.moved}
        for pin in sorted(self._needless - moved, key=lambda pin: pin.entry):
            edits.drop(pin, "the scan finds no break without it")
        written: set[tuple[Path, str]] = set()
        for placed in sorted(self._placed, key=lambda placed: placed.home is None):
            bound, home = placed.bound, placed.home
            if any(str(pin) == str(bound) for pin in placed.lock_set.pins):
                continue
            if any(text == str(bound) and placed.lock_set.reads(path) for path, text in written):
                continue
            if home is None:
                hint = "add it to the requirements, or configure a `bounds` file"
                message = f"{bound} is needed, and there is no file to write it in: {bound.reason}"
                warning = Finding("manual-edit", "warning", message, bound.package, hint=hint)
                edits.findings.append(warning)
            else:
                written.add((home, str(bound)))
                edits.edits.add(home, str(bound), auto_comment(bound.reason))
                edits.moves.append(AddBound(bound.package, home, str(bound), bound.reason))

    def _scan(self) -> list[tuple[LockSet, Repair]]:
        """The repairs that are still open."""
        self.report, repairs = Report(), []
        needless: set[Pin] = set()
        needed: set[Pin] = set()
        for lock_set, result in self.agreement.results.items():
            if self._goal.package not in result.solution.by_name:
                continue
            lock = self._scanned(lock_set, result.solution)
            scan = scan_bump(lock, installed(lock_set, lock_set.locked), self._progress)
            self.report += _placed_in(lock_set, scan.report)
            repairs += [(lock_set, r) for r in scan.repairs if not self._is_settled(r, lock_set)]
            for pin in _earlier_bounds(result):
                is_needed = is_still_needed(lock, pin.owner or "", pin.package, pin.entry.specifier)
                (needed if is_needed else needless).add(pin)
        self._drop(needless - needed)
        return repairs

    def _is_settled(self, repair: Repair, lock_set: LockSet) -> bool:
        own = [placed.bound for placed in self._placed if placed.reaches(lock_set)]
        return repair in self._failures or any(str(b) in map(str, own) for b in repair.bounds)

    def _drop(self, pins: set[Pin]) -> None:
        """A repin that only a bound called for can go with it."""
        packages = {pin.package for pin in pins - self._needless}
        self._needless |= pins
        for lock_set in self.agreement.results:
            if any(pin.package in packages and pin.replaces for pin in lock_set.pins):
                self._try([], search=True)
                return

    def _repair(self, repairs: list[tuple[LockSet, Repair]]) -> None:
        """Mostly the first choices all work, and then one search is enough."""
        firsts = [self._choices(*pair)[0] for pair in repairs if pair[1].bounds]
        together = len(firsts) > 1 and self._try(firsts)
        for lock_set, repair in repairs:
            if (together and repair.bounds) or self._is_settled(repair, lock_set):
                continue
            if not any(self._try([choice]) for choice in self._choices(lock_set, repair)):
                self._failures[repair] = _placed_in(lock_set, Report((repair.failure,)))

    def _choices(self, lock_set: LockSet, repair: Repair) -> list[_Placed]:
        choices = []
        for bound in repair.bounds:
            placed = _Placed(bound, lock_set, lock_set.bounds_file(bound.importer))
            if not self.agreement.solution(lock_set).meets(placed.entry):
                choices.append(replace(placed, is_exact=True))
            choices.append(placed)
        return choices

    def _try(self, new: list[_Placed], search: bool = False) -> bool:
        """Keep these bounds if they resolve without moving a deliberate pin."""
        placed, needless = [*self._placed, *new], self._needless | _superseded(new)
        for lock_set in self._aims:
            solution = self.agreement.solution(lock_set)
            search |= any(each.reaches(lock_set) and not solution.meets(each.entry) for each in new)
        if search:
            try:
                agreement = self._agree(self._aims_with(placed, needless))
            except Unsolvable:
                return False
            if agreement.blockers or agreement.split - self.agreement.split:
                return False
            self.agreement = agreement
        self._placed, self._needless = placed, needless
        return True

    def _aims_with(self, placed: list[_Placed], dropped: set[Pin]) -> dict[LockSet, Aim]:
        aims = {}
        for lock_set, aim in self._aims.items():
            required = [each.entry for each in placed if each.reaches(lock_set)]
            for each in placed:
                if each.is_exact and each.lock_set is lock_set:
                    required.append(exact_pin(each.bound.package, each.bound.nearest_good))
            aims[lock_set] = replace(aim, required=tuple(required), dropped=frozenset(dropped))
        return aims


def _placed_in(lock_set: LockSet, report: Report) -> Report:
    """The scan's findings name a package. `at_lock_line` finds its line once the lock is made."""
    placed = (f if f.path else replace(f, path=lock_set.top.output) for f in report.findings)
    return replace(report, findings=tuple(placed))


def _earlier_bounds(result: Result) -> list[Pin]:
    return [pin for pin in result.lock_set.pins if pin.is_auto_bound and pin not in result.moved]


def _superseded(new: list[_Placed]) -> set[Pin]:
    """The earlier bounds on the same package for the same importer."""
    pins = set()
    for placed in new:
        bound = placed.bound
        for pin in placed.lock_set.pins:
            is_alike = (pin.package, pin.owner) == (bound.package, bound.importer)
            if pin.is_auto_bound and is_alike and str(pin) != str(bound):
                pins.add(pin)
    return pins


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
    needs = lock_set.needs(target.name, target.version or "") if target else []

    def rank(entry: Entry) -> tuple[bool, bool]:
        limits = [need for need in (*needs, target) if need and need.name == entry.name]
        suits = all(limit.allows(entry.version or "") for limit in limits if not limit.marker)
        return suits, applies(entry.marker, DEFAULT_TARGET)

    entries = sorted((entry for entry in solution.entries if entry.version), key=rank)
    versions = {entry.name: entry.version or "" for entry in entries}
    if target and target.name in solution.by_name:
        versions.setdefault(target.name, target.version or "")  # It comes from a URL.
    return versions
