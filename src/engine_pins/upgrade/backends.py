"""Which backends a bump takes along, and which stay behind."""

from collections.abc import Sequence

from packaging.version import Version

from engine_pins.findings import Finding, InputError, did_you_mean
from engine_pins.formats.entry import public
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.upgrade.plan import Goal
from engine_pins.workspace.files import Files


def chosen_sets(lock_sets: Sequence[LockSet], goal: Goal, files: Files) -> list[LockSet]:
    """Those that `--only` names by a backend, a depset or a lock."""
    if not goal.only:
        return list(lock_sets)
    names = {lock_set: _names(lock_set, files) for lock_set in lock_sets}
    known = set().union(*names.values())
    for name in goal.only:
        if name not in known:
            hint = did_you_mean(name, known) or "`pins list` shows them"
            message = f"--only: no backend, depset or lock is named `{name}`"
            raise InputError.at(None, None, message, hint)
    return [lock_set for lock_set in lock_sets if names[lock_set].intersection(goal.only)]


def _names(lock_set: LockSet, files: Files) -> set[str]:
    names = set()
    for spec in lock_set.specs:
        names |= {spec.backend, spec.depset, files.name(spec.output)}
    return names


def versions_of(package: str, lock_set: LockSet) -> list[Version]:
    """The public versions that are locked, or else pinned. Ascending."""
    locked = lock_set.locked_entries(package)
    pinned = [pin.entry for pin in lock_set.pins if pin.package == package]
    overriding = [p.entry for p in lock_set.pins if p.package == package and p.role == "override"]
    for entries in (locked, overriding, pinned):
        if versions := {Version(public(entry.version)) for entry in entries if entry.version}:
            return sorted(versions)
    return []


def holding_behind(lock_set: LockSet, lock_sets: Sequence[LockSet], goal: Goal) -> list[Pin]:
    """The deliberate pins that keep this backend on an older release than the others have."""
    own = versions_of(goal.package, lock_set)
    if not own or goal.package in goal.move:
        return []
    pins = []
    for pin in lock_set.pins:
        if pin.package != goal.package or pin.is_movable or pin.entry.allows(goal.version):
            continue
        # Another depset may lag for no reason at all, but an override or a comment is a choice.
        is_choice = pin.role == "override" or pin.entry.reason
        peers = [each for each in lock_sets if is_choice or each.top.origin == lock_set.top.origin]
        newest = max(version for each in peers for version in versions_of(goal.package, each))
        level = Version(public(pin.entry.version)) if pin.entry.version else own[0]
        if level < min(newest, Version(goal.version)) and not pin.entry.allows(newest):
            pins.append(pin)
    return pins


def held_finding(pin: Pin, held: LockSet, others: Sequence[LockSet], goal: Goal) -> Finding:
    """`others` are the sets that nothing holds behind."""
    message = f"{pin} blocks {goal.package} {goal.version}: it holds {held.name} behind the rest"
    hint = f"to lift it, run `{goal.command(move=[goal.package])}`"
    backends = {each.top.backend for each in others}
    if held.top.backend in backends:
        backends = {each.top.depset for each in others}
    if others:
        hint = f"to leave it, run `{goal.command(only=sorted(backends))}`; {hint}"
    return pin.entry.finding("blocker", "error", message, hint)


def left_alone(pins: Sequence[Pin], goal: Goal) -> list[Finding]:
    """An extra that is resolved apart from the rest, with an older release, holds nothing up."""
    hint = f"to take it along, run `{goal.command(move=[goal.package])}`"
    messages = {pin: f"{pin} stays: `{pin.scope}` is resolved apart from the rest" for pin in pins}
    return [pin.entry.finding("blocker", "note", messages[pin], hint) for pin in pins]
