"""Overrides that a bump turns from harmless into harmful."""

from pathlib import Path

from engine_pins.formats.entry import Entry, normalise
from engine_pins.resolve.chains import Chains, tidy
from engine_pins.upgrade.stacks import Stack


def newly_broken(stack: Stack, chains: Chains) -> dict[str, tuple[Entry, ...]]:
    """For each override that breaks a requirement it didn't break before, what to try in its place.

    That is nothing, unless the override is there to break some other requirement.
    """
    found = {}
    for name in {entry.name for entry in stack.overrides}:
        version = chains.solution.versions.get(name)
        unmet = [
            (dependent, need)
            for dependent, need in chains.needs_of(name)
            if version and not need.specifier.contains(version, prereleases=True)
        ]
        new = [need for dependent, need in unmet if not _was_broken(stack, chains, dependent, name)]
        if new:
            asked = [entry for entry in stack.requirements if entry.name == name]
            is_needed = len(new) < len(unmet) or any(not e.allows(version or "0") for e in asked)
            stand_ins = (Entry(Path(), 0, name, specifier=tidy(need.specifier)) for need in new)
            found[name] = tuple(stand_ins) if is_needed else ()
    return found


def _was_broken(stack: Stack, chains: Chains, dependent: str, name: str) -> bool:
    if dependent not in stack.old or name not in stack.old:
        # With no lock to compare with, the override is taken as meant.
        return not stack.locked
    extras = chains.solution.by_name[dependent][-1].extras
    return any(
        normalise(need.name) == name
        and not need.specifier.contains(stack.old[name], prereleases=True)
        for need in chains.requirements(dependent, stack.old[dependent], extras)
    )
