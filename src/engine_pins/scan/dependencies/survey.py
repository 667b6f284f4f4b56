"""Goes through the pairs of a lock, and gathers what each has to say."""

from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet

from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.progress import Progress
from engine_pins.scan.code.problems import Problem
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.packages import Packages, top_modules
from engine_pins.scan.dependencies.pairs import Fit, Pair
from engine_pins.scan.dependencies.reach import Distance, Reach
from engine_pins.scan.dependencies.verdicts import (
    Cause,
    causes_of,
    count_unknown,
    count_unreached,
    describe,
    misuse,
)
from engine_pins.scan.memory import Collector
from engine_pins.scan.view.installation import blind_spot, in_parallel


class Survey:
    """What the scan of a whole lock and that of a bump have in common."""

    def __init__(self, lock: ScannedLock, progress: Progress) -> None:
        self.lock, self.progress = lock, progress
        self.packages = Packages.of(lock.index, lock.versions, progress)
        self.reach = Reach(self.packages, lock)
        self.findings: list[Finding] = []
        self.unchecked: list[Unchecked] = []
        self.unreached: list[str] = []
        self._fits: dict[str, dict[str, Fit]] = {}

    def pairs(self, importers: Collection[str], providers: Collection[str] = ()) -> Iterator[Pair]:
        """Each pair whose importer is among the first, or whose provider is among the second."""
        if providers or len(importers) > len(self.lock.engines):
            self.packages.open_all(self.progress)
        self._fetch_metadata(
            [name for name in self.packages.readable if providers or name in importers]
        )
        pairs = []
        for name in self.packages.readable:
            if name in importers or providers:
                with self.despite_the_index():
                    taken = self.packages.taken_by(name, None if name in importers else providers)
                    for provider, part in taken.items():
                        pair = Pair(self.packages, name, provider, part)
                        pairs.append(replace(pair, in_use=self._in_use(pair)))
        # One provider's modules are then read together, and can be let go together.
        pairs.sort(key=lambda pair: (pair.provider, pair.importer))
        collector = Collector()
        for done, pair in enumerate(pairs, 1):
            self.progress("Checking imports between packages", done, len(pairs))
            yield pair
            if done == len(pairs) or pairs[done].provider != pair.provider:
                self.forget_answers()
                collector.collect()

    def _fetch_metadata(self, names: list[str]) -> None:
        def fetch(name: str) -> None:
            with suppress(CouldNotLook):  # It fails again where it is reported.
                self.lock.declared_by(name)

        list(in_parallel(fetch, names))

    def forget_answers(self) -> None:
        self.packages.forget_answers()

    def fit(self, pair: Pair) -> Fit:
        fit = pair.fit()
        self._fits.setdefault(pair.importer, {})[pair.provider] = fit
        return fit

    def reached(self, pair: Pair, fit: Fit) -> list[Cause]:
        """The other causes are counted."""
        causes = []
        for cause in causes_of(fit.breaks, partial(self.distance, pair)):
            if cause.distance is Distance.UNREACHED:
                self.unreached.append(describe(pair, cause))
            else:
                causes.append(cause)
        return causes

    def _in_use(self, pair: Pair) -> Set[str] | None:
        """Function bodies are slow to check, and matter only in a module that is loaded."""
        if self.is_pinned(pair):
            return frozenset()
        if pair.importer in (*self.lock.engines, *self.lock.named):
            return None
        return self.reach.plainly_loaded

    def report_misuses(self, pair: Pair, problems: Iterable[Problem]) -> None:
        """One finding for each subject, at its nearest place."""
        nearest: dict[str, tuple[Distance, Problem]] = {}
        for problem in problems:
            distance = self.distance(pair, problem.module, problem.in_function)
            if problem.subject not in nearest or distance < nearest[problem.subject][0]:
                nearest[problem.subject] = distance, problem
        for distance, problem in nearest.values():
            finding = misuse(pair, problem, distance)
            if distance is Distance.UNREACHED:
                self.unreached.append(finding.message)
            else:
                self.findings.append(finding)

    def distance(self, pair: Pair, module: str, in_function: bool) -> Distance:
        if not self.is_pinned(pair):
            return self.reach.distance(pair.importer, module, in_function)
        # What a call would break is then a fallback for other releases.
        if in_function:
            return Distance.UNREACHED
        if self.reach.distance(pair.importer, module) is not Distance.LOADED:
            return Distance.UNREACHED
        # Every installation of this engine has the break, so the module is for another build.
        is_optional = pair.importer in self.lock.engines and not self._is_vital(pair, module)
        return Distance.ON_CALL if is_optional else Distance.LOADED

    def _is_vital(self, pair: Pair, module: str) -> bool:
        """Whether the importer's top module, or one that the user imports, fails with it."""
        named = self.lock.user_modules
        wanted = {*top_modules(pair.release.layout), *named, *(n.rpartition(".")[0] for n in named)}
        return not wanted.isdisjoint(pair.release.taken_down([module]))

    def is_pinned(self, pair: Pair) -> bool:
        """Whether the importer was released for this very release of the provider."""
        wanted = self.lock.declared_by(pair.importer).get(pair.provider, SpecifierSet())
        is_exact = any(clause.operator == "==" and "*" not in clause.version for clause in wanted)
        return is_exact and wanted.contains(pair.provider_version or "0", prereleases=True)

    @contextmanager
    def despite_the_index(self) -> Iterator[None]:
        """What the index fails on is listed, and the scan goes on."""
        try:
            yield
        except CouldNotLook as error:
            self.unchecked.append(blind_spot(error))

    def report(self) -> Report:
        unchecked = [*self.packages.installation.failures.values(), *self.unchecked]
        for name, fits in sorted(self._fits.items()):
            unchecked += count_unknown(self.packages.installation.require(name), fits)
        unchecked += count_unreached(self.unreached)
        findings = sorted(self.findings, key=lambda finding: finding.severity != "error")
        return Report.merge([Report(tuple(findings), tuple(unchecked))])
