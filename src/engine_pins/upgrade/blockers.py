"""The pins that stand in a bump's way, as findings."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, specifier_set
from engine_pins.resolve.chains import excludes
from engine_pins.resolve.unavailable import why_unavailable
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.settle import Settled


def blocker_findings(agreement: Agreement, goal: Goal) -> list[Finding]:
    """One finding a pin, however many backends it blocks."""
    errors: dict[Entry, Finding] = {}
    others: dict[Entry, Finding] = {}
    settled = agreement.settled.values()
    for item in settled:
        for pin in item.deliberate:
            if pin not in errors:
                errors[pin] = pin.finding("blocker", "error", blocker_message(item, pin, goal))
    # A stack that holds the package knows the chain; one that follows it doesn't.
    for item in sorted(settled, key=lambda item: goal.package not in item.solution.versions):
        for pin in item.moved:
            if pin not in errors and pin not in others and pin.name != goal.package:
                others[pin] = pin.finding("blocker", "note", blocker_message(item, pin, goal))
    by_place = sorted(
        {**others, **errors}.items(), key=lambda pair: (pair[0] in others, pair[0][:2])
    )
    return [finding for _, finding in by_place]


def with_move_hints(findings: Sequence[Finding], goal: Goal) -> tuple[Finding, ...]:
    """One command that lifts every deliberate pin among them."""
    pins = [f for f in findings if (f.code, f.severity, f.hint) == ("blocker", "error", None)]
    hint = f"to lift it, run `{move_command(goal, {f.package for f in pins if f.package})}`"
    return tuple(replace(item, hint=hint) if item in pins else item for item in findings)


def blocker_message(settled: Settled, pin: Entry, goal: Goal) -> str:
    blocks = f"{pin} blocks {goal.package} {goal.version}"
    if pin.name == goal.package:
        return blocks
    if cause := settled.chains.cause(pin):
        return cause.blocked_by(pin) if cause.root == goal.package else f"{blocks}: {cause}"
    if why := _other_cause(settled, pin):
        return f"{blocks}: {why}"
    version = settled.solution.versions[pin.name]
    if any(not e.line and e.name == pin.name for e in settled.problem.constraints):
        return f"{blocks}, which takes {pin.name} to {version}"
    return f"{blocks}: no release that it allows resolves with the rest, and {version} does"


def why_moved(settled: Settled, pin: Entry, goal: Goal) -> str:
    """Begins with the bumped package, by which a later bump knows the repins that it may drop."""
    if pin.name == goal.package:
        return "asked for"
    cause = settled.chains.cause(pin)
    why = str(cause or _other_cause(settled, pin) or "")
    if why.startswith(f"{goal.package} "):
        return why
    return f"{goal.package} {goal.version} moves it" + (f": {why}" if why else "")


def _other_cause(settled: Settled, pin: Entry) -> str | None:
    """A bound that the scan has just derived, a release that can't be had, or an sdist."""
    for bound in settled.problem.constraints:
        is_derived = bound.name == pin.name and bound.reason and not bound.line
        if is_derived and excludes(specifier_set(bound.specifier), pin.specifier):
            return bound.reason
    if why := why_unavailable(settled.chains.index, settled.problem.spec, pin):
        return why[0]
    cause = settled.chains.through_a_build(pin.name)
    return str(cause) if cause else None


def move_command(goal: Goal, names: set[str]) -> str:
    words = ["pins", "bump", goal.package, goal.version]
    words += [word for name in sorted(names | goal.move) for word in ("--move", name)]
    if goal.exclude_newer:
        words += ["--exclude-newer", goal.exclude_newer.removesuffix("T00:00:00Z")]
    return shlex.join(words)
