"""Compiling locks into the staged files. Writing them is the caller's last step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Change, Finding, InputError, Report
from engine_pins.formats.locks import Lock, lock_changes
from engine_pins.locks.installable import make_installable
from engine_pins.locks.kinds import maker_for
from engine_pins.locks.refusals import bad_name
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.evidence import Evidence
from engine_pins.resolve.overshoot import versions_that_suit
from engine_pins.resolve.request import Request, on_target, problem_for
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_all_inputs
from engine_pins.workspace.model import LockSpec

Results = dict[Path, Report | NoSolution]
"""For each lock that was due: why it would not install, or why it could not be made."""


def compile_locks(
    specs: Sequence[LockSpec],
    files: Files,
    resolver: Resolver,
    request: Request,
    *,
    workers: int | None = None,
    progress: Progress = no_progress,
    is_ignored: Callable[[Finding], bool] = lambda finding: False,
) -> Report:
    """Stage each lock after those that it needs. With an error in the report, write none.

    `is_ignored` lets a team keep a lock that some installer refuses.
    """
    before = files.fork()
    _refuse_bad_names(specs, files)
    inputs = read_all_inputs(specs, files)
    steered = [spec for spec in specs if maker_for(spec).may_steer_uv]
    problems = []
    for spec in steered:
        # A bump has already seen the pages of the versions that it chose.
        if spec.output not in request.versions and _is_due(spec, files, request):
            problems.append(problem_for(spec, inputs[spec.output], files, request))
    resolver.revalidate(problems)

    results = _make_all(specs, files, resolver, request, workers, progress)
    retried: set[Path] = set()
    while _failed(results) - retried:
        retried |= _failed(results)
        failed = [spec for spec in steered if spec.output in retried]
        versions = versions_that_suit(failed, specs, before, resolver, request)
        if not versions:
            break
        again = replace(request, versions={**request.versions, **versions})
        results = {path: results[path] for path in results.keys() - _failed(results)}
        results |= _make_all(specs, files, resolver, again, workers, progress)

    named = {*request.upgrades, *request.named}
    to_newest = [name for name, specifier in request.upgrades.items() if not specifier]
    evidence = Evidence(resolver, before, named, request.takes_new_hashes, to_newest)
    findings: list[Finding] = []
    changes: list[Change] = []
    refusals = Report()
    for spec in specs:
        result = results.get(spec.output)
        if isinstance(result, NoSolution):
            evidence.verify_failure(spec, files, result)
            findings += maker_for(spec).explain(result, spec, files, resolver, request)
        elif result is not None:
            evidence.verify(spec, files)
            findings += maker_for(spec).faults(spec, files)
            refusals += result
        changes += changes_in(spec, before.lock(spec.output), files.lock(spec.output))
    findings += _once_each([found for found in refusals.findings if not is_ignored(found)])
    findings += _yanked(specs, files, resolver)
    return Report(tuple(dict.fromkeys(findings)), refusals.unchecked, tuple(changes))


def changes_in(spec: LockSpec, old: Lock | None, new: Lock | None) -> list[Change]:
    """Versions and hashes. Tools differ on writing a marker that the target meets anyway."""

    def plain(lock: Lock | None) -> Lock | None:
        return lock and replace(lock, entries=tuple(on_target(lock.entries, spec)))

    if old is new:
        return []
    changes = lock_changes(plain(old), plain(new), spec.output)
    return [replace(change, backend=spec.backend) for change in changes]


def _refuse_bad_names(specs: Sequence[LockSpec], files: Files) -> None:
    problems = []
    for spec in specs:
        if refusal := bad_name(spec.output):
            place = spec.mentions.get(spec.output, spec.origin)
            problems.append(refusal.finding(files.name(spec.output), "error", place))
    if problems:
        raise InputError(*problems)


def _is_due(spec: LockSpec, files: Files, request: Request) -> bool:
    return request.touches(spec) or not maker_for(spec).is_current(spec, files)


def _failed(results: Results) -> set[Path]:
    return {path for path, result in results.items() if isinstance(result, NoSolution)}


def _make_all(
    specs: Sequence[LockSpec],
    files: Files,
    resolver: Resolver,
    request: Request,
    workers: int | None,
    progress: Progress,
) -> Results:
    """Stage the locks that are due. One whose layer below has failed is left out."""
    by_output = {spec.output: spec for spec in specs}
    results: Results = {}
    unmade: set[Path] = set()
    finished: list[Path] = []

    def make(output: Path) -> None:
        spec = by_output[output]
        if not unmade.isdisjoint(spec.needs):
            unmade.add(output)
        elif _is_due(spec, files, request):
            try:
                data, results[output] = make_installable(spec, files, resolver, request)
            except NoSolution as failure:
                results[output] = failure
                unmade.add(output)
            else:
                files.stage(output, data)
        finished.append(output)
        progress("Compiling locks", len(finished), len(specs))

    progress("Compiling locks", 0, len(specs))
    needs = {spec.output: spec.needs for spec in specs}
    side_by_side(needs, make, stop=resolver.uv.stop, workers=workers)
    return results


def _once_each(refusals: Sequence[Finding]) -> list[Finding]:
    """One cause often shows in the lock of every backend."""
    first: dict[object, Finding] = {}
    for finding in refusals:
        first.setdefault((finding.package or finding.line, finding.severity, finding.hint), finding)
    return list(first.values())


def _yanked(specs: Sequence[LockSpec], files: Files, resolver: Resolver) -> list[Finding]:
    """Each release that uv warned of, at the first lock that holds it."""
    findings: dict[tuple[str, str], Finding] = {}
    for (name, version), why in sorted(resolver.uv.yanked.items()):
        for spec in specs:
            lock = files.lock(spec.output)
            for entry in lock.by_name.get(name, ()) if lock else ():
                if entry.version == version:
                    finding = entry.finding("yanked", "warning", f"{entry} is yanked{why}")
                    findings.setdefault((name, version), finding)
    return list(findings.values())
