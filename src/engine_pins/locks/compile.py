"""Compiling locks into the staged files. Writing them is the caller's last step."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Change, Finding, Report
from engine_pins.formats.locks import Lock, lock_changes
from engine_pins.locks.kinds import maker_for
from engine_pins.locks.native import NativeMaker
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.overshoot import versions_that_suit
from engine_pins.resolve.request import Request, on_target, problem_for
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_all_inputs
from engine_pins.workspace.model import LockSpec


def compile_locks(
    specs: Sequence[LockSpec],
    files: Files,
    resolver: Resolver,
    request: Request,
    *,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Stage each lock after those that it needs. A lock whose layer below failed is left out."""
    before = files.fork()
    # Another tool's lock gets that tool's one run of uv. Only our own may be resolved otherwise.
    native = [spec for spec in specs if isinstance(maker_for(spec), NativeMaker)]
    inputs = read_all_inputs(specs, files)
    problems = []
    for spec in native:
        # A bump has already seen the pages of the versions that it chose.
        if spec.output not in request.versions and _is_due(spec, files, request):
            problems.append(problem_for(spec, inputs[spec.output], files, request))
    resolver.revalidate(problems)

    failures = _make_all(specs, files, resolver, request, workers, progress)
    retried: set[Path] = set()
    while failures.keys() - retried:
        retried.update(failures)
        failed = [spec for spec in native if spec.output in retried]
        versions = versions_that_suit(failed, specs, before, resolver, request)
        if not versions:
            break
        again = replace(request, versions={**request.versions, **versions})
        failures = _make_all(specs, files, resolver, again, workers, progress)

    findings: list[Finding] = []
    changes: list[Change] = []
    for spec in specs:
        if failure := failures.get(spec.output):
            findings += maker_for(spec).explain(failure, spec, files, resolver, request)
        changes += changes_in(spec, before.lock(spec.output), files.lock(spec.output))
    findings += _yanked(specs, files, resolver)
    return Report(tuple(findings), changes=tuple(changes))


def changes_in(spec: LockSpec, old: Lock | None, new: Lock | None) -> list[Change]:
    """Versions and hashes. Tools differ on writing a marker that the target meets anyway."""

    def plain(lock: Lock | None) -> Lock | None:
        return lock and replace(lock, entries=tuple(on_target(lock.entries, spec)))

    if old is new:
        return []
    changes = lock_changes(plain(old), plain(new), spec.output)
    return [replace(change, backend=spec.backend) for change in changes]


def _is_due(spec: LockSpec, files: Files, request: Request) -> bool:
    return request.touches(spec) or not maker_for(spec).is_current(spec, files)


def _make_all(
    specs: Sequence[LockSpec],
    files: Files,
    resolver: Resolver,
    request: Request,
    workers: int | None,
    progress: Progress,
) -> dict[Path, NoSolution]:
    """Stage the locks that are due, and return the failures by lock."""
    by_output = {spec.output: spec for spec in specs}
    failures: dict[Path, NoSolution] = {}
    left_out: set[Path] = set()
    finished: list[Path] = []

    def make(output: Path) -> None:
        spec = by_output[output]
        if any(path in failures or path in left_out for path in spec.needs):
            left_out.add(output)
        elif _is_due(spec, files, request):
            try:
                files.stage(output, maker_for(spec).make(spec, files, resolver, request))
            except NoSolution as failure:
                failures[output] = failure
        finished.append(output)
        progress("Compiling locks", len(finished), len(specs))

    progress("Compiling locks", 0, len(specs))
    needs = {spec.output: spec.needs for spec in specs}
    side_by_side(needs, make, stop=resolver.uv.stop, workers=workers)
    return failures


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
