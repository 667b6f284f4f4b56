"""The deliberate pins that would stop a bump next, once those in its way were lifted."""

from collections.abc import Sequence
from dataclasses import replace

from engine_pins.findings import Finding
from engine_pins.progress import Progress
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.agree import Agreement, agree
from engine_pins.upgrade.blockers import blocker_message
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.repins import Recorder
from engine_pins.upgrade.settle import Unsolvable
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files


def knock_on_blockers(
    stacks: Sequence[Stack],
    blocked: Agreement,
    goal: Goal,
    resolver: Resolver,
    files: Files,
    progress: Progress,
) -> list[Finding]:
    """A stack that only follows the moves of another is not resolved while that one is blocked."""
    if not _may_reach_others(stacks, blocked):
        return []
    named = {pin for item in blocked.settled.values() for pin in item.deliberate}
    lifted = {pin.name for pin in named}
    freer = replace(goal, move=goal.move | lifted)
    try:
        agreement = agree(stacks, freer, resolver, {}, progress)
    except Unsolvable as error:
        return list(error.findings)
    # `--move` lifts every pin of a package, so those that it would rewrite are named too.
    findings = {
        pin: pin.finding("blocker", "error", blocker_message(item, pin, goal))
        for stack, item in agreement.settled.items()
        for pin in (*item.moved, *item.deliberate)
        if pin in item.deliberate or (pin.name in lifted and pin not in stack.movable)
        if pin not in named
    }
    recorder = Recorder(stacks, agreement, freer, resolver, Edits(files))
    if not agreement.is_blocked:
        recorder.record()
    return [*findings.values(), *recorder.findings]


def _may_reach_others(stacks: Sequence[Stack], blocked: Agreement) -> bool:
    """Whether a version that one stack has moved to breaks a deliberate pin of another."""
    named = {pin for item in blocked.settled.values() for pin in item.deliberate}
    return any(
        not pin.allows(version)
        for stack in stacks
        for pin in {*stack.requirements, *stack.limits} - stack.movable - named
        for other, item in blocked.settled.items()
        if other is not stack and (version := item.solution.versions.get(pin.name))
        if version != other.old.get(pin.name)
    )
