"""The scan's part in the bump of a uv project: bounds, kept in `constraint-dependencies`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import applies
from engine_pins.formats.pyproject import Declared, parse_pyproject
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.scan.dependencies.bounds import Bound, derive_bounds
from engine_pins.upgrade.floors import below_floors
from engine_pins.upgrade.uv_project_blockers import Blockers, loosened
from engine_pins.upgrade.uv_project_trials import DROPPED, Trial, Trials, is_auto_bound
from engine_pins.workspace.native_settings import DEFAULT_TARGET

_MAX_ROUNDS = 4


class BoundScan:
    def __init__(
        self,
        trials: Trials,
        blockers: Blockers,
        index: Index,
        importers: Sequence[str],
        progress: Progress,
    ) -> None:
        self._trials, self._importers, self._progress = trials, importers, progress
        self._blockers = blockers
        self._index = index.for_lock(trials.spec)
        self._report = Report()
        self._failures: list[Finding] = []
        self._seen: set[str] = set()
        self._pinned: set[str] = set()
        self._judged: dict[str, frozenset[str]] = {}
        """Each importer that was scanned, with the dependencies that it left undecided."""

    def apply(self, trial: Trial) -> Trial:
        """Add the bounds that resolve to the trials, and drop earlier ones that are needless."""
        for _ in range(_MAX_ROUNDS):
            before = trial.solution.versions
            for bound in self._scan(trial):
                trial = self._with_bound(trial, bound)
            if trial.solution.versions == before:
                break
        self._trials.edits |= dict.fromkeys(
            filter(self._is_needless, self._trials.declared), DROPPED
        )
        return trial

    def report(self) -> Report:
        """Call it once the edits are staged, so that each new bound has its line."""
        added = {str(bound): bound.reason for bound in self._trials.bounds}
        project = self._trials.files.parsed(self._trials.spec.origin.path, parse_pyproject)
        notes = [
            replace(entry.finding("bound-added", "note", f"added {entry}: {reason}"), reason=None)
            for entry in project.entries("constraint")
            if (reason := added.get(str(entry)))
        ]
        return self._report + Report((*self._failures, *notes))

    def _scan(self, trial: Trial) -> Iterator[Bound]:
        # Where the lock forks, the scan reads the releases of the platform that engines run on.
        entries = trial.with_extras().entries
        solution = Solution(tuple(sorted(entries, key=lambda e: applies(e.marker, DEFAULT_TARGET))))
        earlier = [item.entry for item in self._trials.declared if is_auto_bound(item)]
        self._report = Report()
        for importer in filter(solution.versions.get, self._importers):
            extras = solution.by_name[importer][-1].extras
            versions = below_floors(self._index, importer, solution.versions, extras, earlier)
            allowed = self._allowed(solution)
            derived = derive_bounds(
                self._index, importer, versions, allowed, extras, self._progress
            )
            self._report += derived.report
            self._judged[importer] = derived.undecided
            yield from derived.bounds

    def _allowed(self, solution: Solution) -> dict[str, SpecifierSet]:
        """What the project's own limits let each package be."""
        allowed = {self._trials.goal.name: SpecifierSet(self._trials.goal.specifier)}
        for item in self._trials.declared:
            entry = item.entry
            is_movable = entry.auto or item in self._blockers.movable_pins(entry.name)
            if not is_movable and item not in self._trials.edits and solution.meets(entry):
                allowed[entry.name] = allowed.get(entry.name, SpecifierSet()) & entry.specifier
                self._pinned |= {entry.name} if entry.version else set()
        return allowed

    def _with_bound(self, trial: Trial, bound: Bound) -> Trial:
        trials = self._trials
        entry = Entry(trials.spec.origin.path, 0, bound.package, (), bound.specifier)
        is_new = str(entry) not in self._seen
        self._seen.add(str(entry))
        kept = (
            i.entry for i in trials.declared if i.section == "constraint" and i not in trials.edits
        )
        if not is_new or str(entry) in map(str, kept):
            return trial
        trials.bounds.append(entry._replace(reason=bound.reason))
        if trial.solution.meets(entry):
            return trial
        nearest = [exact_pin(bound.package, bound.nearest_good)]
        in_the_way = self._blockers.movable_pins(bound.package)
        edits = loosened(in_the_way)
        if bounded := trials.attempt(edits, nearest, trial) or trials.attempt(edits, start=trial):
            self._blockers.lift(in_the_way)
            return bounded
        trials.bounds.pop()
        message = f"{bound.reason}; {entry} would fix it, but doesn't resolve"
        self._failures.append(Finding("broken-import", "warning", message, entry.name))
        return trial

    def _is_needless(self, item: Declared) -> bool:
        importer = (item.entry.reason or "").partition(" ")[0]
        is_judged = importer in self._judged and item.entry.name not in self._judged[importer]
        # Under an exact pin, the scan looked at no other release.
        is_judged &= item.entry.name not in self._pinned
        return is_auto_bound(item) and is_judged and str(item.entry) not in self._seen
