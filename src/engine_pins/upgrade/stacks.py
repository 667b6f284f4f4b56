"""The layers of one backend that must be resolved together.

Layer by layer fails: the base can't see the engine, and takes releases that the engine refuses.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import applies
from engine_pins.resolve.problem import without_version
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_all_inputs
from engine_pins.workspace.model import LockSpec, Workspace


@dataclass(frozen=True, eq=False)
class Stack:
    """A top layer with those below it, and their subsets."""

    top: LockSpec
    members: tuple[LockSpec, ...]
    inputs: Mapping[Path, Inputs]
    locked: Mapping[Path, Mapping[str, str]]
    """Each member's versions before the bump. A lock that is missing isn't here."""
    locked_entries: tuple[Entry, ...]

    @cached_property
    def old(self) -> dict[str, str]:
        layers = [self.locked.get(spec.output, {}) for spec in (*self.members, self.top)]
        return {name: version for layer in layers for name, version in layer.items()}

    @cached_property
    def overrides(self) -> tuple[Entry, ...]:
        return self.inputs[self.top.output].overrides

    @cached_property
    def requirements(self) -> tuple[Entry, ...]:
        entries = (e for spec in self.members for e in self.inputs[spec.output].requirements)
        # A lock that serves as requirements is remade first, so only its names count.
        locks = {path for spec in self.members for path in spec.needs}
        return self.on_target(without_version(e) if e.path in locks else e for e in entries)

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

    def homes(self, pin: Entry) -> list[Path]:
        """Where a move of this pin is recorded: each reader's first repins file, or its own."""
        homes = []
        for spec in self.members:
            if pin in self.inputs[spec.output].constraints:
                stripped = {rule.constraints for rule in spec.strips}
                is_stripped = (
                    spec.source == "native"
                    or pin.path in stripped
                    or pin.path not in spec.constraints
                )
                homes.append(spec.repins[0] if spec.repins and is_stripped else pin.path)
        return list(dict.fromkeys(homes)) or [pin.path]

    def is_bound_by(self, path: Path, name: str) -> bool:
        """Whether a new version of the package in this input or lock would reach these locks."""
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
    below = {path for spec in specs.values() for path in spec.parents}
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
