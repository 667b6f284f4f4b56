"""What a lock's packages ask of each other, as they declare it, before any override."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from engine_pins.checks.deep.lookup import Published
from engine_pins.checks.model import CheckedLock, pin
from engine_pins.formats.entry import Entry, by_name, normalise
from engine_pins.formats.implication import ALWAYS, NEVER, all_of

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class Demand(NamedTuple):
    """One requirement that is in force in a lock."""

    by: Entry | None
    """The locked package that asks, or None for a line of the user's own."""
    wants: Entry
    """Its marker is free of extras, and includes the asker's own."""
    is_sure: bool
    """It applies wherever the asker is installed."""

    def __str__(self) -> str:
        return f"{pin(self.by) if self.by else self.wants.path.name} needs {self.wants}"


class Graph:
    """The demands in force in one lock, with extras followed from package to package."""

    def __init__(self, published: Published) -> None:
        checked = published.checked
        self.published, self.checked = published, checked
        self.overrides = checked.overrides or by_name(_recorded_overrides(checked))
        self.omitted = {*checked.spec.omit, *checked.lock.left_out, *checked.notes.excluded}
        self.extras = {entry: set(entry.extras) for entry in checked.entries}
        """Those that are in force on each entry."""
        self.demands = self._follow()

    def breaking(self, demand: Demand) -> list[Entry]:
        """The locked versions that the demand forbids, unless another fork serves it."""
        forbidden = []
        for locked in self.checked.installed.get(demand.wants.name, ()):
            if locked.version and self.checked.can_hold(demand.wants.marker, locked.marker):
                if demand.wants.allows(locked.version):
                    return []
                forbidden.append(locked)
        return forbidden

    def demands_of(self, locked: Entry, extras: Collection[str]) -> list[Demand]:
        metadata = self.published.metadata.get(locked)
        if metadata is None or locked.name in self.checked.notes.restated:
            return []
        return list(self.demands_in(metadata.requires, locked, extras))

    def demands_in(
        self, requirements: Iterable["Requirement"], locked: Entry, extras: Collection[str]
    ) -> Iterator[Demand]:
        installed = all_of(locked.marker, self.checked.notes.environment)
        for requirement in requirements:
            name = normalise(requirement.name)
            marker = _with_extras(str(requirement.marker), extras) if requirement.marker else None
            if marker == NEVER or not self.checked.can_hold(installed, marker):
                continue
            if (locked.name, name) in self.checked.notes.replaced:
                continue
            asked = tuple(sorted(map(normalise, requirement.extras)))
            specifier = ",".join(sorted(map(str, requirement.specifier), reverse=True))
            where = all_of(installed, marker)
            wants = Entry(locked.path, locked.line, name, asked, specifier, where)
            yield Demand(locked, wants, self.checked.implies(installed, marker))

    def extras_in_force(self, demand: Demand) -> set[str]:
        """An override replaces the whole requirement, extras and all."""
        rules = self.overrides.get(demand.wants.name, [demand.wants])
        return {extra for rule in filter(self.checked.applies, rules) for extra in rule.extras}

    def _follow(self) -> list[Demand]:
        checked = self.checked
        by_asker: dict[Entry | None, list[Demand]] = {None: []}
        for entry in checked.inputs.requirements:
            if entry.name and checked.applies(entry):
                by_asker[None].append(Demand(None, entry, checked.surely_applies(entry)))
        for entry in checked.entries:
            by_asker[entry] = self.demands_of(entry, entry.extras)
        pending = [demand for demands in by_asker.values() for demand in demands]
        while pending:
            demand = pending.pop()
            if not demand.is_sure or not (asked := self.extras_in_force(demand)):
                continue
            for locked in checked.installed.get(demand.wants.name, ()):
                if asked - self.extras[locked] and self._serves(locked, demand):
                    self.extras[locked] |= asked
                    by_asker[locked] = self.demands_of(locked, self.extras[locked])
                    pending += by_asker[locked]
        return [demand for demands in by_asker.values() for demand in demands]

    def _serves(self, locked: Entry, demand: Demand) -> bool:
        is_forked = len(self.checked.installed[locked.name]) > 1
        return not is_forked or self.checked.implies(locked.marker, demand.wants.marker)


def _with_extras(marker: str, extras: Collection[str]) -> str:
    def decided(test: re.Match[str]) -> str:
        return ALWAYS if (normalise(test[2]) in extras) == (test[1] == "==") else NEVER

    return re.sub(r'\bextra ([=!]=) "([^"]*)"', decided, marker)


def _recorded_overrides(checked: CheckedLock) -> Iterator[Entry]:
    """For a lock without its inputs. An entry that is annotated so stands for its override."""
    if checked.is_standalone:
        yield from checked.notes.overrides
        for entry in checked.entries:
            if any(via.startswith("--override") for via in entry.via):
                yield entry._replace(options="")
