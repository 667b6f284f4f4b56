"""The part of a problem that a few packages make up, whose resolve fetches far fewer pages."""

from collections.abc import Sequence
from dataclasses import replace

from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index
from engine_pins.resolve.problem import Problem, Solution, exact_pin


def narrowed(problem: Problem, solution: Solution, free: Sequence[Entry], index: Index) -> Problem:
    """Choose these entries of the solution again, with all the others where they are."""
    names = {entry.name for entry in free}
    limits = [exact_pin(n, version) for n, version in solution.unforked.items() if n not in names]
    limits += [entry for entry in problem.requirements if entry.name in names]
    overridden = {entry.name for entry in problem.overrides}
    for dependent in {each for name in names for each in solution.dependents(name)} - names:
        extras = solution.by_name[dependent][-1].extras
        for need in index.metadata(dependent, solution.versions[dependent]).requires:
            name = normalise(need.name)
            if name in names - overridden and applies(need.marker, index.target, extras):
                limits.append(exact_pin(name, "")._replace(specifier=str(need.specifier)))
    requirements = [exact_pin(e.name, "")._replace(specifier="", extras=e.extras) for e in free]
    return replace(problem.limited(limits), requirements=tuple(requirements), projects=())
