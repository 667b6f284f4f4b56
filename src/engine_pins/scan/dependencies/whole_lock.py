"""`pins scan --dependencies`: every package of a lock against every other."""

from collections.abc import Collection
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from engine_pins.findings import CouldNotLook, Report, Unchecked
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.dependencies.calls import misuses
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.pairs import Pair
from engine_pins.scan.dependencies.releases import installable
from engine_pins.scan.dependencies.survey import Survey
from engine_pins.scan.dependencies.vanished import claim_from_earlier_releases
from engine_pins.scan.dependencies.verdicts import (
    broken_import,
    describe,
    history_of,
    with_history,
)
from engine_pins.scan.memory import fewer_collections
from engine_pins.scan.view.installation import blind_spot, in_parallel

_NEVER_THERE = "no earlier release has it either, so another package may put it there"


@fewer_collections()
def scan_lock(lock: ScannedLock, progress: Progress = no_progress) -> Report:
    """The findings name a package, and have no place yet."""
    survey = Survey(lock, progress)
    survey.packages.open_all(progress)
    for name in survey.packages.readable:
        with survey.despite_the_index():
            claim_from_earlier_releases(survey.packages, lock, name)
    for pair in survey.pairs(lock.versions):
        with survey.despite_the_index():
            _check_imports(survey, pair)
            if not survey.is_pinned(pair):
                survey.report_misuses(pair, misuses(pair.within(pair.in_use)))
    return survey.report()


def _check_imports(survey: Survey, pair: Pair) -> None:
    causes = survey.reached(pair, survey.fit(pair))
    history = history_of(pair, causes)
    for cause in causes:
        finding = broken_import(pair, cause)
        # Should the search of other releases fail, the break still stands.
        with survey.despite_the_index():
            if cause.is_attribute_in_function and not history.once_had(cause.symbol):
                survey.unchecked.append(Unchecked(describe(pair, cause), _NEVER_THERE))
                continue
            # Each release that is opened takes seconds, which a bystander's warning isn't worth.
            if finding.severity == "error" or pair.importer in survey.lock.named:
                finding = with_history(finding, pair, cause, history)
        survey.findings.append(finding)


def with_newest_dependencies(
    lock: ScannedLock, names: Collection[str], locked: Collection[str]
) -> tuple[ScannedLock, Report]:
    """For each dependency of these that is not `locked`, the newest release that is allowed."""
    unchecked, wanted = [], dict[str, SpecifierSet]()
    for name in names:
        try:
            for other, allowed in lock.declared_by(name).items():
                wanted[other] = wanted.get(other, SpecifierSet()) & allowed
            if not lock.index.metadata(name, lock.versions[name]).reliable:
                why = "it has only an sdist, which may declare more when it is built"
                unchecked.append(
                    Unchecked(f"the dependencies of {name} {lock.versions[name]}", why)
                )
        except CouldNotLook as error:
            unchecked.append(blind_spot(error))

    def newest(name: str) -> str | Unchecked:
        try:
            versions = installable(lock.index, name, wanted[name])
        except CouldNotLook as error:
            return blind_spot(error)
        return (
            str(versions[-1])
            if versions
            else Unchecked(f"{name}{wanted[name]}", "no release matches")
        )

    versions = dict(lock.versions)
    unlocked = [name for name in wanted if name not in locked]
    for name, answer in zip(unlocked, in_parallel(newest, unlocked), strict=True):
        if isinstance(answer, Unchecked):
            unchecked.append(answer)
        else:
            versions[name] = answer
    return replace(lock, versions=versions), Report(unchecked=tuple(unchecked))
