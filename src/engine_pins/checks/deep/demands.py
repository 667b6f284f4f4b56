"""What a lock's packages ask of each other, as they declare it, before any override."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from engine_pins.checks.deep.survey import Survey
from engine_pins.checks.model import CheckedLock, pin
from engine_pins.checks.uv_record import parse_uv_record
from engine_pins.formats.entry import Entry, by_name, normalise
from engine_pins.formats.implication import ALWAYS, NEVER, all_of
from engine_pins.workspace.files import Files

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class Demand(NamedTuple):
    by: Entry | None
    """The locked package that asks, or None for a line of the user's own."""
    wants: Entry
    """Its marker is free of extras, and includes the asker's own."""
    sure: bool
    """It applies wherever the asker is installed."""

    @property
    def asker(self) -> str:
        return pin(self.by) if self.by else self.wants.path.name


class Graph:
    """The demands in force in one lock, with extras followed from package to package."""

    def __init__(self, survey: Survey, files: Files) -> None:
        self.survey, self.checked = survey, survey.checked
        self.overrides = dict(self.checked.overrides)
        self.omitted = {*self.checked.spec.omit, *_omitted_by_comment(self.checked, files)}
        self._metadata = dict(survey.metadata)
        self._everywhere = self.checked.environment
        if self.checked.lock.format == "uv":
            self._read_manifest(files)
        if self.checked.is_standalone:
            self.overrides |= _annotated_overrides(self.checked)
        self.extras = {entry: set(entry.extras) for entry in self.checked.entries}
        self.demands = self._follow()

    def breaking(self, demand: Demand) -> list[Entry]:
        """The locked versions that the demand forbids, unless another fork serves it."""
        wants = demand.wants
        candidates = [
            locked
            for locked in self.checked.installed.get(wants.name, ())
            if locked.version and self.checked.can_hold(wants.marker, locked.marker)
        ]
        is_served = any(wants.allows(locked.version or "") for locked in candidates)
        return [] if is_served else candidates

    def demands_of(self, locked: Entry, extras: Collection[str]) -> list[Demand]:
        metadata = self._metadata.get(locked)
        return list(self.demands_in(metadata.requires if metadata else (), locked, extras))

    def demands_in(
        self, requirements: Iterable["Requirement"], locked: Entry, extras: Collection[str]
    ) -> Iterator[Demand]:
        installed = all_of(locked.marker, self._everywhere)
        for requirement in requirements:
            marker = _with_extras(str(requirement.marker), extras) if requirement.marker else None
            if marker == NEVER or not self.checked.can_hold(installed, marker):
                continue
            wants = Entry(
                locked.path,
                locked.line,
                normalise(requirement.name),
                tuple(sorted(map(normalise, requirement.extras))),
                ",".join(sorted(map(str, requirement.specifier), reverse=True)),
                all_of(installed, marker),
            )
            yield Demand(locked, wants, self.checked.implies(installed, marker))

    def _follow(self) -> list[Demand]:
        checked = self.checked
        own = [
            Demand(None, entry, checked.universal or checked.implies(None, entry.marker))
            for entry in checked.inputs.requirements
            if entry.name and checked.applies(entry)
        ]
        declared = {entry: self.demands_of(entry, entry.extras) for entry in checked.entries}
        pending = [*own, *(demand for demands in declared.values() for demand in demands)]
        while pending:
            demand = pending.pop()
            asked = self.extras_in_force(demand) if demand.sure else set()
            for locked in checked.installed.get(demand.wants.name, ()) if asked else ():
                if asked - self.extras[locked] and self._serves(locked, demand):
                    self.extras[locked] |= asked
                    declared[locked] = self.demands_of(locked, self.extras[locked])
                    pending += declared[locked]
        return [*own, *(demand for demands in declared.values() for demand in demands)]

    def extras_in_force(self, demand: Demand) -> set[str]:
        """An override replaces the whole requirement, extras and all."""
        rules = self.overrides.get(demand.wants.name, [demand.wants])
        return {extra for rule in rules if self.checked.applies(rule) for extra in rule.extras}

    def _serves(self, locked: Entry, demand: Demand) -> bool:
        is_forked = len(self.checked.installed[locked.name]) > 1
        return not is_forked or self.checked.implies(locked.marker, demand.wants.marker)

    def _read_manifest(self, files: Files) -> None:
        record = files.parsed(self.checked.lock.path, parse_uv_record)
        self._everywhere = record.python_marker
        self.omitted |= {normalise(str(name)) for name in record.manifest.get("excludes", ())}
        if self.checked.is_standalone:
            self.overrides |= by_name(record.entries(record.manifest.get("overrides", ())))
        # The project stated these packages' dependencies itself, and uv took its word.
        stated = {
            entry.name for entry in record.entries(record.manifest.get("dependency-metadata", ()))
        }
        self._metadata = {it: data for it, data in self._metadata.items() if it.name not in stated}


def _with_extras(marker: str, extras: Collection[str]) -> str:
    def decided(test: re.Match[str]) -> str:
        return ALWAYS if (normalise(test[2]) in extras) == (test[1] == "==") else NEVER

    return re.sub(r'\bextra ([=!]=) "([^"]*)"', decided, marker)


def _omitted_by_comment(checked: CheckedLock, files: Files) -> list[str]:
    """uv and pip-compile end a lock with the packages that they resolved and left out."""
    content = files.text(checked.lock.path).content
    trailer = re.search(r"# The following packages (?:are considered|were excluded)", content)
    names = re.findall(
        r"(?m)^# ([\w.-]+)(?:==\S+)?\s*$", content[trailer.end() :] if trailer else ""
    )
    return [normalise(name) for name in names]


def _annotated_overrides(checked: CheckedLock) -> Mapping[str, tuple[Entry, ...]]:
    """Without the overrides file, the locked entry stands for its override."""
    return by_name(
        entry._replace(options="")
        for entry in checked.entries
        if any(via.startswith("--override") for via in entry.via)
    )
