"""The layers of one backend that must be resolved together.

Layer by layer fails: the base can't see the engine, and takes releases that the engine refuses.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import applies
from engine_pins.resolve.problem import Solution, without_version
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_all_inputs
from engine_pins.workspace.model import LockSpec, Workspace


class Place(NamedTuple):
    """A file that fixes a package's version, for the targets that meet the marker."""

    path: Path
    name: str
    marker: str = ""


@dataclass(frozen=True, eq=False)
class Stack:
    """A top layer with those below it, and their subsets."""

    top: LockSpec
    members: tuple[LockSpec, ...]
    inputs: Mapping[Path, Inputs]
    locked: Mapping[Path, Mapping[str, str]]
    """Each member's versions before the bump. A lock that is missing isn't here."""
    locked_entries: tuple[Entry, ...]
    presumed: Mapping[str, str] = field(default_factory=dict)
    """Where the top lock is missing, what it would have held before the bump."""

    @cached_property
    def old(self) -> dict[str, str]:
        layers = [self.locked.get(spec.output, {}) for spec in (*self.members, self.top)]
        return {name: version for layer in layers for name, version in layer.items()}

    @cached_property
    def before(self) -> dict[str, str]:
        return {**self.presumed, **self.old}

    @cached_property
    def overrides(self) -> tuple[Entry, ...]:
        return self.inputs[self.top.output].overrides

    @cached_property
    def requirements(self) -> tuple[Entry, ...]:
        entries = (e for spec in self.members for e in self.inputs[spec.output].requirements)
        # A lock that serves as requirements is remade first, so only its names count.
        locks = {path for spec in self.members for path in spec.needs}
        listed = (without_version(e) if e.path in locks else e for e in entries)
        return self.on_target((*listed, *self._stand_ins()))

    def _stand_ins(self) -> Iterator[Entry]:
        """Where a script has yet to make a requirements file, the lock tells what it asked for."""
        top, inputs = self.top, self.inputs[self.top.output]
        if {*top.requirements} & {*top.generated} & {*inputs.unread}:
            for entry in self.locked_entries:
                if entry.version and any(source.startswith("-r ") for source in entry.via):
                    yield without_version(entry)

    @cached_property
    def limits(self) -> tuple[Entry, ...]:
        return self.on_target(
            entry
            for spec in self.members
            for entry in self.inputs[spec.output].limits
            if entry.name not in self.parts_from_top(spec)
        )

    @cached_property
    def movable(self) -> frozenset[Entry]:
        return frozenset().union(*(self.inputs[spec.output].movable for spec in self.members))

    def holds(self, package: str) -> bool:
        """Whether the package is in these locks, or would be."""
        return package in self.old or any(entry.name == package for entry in self.requirements)

    def parts_from_top(self, member: LockSpec) -> set[str]:
        """The packages that only one of the two overrides, and so needn't agree on."""
        return {
            entry.name for entry in set(self.overrides) ^ set(self.inputs[member.output].overrides)
        }

    def on_target(self, entries: Iterable[Entry]) -> tuple[Entry, ...]:
        target = self.top.target
        return tuple(dict.fromkeys(entry for entry in entries if applies(entry.marker, target)))

    def reach(self, member: LockSpec, solution: Solution) -> set[str]:
        """The packages that this member's lock holds, or may hold under the joint solution."""
        inputs = self.inputs[member.output]
        names = {*self.locked.get(member.output, ()), *(e.name for e in inputs.requirements)}
        if member is self.top or inputs.unread or "" in names:
            return {*names, *solution.by_name}
        while more := {e.name for e in solution.entries if names.intersection(e.via)} - names:
            names |= more
        return names

    def idle_limits(self, solution: Solution) -> frozenset[Entry]:
        """A lower layer's own limits say nothing of a package that only the layers above hold."""
        idle = set(self.limits).difference(self.inputs[self.top.output].limits)
        for spec in self.members if idle else ():
            reach = self.reach(spec, solution)
            idle -= {entry for entry in self.inputs[spec.output].limits if entry.name in reach}
        return frozenset(idle)

    def replaced_by(self, repin: Entry) -> tuple[Entry, ...]:
        stripped = (e for spec in self.members for e in self.inputs[spec.output].stripped)
        return self.on_target(e for e in stripped if e.name == repin.name and not e.url)

    def place(self, pin: Entry) -> Place:
        """A marker that a bump made up to tell backends apart is not kept."""
        is_made_up = pin.auto and pin.marker not in {e.marker for e in self.replaced_by(pin)}
        return Place(pin.path, pin.name, "" if is_made_up else pin.marker or "")

    def homes(self, pin: Entry, solution: Solution) -> list[Place]:
        """Where a move of this pin is recorded: each reader's first repins file, or its own."""
        homes = []
        for spec in self.members:
            is_read = pin in self.inputs[spec.output].constraints
            if is_read and pin.name in self.reach(spec, solution):
                stripped = {rule.constraints for rule in spec.strips}
                is_stripped = (
                    spec.source == "native"
                    or pin.path in stripped
                    or pin.path not in spec.constraints
                )
                homes.append(spec.repins[0] if spec.repins and is_stripped else pin.path)
        return [self.place(pin)._replace(path=home) for home in dict.fromkeys(homes or [pin.path])]

    def is_bound_by(self, place: Place) -> bool:
        """Whether a new version of the package in this input or lock would reach these locks."""
        path, name, marker = place
        if not applies(marker, self.top.target):
            return False
        if path in self.locked:
            member = next(spec for spec in self.members if spec.output == path)
            return name not in self.parts_from_top(member)
        if any(entry.name == name for entry in self.overrides):
            return any(entry.name == name and entry.path == path for entry in self.overrides)
        named = any(e.name == name and e.path == path for e in (*self.requirements, *self.limits))
        return named or any(path in spec.repins for spec in self.members)


def stacks_of(workspace: Workspace, files: Files) -> list[Stack]:
    """A uv project is one resolve already, and has no stack."""
    specs = {spec.output: spec for spec in workspace.locks if spec.source != "uv-project"}
    inputs = read_all_inputs(specs.values(), files)
    # A layer with other overrides or another target can't answer for the layer below it.
    settings = {path: (spec.target, set(inputs[path].overrides)) for path, spec in specs.items()}
    below = {
        path
        for spec in specs.values()
        for path in spec.parents
        if settings.get(path) == settings[spec.output]
    }
    stacks = []
    for top in specs.values():
        if top.output in below or top.subset_of in specs:
            continue
        wanted = {top.output}
        for spec in reversed(specs.values()):
            wanted.update(spec.held_to if spec.output in wanted else ())
        for spec in specs.values():
            wanted.update([spec.output] if spec.subset_of in wanted else ())
        members = tuple(spec for spec in specs.values() if spec.output in wanted)
        locks = [lock for spec in members if (lock := files.lock(spec.output))]
        locked = {
            lock.path: {
                **dict(lock.header.omitted if lock.header else ()),
                **lock.versions(top.target),
            }
            for lock in locks
        }
        top_lock = files.lock(top.output)
        stacks.append(Stack(top, members, inputs, locked, top_lock.entries if top_lock else ()))
    return stacks
