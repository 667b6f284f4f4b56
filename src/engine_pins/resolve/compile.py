"""Compiling locks into the staged files. Writing them is the caller's last step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine_pins.findings import Change, Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.formats.lock_header import contents_digest
from engine_pins.formats.locks import Lock, lock_changes, lock_format
from engine_pins.formats.markers import always_applies, applies
from engine_pins.progress import Progress, no_progress
from engine_pins.resolve.lock_text import pylock_body, requirements_body, with_header
from engine_pins.resolve.problem import Problem, exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.scheduler import side_by_side
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.digest import is_current, sources_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries, read_all_inputs, read_inputs
from engine_pins.workspace.model import LockSpec


@dataclass(frozen=True)
class Request:
    """What to do beyond keeping every pin that the inputs allow."""

    upgrades: Mapping[str, str] = field(default_factory=dict)
    """Packages to let go of, each with a specifier or with an empty string for the newest."""
    upgrade_all: bool = False
    refresh_hashes: bool = False
    resolve_all: bool = False
    """Resolve a lock even where its header shows that it is current."""
    versions: Mapping[Path, Mapping[str, str]] = field(default_factory=dict)
    """By lock, the versions that a bump has settled on."""

    def touches(self, spec: LockSpec) -> bool:
        everything = self.upgrade_all or self.refresh_hashes or self.resolve_all
        return everything or bool(self.upgrades) or spec.output in self.versions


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
    by_output = {spec.output: spec for spec in specs}
    native = [spec for spec in specs if spec.source == "native"]
    due = [s for s in native if request.touches(s) or not is_current(s, inputs[s.output], files)]
    resolver.revalidate([_problem(spec, inputs[spec.output], files, request) for spec in due])
    failed: set[Path] = set()
    finished: list[Path] = []

    def run(output: Path) -> Report:
        spec = by_output[output]
        report = (
            Report()
            if failed.intersection(spec.needs)
            else _compile(spec, files, resolver, request)
        )
        if report.has_errors or failed.intersection(spec.needs):
            failed.add(output)
        finished.append(output)
        progress("Compiling locks", len(finished), len(specs))
        return report

    progress("Compiling locks", 0, len(specs))
    needs = {spec.output: spec.needs for spec in specs}
    reports = side_by_side(needs, run, stop=resolver.uv.stop, workers=workers)
    return Report.merge([*reports.values(), _yanked(specs, files, resolver)])


def changes_in(spec: LockSpec, old: Lock | None, new: Lock | None) -> tuple[Change, ...]:
    """Versions and hashes. Tools differ on writing a marker that the target meets anyway."""

    def plain(lock: Lock | None) -> Lock | None:
        return lock and replace(lock, entries=tuple(_on_target(lock.entries, spec)))

    changes = lock_changes(plain(old), plain(new), spec.output)
    return tuple(replace(change, backend=spec.backend) for change in changes)


def _compile(spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> Report:
    inputs = read_inputs(spec, files)
    if spec.source == "native" and not request.touches(spec) and is_current(spec, inputs, files):
        return Report()
    old = files.lock(spec.output)
    problem = _problem(spec, inputs, files, request)
    try:
        if spec.source == "native":
            data = _native(spec, inputs, problem, files, resolver)
        else:
            data = _replayed(spec, old, files, resolver, request)
    except NoSolution as failure:
        from engine_pins.resolve.conflicts import explain_conflict, no_solution

        if spec.source == "uv-project":
            return Report((no_solution(resolver, problem, failure),))
        movable = inputs.movable | set(_held(spec, inputs, files))
        return Report(tuple(explain_conflict(resolver, problem, failure, movable)))
    files.stage(spec.output, data)
    return Report(changes=changes_in(spec, old, files.lock(spec.output)))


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


def _problem(spec: LockSpec, inputs: Inputs, files: Files, request: Request) -> Problem:
    asked = [
        exact_pin(name, "")._replace(specifier=text) for name, text in request.upgrades.items()
    ]
    held = _held(spec, inputs, files)
    decided_below = {entry.name for entry in held}
    versions = request.versions.get(spec.output, {}).items()
    settled = [exact_pin(name, version) for name, version in versions if name not in decided_below]
    problem = Problem.of(spec, inputs).limited([*asked, *held, *settled])
    if request.upgrade_all:
        return problem
    pins = _old_pins(spec, inputs, files.lock(spec.output), request.refresh_hashes)
    return replace(problem, preferences=tuple(p for p in pins if p.name not in request.upgrades))


def _held(spec: LockSpec, inputs: Inputs, files: Files) -> list[Entry]:
    return _on_target(held_entries(spec, inputs, files), spec)


def _old_pins(
    spec: LockSpec, inputs: Inputs, lock: Lock | None, refresh_hashes: bool
) -> list[Entry]:
    """uv reuses these hashes unchecked, so drop them wherever they may be another file's."""
    if lock is None:
        return []
    header = lock.header
    if header:
        is_edited = header.contents != contents_digest(lock.entries)
        refresh_hashes |= is_edited or header.sources != sources_digest(spec, inputs)
    unknown_source = () if header else {name for index in spec.indexes for name in index.packages}
    pins = [
        entry._replace(options="") if refresh_hashes or entry.name in unknown_source else entry
        for entry in lock.entries
        # A lock loses a URL's credentials, so only a commit is worth preferring.
        if entry.version or (entry.url or "").startswith("git+")
    ]
    return [*pins, *(exact_pin(*pin) for pin in (header.omitted if header else ()))]


def _on_target(entries: Sequence[Entry], spec: LockSpec) -> list[Entry]:
    return [
        entry._replace(marker=None) if always_applies(entry.marker, spec.target) else entry
        for entry in entries
        if applies(entry.marker, spec.target)
    ]


def _yanked(specs: Sequence[LockSpec], files: Files, resolver: Resolver) -> Report:
    findings: dict[tuple[str, str], Finding] = {}
    for (name, version), why in sorted(resolver.uv.yanked.items()):
        for lock in filter(None, (files.lock(spec.output) for spec in specs)):
            for entry in lock.by_name.get(name, ()):
                if entry.version == version:
                    finding = entry.finding("yanked", "warning", f"{entry} is yanked{why}")
                    findings.setdefault((name, version), finding)
    return Report(tuple(findings.values()))
