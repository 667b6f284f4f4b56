"""What `pins` asks of a kind of lock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from engine_pins.findings import Finding, InputError, Report

if TYPE_CHECKING:
    from engine_pins.formats.entry import Entry
    from engine_pins.locks.sets.lock_set import LockSet
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.resolve.uv import NoSolution
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec, Workspace


class LockMaker(Protocol):
    """Makes and judges the locks of one kind. A maker inherits the defaults that are given here.

    `check` loads every maker on each commit, so a maker imports what resolves inside its methods.
    """

    compares_inputs: bool = False
    """Whether `staleness` is the whole verdict, as the lock records all of its inputs."""

    may_steer_uv: bool = False
    """Whether `pins` may pick other versions than one run of uv does, so that layers agree."""

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        """The lock's new bytes, from the files as they are staged. Raises NoSolution."""

    def is_current(self, spec: LockSpec, files: Files) -> bool:
        """Whether the lock itself proves that making it again would change nothing."""
        return False

    def must_suit_pip(self, spec: LockSpec) -> bool:
        """Whether `pins` mends or rejects what pip would refuse. Else uv's bytes are kept."""
        return False

    def staleness(self, spec: LockSpec, files: Files) -> Report:
        """Where the inputs differ from what the lock records of them, if it records any."""
        return Report()

    def faults(self, spec: LockSpec, files: Files) -> list[Finding]:
        """What uv accepted in the lock that has just been staged, though its kind forbids it."""
        return []

    def explain(
        self,
        failure: NoSolution,
        spec: LockSpec,
        files: Files,
        resolver: Resolver,
        request: Request,
    ) -> list[Finding]:
        """The lines of the inputs that are in conflict, after `make` has failed."""
        from engine_pins.resolve.conflicts import explain_failure

        return explain_failure(failure, spec, files, resolver, request)

    def lock_set(self, spec: LockSpec, files: Files, resolver: Resolver) -> LockSet | None:
        """How a bump resolves this lock. None makes it a layer, which `uv pip compile` resolves."""
        return None

    def set_cutoff(
        self, specs: Sequence[LockSpec], workspace: Workspace, files: Files, timestamp: str
    ) -> None:
        """Stage the edits that give these locks of its kind this `exclude-newer`."""
        origin = specs[0].origin
        raise InputError.at(origin.path, origin.line, "this kind of lock takes no cut-off")

    def can_stand_alone(self, spec: LockSpec, files: Files) -> bool:
        """Whether the lock was copied away from its inputs, and is to be judged without them."""
        return False

    def unblock_hint(self, spec: LockSpec, limit: Entry, override: Entry, files: Files) -> str:
        """How to stop a constraint from blocking an override."""
        return "change or remove one of the two"

    def routing_hint(self, package: str) -> str | None:
        """The setting that takes one package from an index of its own, if there is one."""
        return None
