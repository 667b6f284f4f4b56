"""The scan of what a bump moved: what is newly broken, and how to repair it."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding
from engine_pins.progress import Progress
from engine_pins.scan.dependencies.bounds import Bound, names_of
from engine_pins.scan.dependencies.calls import misuses
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.pairs import Break, Pair
from engine_pins.scan.dependencies.reach import Distance
from engine_pins.scan.dependencies.releases import around
from engine_pins.scan.dependencies.repair import Repair, find_bounds
from engine_pins.scan.dependencies.survey import Survey
from engine_pins.scan.dependencies.vanished import claim_from_earlier_lock
from engine_pins.scan.dependencies.verdicts import Cause, broken_import, history_of, with_history
from engine_pins.scan.view.installation import in_parallel


class BumpScan(Survey):
    """The engines' imports, and all that cross to or from a package that moved."""

    def __init__(self, lock: ScannedLock, old: Mapping[str, str], progress: Progress) -> None:
        super().__init__(lock, progress)
        self.earlier = self.packages.earlier(old)
        self.moved = {name for name, _ in lock.versions.items() ^ old.items()}
        self.repairs: list[Repair] = []

    def check_pairs(self) -> None:
        if self.moved:
            self.earlier.installation.open_scanned(self.progress)
            claim_from_earlier_lock(self.packages, self.earlier, self.moved)
        self._fetch_newest()
        for pair in self.pairs({*self.moved, *self.lock.engines}, self.moved):
            with self.despite_the_index():
                if pair.provider_version or self._relied_on_it(pair):
                    self._check_imports(pair)
                    self._check_calls(pair)

    def _relied_on_it(self, pair: Pair) -> bool:
        """Of a provider that has left the lock. To most importers it was only ever an option."""
        if pair.importer in self.moved:
            return False
        users: set[str] = set()
        for top_level in {symbol.top_level for symbol in pair.taken.imports}:
            users |= pair.release.sure_users_of(top_level)
        return not users.isdisjoint(self.reach.plainly_loaded)

    def forget_answers(self) -> None:
        super().forget_answers()
        self.earlier.forget_answers()

    def _fetch_newest(self) -> None:
        """Side by side, the releases that the engines are about to be tried with."""

        def fetch(name: str) -> None:
            with suppress(CouldNotLook):  # It fails again where it matters.
                locked = Version(self.lock.versions[name])
                newest = around(self.lock.index, name, locked, allowed[name])[-1]
                self.lock.index.open(name, str(newest))

        allowed: dict[str, SpecifierSet] = {}
        for engine in set(self.lock.engines) & set(self.packages.readable):
            with self.despite_the_index():
                allowed |= self.lock.declared_by(engine)
        list(in_parallel(fetch, allowed.keys() & set(self.packages.readable)))

    def _check_imports(self, pair: Pair) -> None:
        fit = self.fit(pair)
        causes = self.reached(pair, fit._replace(breaks=self._new(pair, fit.breaks)))
        errors = [cause for cause in causes if cause.distance is Distance.LOADED]
        for cause in causes:
            if cause not in errors and self._is_firm(cause):
                self.findings.append(broken_import(pair, cause))
        if not errors and pair.importer not in self.lock.engines:
            return
        findings = [self._error(pair, cause, errors) for cause in errors]
        bounds: list[Bound] = []
        with self.despite_the_index():
            bounds = find_bounds(pair, self.lock, self.reach)
        if all(bound.admits(self.lock.versions[bound.package]) for bound in bounds):
            # No bound moves a package, so no later scan will show what is left of these.
            self.findings += findings
            findings = []
        if bounds:
            self.repairs.append(Repair(tuple(bounds), _failure(findings, errors, bounds)))

    def _check_calls(self, pair: Pair) -> None:
        crosses = not self.moved.isdisjoint((pair.importer, pair.provider))
        if not crosses or not pair.provider_version or self.is_pinned(pair):
            return
        has_earlier = pair.provider in self.moved and pair.provider in self.earlier.readable
        problems = misuses(pair.within(pair.in_use), self.earlier if has_earlier else None)
        if problems and (before := self._before(pair)):
            places = {problem.module for problem in problems}
            known = {problem.subject for problem in misuses(before.within(places))}
            problems = [problem for problem in problems if problem.subject not in known]
        self.report_misuses(pair, problems)

    def _before(self, pair: Pair) -> Pair | None:
        """The same two in the earlier lock."""
        if {pair.importer, pair.provider} <= set(self.earlier.readable):
            return Pair.of(self.earlier, pair.importer, pair.provider)
        return None

    def _new(self, pair: Pair, breaks: Collection[Break]) -> tuple[Break, ...]:
        """Less those that the same module had in the earlier lock."""
        before = self._before(pair) if breaks else None
        if not before:
            return tuple(breaks)
        symbols = {item.symbol for item in breaks}
        known = {(b.symbol, b.module, b.in_function) for b in before.fit(symbols).breaks}
        return tuple(b for b in breaks if (b.symbol, b.module, b.in_function) not in known)

    def _is_firm(self, cause: Cause) -> bool:
        if not cause.is_attribute_in_function:
            return True
        return self.earlier.surely_has(cause.symbol)

    def _error(self, pair: Pair, cause: Cause, all_causes: list[Cause]) -> Finding:
        finding = broken_import(pair, cause)
        if not pair.provider_version:
            return replace(finding, hint=f"add {pair.provider} to your requirements")
        with self.despite_the_index():
            return with_history(finding, pair, cause, history_of(pair, all_causes))
        return finding


def _failure(findings: list[Finding], errors: list[Cause], bounds: list[Bound]) -> Finding:
    cures = " or ".join(map(str, bounds))
    if not findings:
        message = f"{bounds[0].reason}; {cures} would fix it, but doesn't resolve"
        return Finding("broken-import", "warning", message, bounds[0].package)
    message = findings[0].message
    if others := [item for cause in errors[1:] for item in cause.breaks]:
        message += f"; it also lacks {names_of(others)}"
    return replace(findings[0], message=f"{message}; {cures} would fix it, but doesn't resolve")
