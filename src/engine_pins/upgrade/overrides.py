"""Overrides that a bump turns from harmless into harmful."""

from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.resolve.chains import Chains, tidy
from engine_pins.resolve.problem import Problem
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.stacks import Stack


def presumed_versions(stack: Stack, resolver: Resolver) -> dict[str, str]:
    """With no lock to tell what the overrides met so far, resolve the inputs as they stand."""
    if not stack.overrides or stack.top.output in stack.locked:
        return {}
    problem = Problem.of(stack.top, stack.inputs[stack.top.output])
    solution = resolver.attempt(problem, trial=False)
    return dict(solution.versions) if solution else {}


def newly_broken(stack: Stack, chains: Chains) -> dict[str, tuple[Entry, ...]]:
    """For each override that breaks a requirement it didn't break before, what to try in its place.

    That is nothing, unless the override is there to break some other requirement.
    """
    before, found = stack.before, {}
    for name in {entry.name for entry in stack.overrides} if before else ():
        if not (version := chains.solution.versions.get(name)):
            continue
        unmet = [
            (dependent, need)
            for dependent, need in chains.needs_of(name)
            if not need.specifier.contains(version, prereleases=True)
        ]
        # A stale lock may be older than the override.
        was = before.get(name, version)
        overrides = (e for e in stack.on_target(stack.overrides) if e.name == name)
        was = was if all(entry.allows(was) for entry in overrides) else version
        broken = {d for d, _ in unmet if d in before and _refuses(chains, d, before[d], name, was)}
        # Where it is there to break a requirement, a newcomer's is no surprise.
        new = [need for d, need in unmet if d not in broken and (d in before or not broken)]
        if new:
            asked = [entry for entry in stack.requirements if entry.name == name]
            is_needed = broken or any(not entry.allows(version) for entry in asked)
            stand_ins = (Entry(Path(), 0, name, specifier=tidy(need.specifier)) for need in new)
            found[name] = tuple(stand_ins) if is_needed else ()
    return found


def _refuses(chains: Chains, dependent: str, release: str, name: str, version: str) -> bool:
    needs = chains.needs(dependent, release, name)
    return any(not need.specifier.contains(version, prereleases=True) for need in needs)
