"""Compiling the locks that a bump reaches, and verifying what moved."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Change, Finding, Report
from engine_pins.locks.compile import compile_locks
from engine_pins.progress import Progress
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.request import Request
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.blockers import why_moved
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.settle import Settled
from engine_pins.workspace.digest import inputs_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import downstream
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import Workspace


def input_digests(workspace: Workspace, files: Files) -> dict[Path, str]:
    """Taken before and after the edits, to tell the locks that they touch."""
    return {
        spec.output: inputs_digest(spec, read_inputs(spec, files), files, lock)
        for spec in workspace.locks
        if spec.source != "uv-project" and (lock := files.lock(spec.output))
    }


def relock(
    workspace: Workspace,
    files: Files,
    resolver: Resolver,
    agreement: Agreement,
    digests_before: dict[Path, str],
    progress: Progress,
) -> Report:
    """Hold each lock to the versions that were settled, so that nothing else can move."""
    versions: dict[Path, dict[str, str]] = {}
    for stack, settled in agreement.settled.items():
        forked = {name for name, entries in settled.solution.by_name.items() if len(entries) > 1}
        for spec in stack.members:
            given = {e.name for e in stack.inputs[spec.output].requirements if e.path in spec.needs}
            own = forked | given | stack.parts_from_top(spec)
            chosen = {n: v for n, v in settled.solution.versions.items() if n not in own}
            versions[spec.output] = chosen | versions.get(spec.output, {})
    digests = input_digests(workspace, files)
    touched = {path for path, digest in digests.items() if digest != digests_before.get(path)}
    specs = downstream(workspace, (s for s in workspace.locks if s.output in {*versions, *touched}))
    if not specs:
        return Report()
    return compile_locks(specs, files, resolver, Request(versions=versions), progress=progress)


def unmoved(workspace: Workspace, files: Files, goal: Goal) -> list[Finding]:
    """uv can exit 0 with the package where it was."""
    wanted = exact_pin(goal.package, goal.version)
    findings = []
    for spec in workspace.locks:
        lock = files.lock(spec.output)
        version = lock.versions(spec.target).get(goal.package) if lock else None
        if lock and version and not wanted.allows(version) and spec.source != "uv-project":
            message = f"{goal.package} stayed at {version} in {files.name(spec.output)}"
            hint = f"`pins why {goal.package}` shows what holds it"
            findings.append(
                lock.by_name[goal.package][0].finding("no-solution", "error", message, hint)
            )
    return findings


def with_causes(report: Report, agreement: Agreement, goal: Goal, records: list[Record]) -> Report:
    """Say why each package moved or came."""
    owners: dict[Path, Settled] = {}
    for stack, settled in agreement.settled.items():
        for spec in stack.members:
            owners.setdefault(spec.output, settled)
    recorded = {record.package: record.reason for record in records if record.reason}

    def cause(change: Change) -> str | None:
        settled = owners.get(change.path)
        if change.package == goal.package:
            return "asked for"
        if change.old == change.new or not change.new:
            return None
        if settled is None or change.package not in settled.solution.versions:
            return recorded.get(change.package, "its inputs changed")
        if not change.old:
            return (
                f"needed by {' -> '.join(settled.chains.path(change.package)[:-1]) or 'an input'}"
            )
        pin = exact_pin(change.package, change.old.partition(",")[0])
        if change.package in recorded and not settled.chains.cause(pin):
            return recorded[change.package]
        return _stale_input(settled, change) or why_moved(settled, pin, goal)

    def move(change: Change) -> Hashable:
        """The same in every layer of a stack."""
        return id(owners.get(change.path)), change.package, change.old, change.new

    moves = {move(change): change for change in report.changes}
    with ThreadPoolExecutor(8) as pool:
        causes = dict(zip(moves, pool.map(cause, moves.values()), strict=True))
    return replace(report, changes=tuple(replace(c, why=causes[move(c)]) for c in report.changes))


def _stale_input(settled: Settled, change: Change) -> str | None:
    """An input that the old lock didn't meet moves a package with no help from the bump."""
    stack, old = settled.stack, (change.old or "").partition(",")[0]
    for pin in (*stack.on_target(stack.overrides), *stack.requirements, *stack.limits):
        if pin.name == change.package and not pin.allows(old) and settled.solution.meets(pin):
            return f"{pin.path.name} asks for {pin}"
    return None
