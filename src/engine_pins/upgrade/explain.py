"""Why a pin blocks a bump or has moved, in words."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from engine_pins.findings import Change, Finding
from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.entry import Entry
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import ASKED_FOR, Pin
from engine_pins.resolve.chains import Chains, disjoint
from engine_pins.resolve.failures import BuildFailed
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.resolve.unavailable import why_unavailable
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.moves import AddBound, Move
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.search import LeftOut, Result, Unsolvable
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

log = logging.getLogger(__name__)


def chains_of(lock_set: LockSet, solution: Solution, focus: str = "") -> Chains:
    roots = {pin.package for pin in lock_set.pins if pin.role == "requirement"}
    return Chains(lock_set.index, roots, solution, focus)


def blocker_findings(agreement: Agreement, goal: Goal) -> list[Finding]:
    """One finding a pin, however many backends it blocks: an error, or a note if it may move."""
    moved: dict[Pin, Result] = {}
    for result in leaders_first(agreement, goal):
        for pin in result.moved:
            if pin.package != goal.package and pin not in agreement.blockers:
                moved.setdefault(pin, result)
    findings = []
    for pin in sorted(agreement.blockers, key=lambda pin: pin.entry):
        findings.append(blocker(pin, agreement.blockers[pin], goal))
    for pin in sorted(moved, key=lambda pin: pin.entry):
        findings.append(replace(blocker(pin, moved[pin], goal), severity="note"))
    return findings


def leaders_first(agreement: Agreement, goal: Goal) -> list[Result]:
    """A set that holds the package knows the chain of causes. One that follows it doesn't."""
    results = agreement.results.values()
    return sorted(results, key=lambda result: goal.package not in result.solution.by_name)


def blocker(pin: Pin, result: Result, goal: Goal) -> Finding:
    message = _blocker_message(pin.entry, result, goal)
    if pin.role == "derived":
        older = result.solution.versions[pin.package]
        message += f", and {pin.package} {older} fits only because it doesn't declare that"
    return pin.entry.finding("blocker", "error", message)


def _blocker_message(pin: Entry, result: Result, goal: Goal) -> str:
    blocks = f"{pin} blocks {goal.package} {goal.version}"
    if pin.name == goal.package:
        return blocks
    chains = chains_of(result.lock_set, result.solution, goal.package)
    if cause := chains.cause(pin):
        return cause.blocked_by(pin) if cause.root == goal.package else f"{blocks}: {cause}"
    if why := _other_cause(pin, result, chains):
        return f"{blocks}: {why}"
    version = result.solution.versions.get(pin.name)
    if not version or pin.allows(version):
        return blocks
    if any(limit.name == pin.name and limit.version for limit in result.firm.limits):
        return f"{blocks}, which takes {pin.name} to {version}"
    return f"{blocks}: no release that it allows resolves with the rest"


def why_moved(pin: Entry, result: Result, goal: Goal) -> str:
    """It begins with the bumped package, which thereby owns the repin."""
    if pin.name == goal.package:
        return ASKED_FOR
    chains = chains_of(result.lock_set, result.solution, goal.package)
    cause = chains.cause(pin)
    if cause and cause.root == goal.package:
        return str(cause)
    if not cause and (bound := _bound_against(pin, result)):
        is_ours = bound.via == (goal.package,)
        return f"{bound.reason}" if is_ours else f"{goal.package} {goal.version}: {bound.reason}"
    if not cause and (built := chains.through_a_build(pin.name)) and built.root == goal.package:
        return str(built)
    why = cause or _other_cause(pin, result, chains)
    return f"{goal.package} {goal.version} moves it" + (f": {why}" if why else "")


def _other_cause(pin: Entry, result: Result, chains: Chains) -> str | None:
    """A bound that the scan has just derived, a release that can't be had, or an sdist."""
    if bound := _bound_against(pin, result):
        return bound.reason
    if why := why_unavailable(result.lock_set.index, result.lock_set.top, pin):
        return why[0]
    cause = chains.through_a_build(pin.name)
    return str(cause) if cause else None


def _bound_against(pin: Entry, result: Result) -> Entry | None:
    for limit in result.firm.limits:
        if limit.name == pin.name and limit.auto and disjoint(limit, pin):
            return limit
    return None


def unsolvable_findings(error: Unsolvable, goal: Goal) -> list[Finding]:
    lock_set, failure = error.lock_set, error.failure
    wanted = exact_pin(goal.package, goal.version)
    if isinstance(failure, BuildFailed):
        lines = [pin.entry for pin in lock_set.pins if pin.package == failure.package]
        place = next(iter([*lines, *lock_set.locked_entries(failure.package)]), lock_set.top.origin)
        message = (
            f"only a build tells what {failure.package} needs, and it failed. {failure.quoted}"
        )
        hint = "install what the build needs, or give uv its `dependency-metadata`"
        return [
            Finding("no-solution", "error", message, failure.package, place.path, place.line, hint)
        ]
    if not isinstance(failure, LeftOut):
        return lock_set.explain(error.trial, failure, wanted)
    message = f"{wanted} resolves only by leaving {goal.package} out"
    if cause := chains_of(lock_set, failure.unconstrained).cause(wanted):
        message += f": {cause}"
    hint = f"to have it regardless, add {goal.package} to the requirements"
    origin = lock_set.top.origin
    return [Finding("no-solution", "error", message, goal.package, origin.path, origin.line, hint)]


def with_causes(
    changes: Iterable[Change], agreement: Agreement, goal: Goal, moves: Sequence[Move]
) -> tuple[Change, ...]:
    """Say why each package moved or came."""
    owners = {}
    for lock_set, result in reversed(agreement.results.items()):
        owners.update({spec.output: result for spec in lock_set.specs})
    recorded = {move.package: move.reason for move in moves if move.reason}

    def cause(change: Change) -> str | None:
        why = _cause(change, owners.get(change.path), goal, recorded.get(change.package))
        log.info("%s %s -> %s: %s", change.package, change.old, change.new, why)
        return why

    def move(change: Change) -> tuple[object, ...]:
        """The same in every layer of a set."""
        return id(owners.get(change.path)), change.package, change.old, change.new

    changes = list(changes)
    distinct = {move(change): change for change in changes if change.new not in (None, change.old)}
    with ThreadPoolExecutor(8) as pool:
        causes = dict(zip(distinct, pool.map(cause, distinct.values()), strict=True))
    return tuple(replace(change, why=causes.get(move(change))) for change in changes)


def _cause(change: Change, result: Result | None, goal: Goal, recorded: str | None) -> str:
    name = change.package
    if name == goal.package:
        return ASKED_FOR
    if result is None or name not in result.solution.versions:
        return recorded or "its inputs changed"
    chains = chains_of(result.lock_set, result.solution, goal.package)
    old = result.lock_set.locked.versions.get(name)
    if not change.old or not old:
        return f"needed by {' -> '.join(chains.path(name)[:-1]) or 'an input'}"
    if recorded and not chains.cause(exact_pin(name, old)):
        return recorded
    for pin in result.lock_set.pins:
        # An input that the old lock didn't meet moves a package with no help from the bump.
        if pin.package == name and not pin.entry.allows(old) and result.solution.meets(pin.entry):
            return f"{pin.entry.path.name} asks for {pin}"
    return why_moved(exact_pin(name, old), result, goal)


def bounds_added(moves: Sequence[Move], files: Files) -> list[Finding]:
    """A note at the line of each new bound, once the edits are staged."""
    notes = []
    for move in moves:
        if isinstance(move, AddBound):
            lines = enumerate(files.text(move.path).content.splitlines(), 1)
            line = max(number for number, text in lines if move.new in text and AUTO_MARK in text)
            message = f"added {move.new}: {move.reason}"
            notes.append(Finding("bound-added", "note", message, move.package, move.path, line))
    return notes


def with_move_hints(
    findings: Sequence[Finding], goal: Goal
) -> tuple[tuple[Finding, ...], str | None]:
    """And the one command that lifts every deliberate pin among them."""
    blockers = [item for item in findings if (item.code, item.severity) == ("blocker", "error")]
    if not blockers:
        return tuple(findings), None
    command = goal.command(move=[item.package for item in blockers if item.package])
    hint = f"to lift it, run `{command}`"
    hinted = {item: replace(item, hint=item.hint or hint) for item in blockers}
    return tuple(hinted.get(item, item) for item in findings), command


def at_lock_line(finding: Finding, workspace: Workspace, files: Files) -> Finding:
    """A finding on a package of a lock, at that package's line as the lock is staged now."""
    if finding.line or finding.path is None or finding.path not in workspace.by_output:
        return finding
    lock = files.lock(finding.path)
    entries = lock.by_name.get(finding.package or "", ()) if lock else ()
    return replace(finding, line=entries[0].line) if entries else finding
