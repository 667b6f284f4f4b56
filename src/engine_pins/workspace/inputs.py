"""A lock's inputs, read through their includes, with the constraints stripped."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine_pins.findings import Finding, InputError
from engine_pins.formats.entry import INDEX_OPTIONS, Entry, Option
from engine_pins.formats.includes import Flat, flatten
from engine_pins.formats.markers import overlap
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

_Role = Literal["requirements", "constraints", "overrides"]
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass(frozen=True, slots=True)
class Inputs:
    """Entries keep their markers, and some may not apply to the lock's target."""

    requirements: tuple[Entry, ...] = ()
    constraints: tuple[Entry, ...] = ()
    """Those in force. The locks that it is held to are not among them."""
    stripped: tuple[Entry, ...] = ()
    """Constraints that an override or a repin replaces."""
    repins: tuple[Entry, ...] = ()
    bounds: tuple[Entry, ...] = ()
    overrides: tuple[Entry, ...] = ()
    options: tuple[Option, ...] = ()
    """Those of requirements files, and the index lines of files from which nothing is stripped."""
    unread: tuple[Path, ...] = ()
    """Generated inputs that are absent, and project files that only a build could read."""

    @property
    def limits(self) -> tuple[Entry, ...]:
        """All that goes to uv as a constraint."""
        return (*self.constraints, *self.repins, *self.bounds)

    @property
    def movable(self) -> frozenset[Entry]:
        """The limits that no person chose: exact pins with no reason, and all that a bump wrote."""
        plain = [e for e in (*self.constraints, *self.repins) if e.version and not e.reason]
        return frozenset([*plain, *(e for e in (*self.limits, *self.requirements) if e.auto)])


def read_inputs(spec: LockSpec, files: Files) -> Inputs:
    """Raises one InputError for all the missing files and broken lines."""
    reader = _Reader(spec, files)
    wanted = reader.read(spec.requirements)
    repins = reader.read(spec.repins).everything
    bounds = reader.read(spec.bounds).everything
    overriding = reader.read(spec.overrides, "overrides")
    inherited = reader.read(spec.inherited_overrides).entries
    overrides = overriding.entries + _without(inherited, overriding.entries, spec)

    rules = {rule.constraints: rule.by for rule in spec.strips}
    constraints: list[Entry] = []
    stripped: list[Entry] = []
    options = [*wanted.options, *_index_lines(overriding)]
    groups = []
    for path in spec.constraints:
        limits, by = reader.read([path], "constraints"), rules.get(path, ())
        groups.append((limits.everything, by))
        # As with `pins strip`: the indexes of base pins that a lock departs from are not its own.
        if not by:
            options += _index_lines(limits)
    # A `-c` line in a requirements or overrides file names constraints too.
    winners = (*spec.overrides, *spec.inherited_overrides, *spec.repins)
    included = (*wanted.constraints, *overriding.constraints)
    groups.append((included, winners if spec.strips_everywhere else ()))
    for listed, by in groups:
        entries = tuple(entry for entry in listed if entry.path not in spec.held_to)
        kept = _without(entries, reader.read(by).entries, spec)
        constraints += kept
        stripped += sorted(set(entries) - set(kept), key=lambda entry: (entry.path, entry.line))
    if spec.strips_everywhere:
        in_force = _without(repins, overrides, spec)
        stripped += [entry for entry in repins if entry not in in_force]
        repins = in_force
    if reader.problems:
        raise InputError(*reader.problems)
    return Inputs(
        (*wanted.entries, *spec.inline),
        tuple(constraints),
        tuple(stripped),
        repins,
        bounds,
        overrides,
        tuple(dict.fromkeys(options)),
        tuple(dict.fromkeys(reader.unread)),
    )


def read_all_inputs(specs: Iterable[LockSpec], files: Files) -> dict[Path, Inputs]:
    """By output, with the problems of every lock in one error."""
    inputs: dict[Path, Inputs] = {}
    problems: list[Finding] = []
    for spec in specs:
        try:
            inputs[spec.output] = read_inputs(spec, files)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return inputs


def held_entries(spec: LockSpec, inputs: Inputs, files: Files) -> tuple[Entry, ...]:
    """The pins of the locks that this one is held to, less those that its overrides strip."""
    rules = {rule.constraints: rule.by for rule in spec.strips}
    held: list[Entry] = []
    for lock in filter(None, map(files.lock, spec.held_to)):
        by_hook = _Reader(spec, files).read(rules.get(lock.path, ())).entries
        winners = inputs.overrides if spec.strips_everywhere else by_hook
        held += _without(tuple(entry for entry in lock.entries if entry.name), winners, spec)
    return tuple(held)


def _index_lines(file: Flat) -> list[Option]:
    return [option for option in file.options if option.name in INDEX_OPTIONS]


def _without(
    entries: tuple[Entry, ...], winners: tuple[Entry, ...], spec: LockSpec
) -> tuple[Entry, ...]:
    markers: dict[str, list[str | None]] = {}
    for winner in winners:
        markers.setdefault(winner.name, []).append(winner.marker)
    return tuple(
        entry
        for entry in entries
        if entry.name not in markers
        or not any(overlap(entry.marker, marker, spec.target) for marker in markers[entry.name])
    )


class _Reader:
    """Reads a lock's input files, and keeps their problems so that one error shows all."""

    def __init__(self, spec: LockSpec, files: Files) -> None:
        self.spec, self.files = spec, files
        self.problems: list[Finding] = []
        self.unread: list[Path] = []

    def read(self, paths: Iterable[Path], role: _Role = "requirements") -> Flat:
        flat = Flat()
        for path in paths:
            try:
                flat = flat.joined(self._read(path, role))
            except InputError as error:
                self.problems += error.problems
        return flat

    def _read(self, path: Path, role: _Role) -> Flat:
        if not self.files.exists(path):
            if path in self.spec.generated:
                self.unread.append(path)
                return Flat()
            place = self.spec.mentions.get(path, self.spec.origin)
            message = f"no such file: {self.files.name(path)}"
            raise InputError.at(place.path, place.line, message, "create it, or correct the path")
        if path.name in _PROJECT_FILES:
            from engine_pins.workspace.project_inputs import project_requirements

            entries = project_requirements(path, self.spec, self.files, role)
            if entries is None:
                self.unread.append(path)
            return Flat(entries or ())
        return flatten(path, self.files.requirements)
