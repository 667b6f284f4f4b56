"""The scan's part in a bump: bounds on the packages whose releases break another's imports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin, auto_comment
from engine_pins.progress import Progress
from engine_pins.resolve.problem import exact_pin
from engine_pins.scan.dependencies.run import Bound, Repair, is_still_needed, scan_bump
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.inputs import InputEdits
from engine_pins.upgrade.installed import installed
from engine_pins.upgrade.moves import AddBound
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.policy import Aim
from engine_pins.upgrade.search import Result, Unsolvable
from engine_pins.upgrade.user_files import UserFiles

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
        user_files: UserFiles,
        goal: Goal,
        progress: Progress,
    ) -> None:
        self.agreement = agreement
        self.report = Report()
        self._aims, self._agree, self._user_files = agreement.aims, agree, user_files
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
            lock = self._user_files.scanned_lock(lock_set, result.solution, self._goal)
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
