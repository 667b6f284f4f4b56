"""Compiling locks into the staged files. Writing them is the caller's last step."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Change, Finding, Report
from engine_pins.formats.locks import Lock, lock_changes, lock_format
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.lock_text import pylock_body, requirements_body, with_header
from engine_pins.resolve.overshoot import versions_that_suit
from engine_pins.resolve.problem import Problem
from engine_pins.resolve.request import Request, held_pins, on_target, problem_for
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.digest import is_current
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries, read_all_inputs, read_inputs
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
    inputs = read_all_inputs(specs, files)
    before = files.fork()
    native = [spec for spec in specs if spec.source == "native"]
    due = [s for s in native if request.touches(s) or not is_current(s, inputs[s.output], files)]
    # A bump has seen the pages of the versions that it settled on.
    due = [spec for spec in due if spec.output not in request.versions]
    resolver.revalidate([problem_for(spec, inputs[spec.output], files, request) for spec in due])

    failures = _compile_all(specs, files, resolver, request, workers, progress)
    tried: set[Path] = set()
    while failures.keys() - tried:
        tried.update(failures)
        layers = [spec for spec in native if spec.output in tried]
        if not (versions := versions_that_suit(layers, specs, before, resolver, request)):
            break
        again = replace(request, versions={**request.versions, **versions})
        failures = _compile_all(specs, files, resolver, again, workers, progress)

    findings = [
        finding
        for spec in specs
        if spec.output in failures
        for finding in _explain(spec, failures[spec.output], files, resolver, request)
    ]
    changes = [
        change
        for spec in specs
        for change in changes_in(spec, before.lock(spec.output), files.lock(spec.output))
    ]
    return Report(tuple(findings), changes=tuple(changes)) + _yanked(specs, files, resolver)


def changes_in(spec: LockSpec, old: Lock | None, new: Lock | None) -> tuple[Change, ...]:
    """Versions and hashes. Tools differ on writing a marker that the target meets anyway."""

    def plain(lock: Lock | None) -> Lock | None:
        return lock and replace(lock, entries=tuple(on_target(lock.entries, spec)))

    changes = [] if old is new else lock_changes(plain(old), plain(new), spec.output)
    return tuple(replace(change, backend=spec.backend) for change in changes)


def _compile_all(
    specs: Sequence[LockSpec],
    files: Files,
    resolver: Resolver,
    request: Request,
    workers: int | None,
    progress: Progress,
) -> dict[Path, NoSolution]:
    by_output = {spec.output: spec for spec in specs}
    failures: dict[Path, NoSolution] = {}
    left_out: set[Path] = set()
    finished: list[Path] = []

    def run(output: Path) -> None:
        spec = by_output[output]
        if any(path in failures or path in left_out for path in spec.needs):
            left_out.add(output)
        else:
            try:
                _compile(spec, files, resolver, request)
            except NoSolution as failure:
                failures[output] = failure
        finished.append(output)
        progress("Compiling locks", len(finished), len(specs))

    progress("Compiling locks", 0, len(specs))
    needs = {spec.output: spec.needs for spec in specs}
    side_by_side(needs, run, stop=resolver.uv.stop, workers=workers)
    return failures


def _compile(spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> None:
    inputs = read_inputs(spec, files)
    if spec.source != "native":
        files.stage(spec.output, _replayed(spec, files.lock(spec.output), files, resolver, request))
    elif request.touches(spec) or not is_current(spec, inputs, files):
        problem = problem_for(spec, inputs, files, request)
        files.stage(spec.output, _native(spec, inputs, problem, files, resolver))


def _explain(
    spec: LockSpec, failure: NoSolution, files: Files, resolver: Resolver, request: Request
) -> list[Finding]:
    from engine_pins.resolve.conflicts import explain_conflict, no_solution

    inputs = read_inputs(spec, files)
    problem = problem_for(spec, inputs, files, replace(request, upgrade_all=False))
    if spec.source == "uv-project":
        return [no_solution(resolver, problem, failure)]
    movable = inputs.movable | set(held_pins(spec, inputs, files))
    return explain_conflict(resolver, problem, failure, movable)


def _native(
    spec: LockSpec, inputs: Inputs, problem: Problem, files: Files, resolver: Resolver
) -> bytes:
    if lock_format(spec.output) == "pylock":
        solution = resolver.solve(problem)
        body = pylock_body(spec, *resolver.pylock(problem, solution))
    else:
        solution = resolver.solve(problem, hashes=spec.hashes)
        body = requirements_body(spec, inputs, solution)
    return with_header(spec, inputs, files, body, solution)


def _replayed(
    spec: LockSpec, old: Lock | None, files: Files, resolver: Resolver, request: Request
) -> bytes:
    from engine_pins.resolve.replay import replay

    locked = old.versions(spec.target) if old else {}
    below = {entry.name for entry in held_entries(spec, read_inputs(spec, files), files)}
    wanted = {n: v for n, v in request.versions.get(spec.output, {}).items() if n not in below}
    # Naming a package to uv also renews its hashes, so name only those that need it.
    upgrades = {name: f"=={new}" for name, new in wanted.items() if locked.get(name) != new}
    if request.refresh_hashes:
        upgrades = {**{name: f"=={version}" for name, version in locked.items()}, **upgrades}
    arguments = [name + specifier for name, specifier in {**upgrades, **request.upgrades}.items()]
    return replay(spec, files, resolver.uv, arguments, request.upgrade_all)


def _yanked(specs: Sequence[LockSpec], files: Files, resolver: Resolver) -> Report:
    findings: dict[tuple[str, str], Finding] = {}
    for (name, version), why in sorted(resolver.uv.yanked.items()):
        for lock in filter(None, (files.lock(spec.output) for spec in specs)):
            for entry in lock.by_name.get(name, ()):
                if entry.version == version:
                    finding = entry.finding("yanked", "warning", f"{entry} is yanked{why}")
                    findings.setdefault((name, version), finding)
    return Report(tuple(findings.values()))
