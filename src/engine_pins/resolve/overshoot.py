"""When a base layer has just taken a release that a layer above it refuses.

The base can't see what extends it. Its new pins were never anyone's choice, so they are chosen
again with the layers resolved together. Pins that were already in its lock stay.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.request import Request, problem_for
from engine_pins.resolve.resolver import Resolver
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import independent_groups, upstream
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


def versions_that_suit(
    failed: Sequence[LockSpec],
    specs: Sequence[LockSpec],
    before: Files,
    resolver: Resolver,
    request: Request,
) -> dict[Path, Mapping[str, str]]:
    """By lock below the failed ones, the versions to hold it to."""
    involved = upstream(
        Workspace(before.root, tuple(specs)), (spec for spec in failed if spec.held_to)
    )
    versions: dict[Path, Mapping[str, str]] = {}
    for group in independent_groups(Workspace(before.root, involved)):
        alone = [replace(spec, parents=(), subset_of=None) for spec in group]
        problems = [problem_for(spec, read_inputs(spec, before), before, request) for spec in alone]
        below = {path for spec in group for path in spec.held_to}
        limits = [entry for problem in problems for entry in problem.constraints]
        requirements = [entry for problem in problems for entry in problem.requirements]
        overrides = problems[-1].overrides
        overridden = {entry.name for entry in overrides}
        staying = [
            exact_pin(pin.name, pin.version)
            for problem in problems
            if problem.spec.output in below
            for own in [(*problem.constraints, *problem.requirements)]
            for pin in problem.preferences
            if pin.version
            and all(entry.allows(pin.version) for entry in own if entry.name == pin.name)
        ]
        joint = replace(
            problems[-1],
            requirements=tuple(requirements),
            constraints=tuple(e for e in (*limits, *staying) if e.name not in overridden),
            preferences=tuple({p.name: p for item in problems for p in item.preferences}.values()),
        )
        if solution := resolver.attempt(joint, trial=False):
            shared = {n: v for n, v in solution.versions.items() if n not in overridden}
            versions.update(dict.fromkeys(below, shared))
    return versions
