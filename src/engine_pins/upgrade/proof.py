"""Pins that the new version's metadata rules out, which need no resolve to prove."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from packaging.requirements import Requirement

from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.markers import always_applies
from engine_pins.index.client import Index
from engine_pins.resolve.chains import excludes
from engine_pins.resolve.problem import Problem, exact_pin


class Proof:
    def __init__(self, index: Index, problem: Problem, package: str, version: str) -> None:
        self._index, self._problem = index.for_lock(problem.spec), problem
        self._package, self._version = package, version

    def rules_out(self, pin: Entry) -> bool:
        needs = self._needs.get(pin.name, ())
        return any(excludes(need.specifier, pin.specifier) for need in needs)

    @cached_property
    def _needs(self) -> dict[str, list[Requirement]]:
        """What the package requires, and what those that it pins exactly require in turn."""
        problem = self._problem
        asked = [entry for entry in problem.requirements if entry.name == self._package]
        # The index's metadata says nothing of a package that is overridden or comes from a URL.
        opaque = {entry.name for entry in problem.overrides}
        opaque |= {
            entry.name for entry in (*problem.requirements, *problem.constraints) if entry.url
        }
        extras = tuple(extra for entry in asked for extra in entry.extras)
        is_certain = asked and self._package not in opaque
        level = (
            [exact_pin(self._package, self._version)._replace(extras=extras)] if is_certain else []
        )
        needs: dict[str, list[Requirement]] = {}
        with ThreadPoolExecutor(8) as pool:
            while level:
                found = [need for group in pool.map(self._requirements, level) for need in group]
                level = []
                for need in found:
                    name = normalise(need.name)
                    pin = exact_pin(name, "")._replace(specifier=str(need.specifier))
                    if name not in opaque and not need.url:
                        level += [pin] if pin.version and name not in needs else []
                        needs.setdefault(name, []).append(need)
        return needs

    def _requirements(self, pin: Entry) -> list[Requirement]:
        target = self._problem.spec.target
        try:
            # `==2.6.0` also matches local builds, whose requirements differ.
            matches = [item for item in self._index.releases(pin.name) if pin.allows(item.version)]
            if len(matches) != 1:
                return []
            metadata = self._index.metadata(pin.name, str(matches[0].version))
        except CouldNotLook:
            return []  # Only a shortcut: uv decides instead.
        declared = metadata.requires if metadata.reliable else ()
        return [need for need in declared if always_applies(need.marker, target, pin.extras)]
