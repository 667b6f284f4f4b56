"""A lock set in memory, which resolves by trying every choice of versions."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

from packaging.version import Version

from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.target import Target
from engine_pins.index.releases import File, Release
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.resolve.uv import NoSolution


def pins_of(lines):
    """Each line is a role and a requirement."""
    return [
        Pin(parse_entry(text, Path("inputs"), number), role)
        for number, (role, text) in enumerate(lines, 1)
    ]


class MemoryLockSet(LockSet):
    """`graph` has the requirements of each (name, version). Every package is always installed."""

    def __init__(self, graph, pins, locked):
        self.graph = {
            release: [parse_entry(text, Path(), 0) for text in needs]
            for release, needs in graph.items()
        }
        self.top = SimpleNamespace(depset="app", backend="memory", output=Path("lock"))
        self.index = SimpleNamespace(read_ahead=lambda name: None, target=Target())
        self.pins, self.overrides, self.trials = pins, (), 0
        self.locked = self._solution(locked)
        names = sorted(locked)
        # As uv does, take the locked version where it works, and else the newest.
        choices = [
            sorted(self._versions(name), key=lambda v, name=name: (v != locked[name], -int(v)))
            for name in names
        ]
        every = (dict(zip(names, choice, strict=True)) for choice in product(*choices))
        self._consistent = [versions for versions in every if self._is_consistent(versions)]

    def solutions(self, limits):
        for versions in self._consistent:
            if all(limit.allows(versions[limit.name]) for limit in limits):
                yield versions

    def attempt(self, trial):
        self.trials += 1
        limits = [*trial.limits, *(pin.entry for pin in self.pins if pin not in trial.lifted)]
        versions = next(self.solutions(limits), None)
        return self._solution(versions) if versions else NoSolution("there is none")

    def releases(self, package):
        wheel = File(f"{package}-0-py3-none-any.whl", "")
        return [Release(package, Version(v), (wheel,)) for v in self._versions(package)]

    def needs(self, package, version, extras=()):
        return self.graph[package, version]

    def _versions(self, package):
        return sorted(version for name, version in self.graph if name == package)

    def _is_consistent(self, versions):
        needs = (need for release in versions.items() for need in self.graph[release])
        return all(need.allows(versions[need.name]) for need in needs)

    def _solution(self, versions):
        def via(name):
            needing = (r for r in versions.items() if any(n.name == name for n in self.graph[r]))
            return tuple(dependent for dependent, _ in needing)

        return Solution(tuple(exact_pin(*r)._replace(via=via(r[0])) for r in versions.items()))
