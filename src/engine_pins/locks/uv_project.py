"""The uv.lock of a uv project."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.findings import Finding, Report
from engine_pins.locks.maker import LockMaker

if TYPE_CHECKING:
    from engine_pins.findings import Finding
    from engine_pins.locks.sets.lock_set import LockSet
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.resolve.uv import NoSolution
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec, Workspace


class UvProjectMaker(LockMaker):
    """Runs `uv lock`."""

    compares_inputs = True

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        from engine_pins.resolve.lock_project import lock_project
        from engine_pins.resolve.request import upgrade_flags

        flags = upgrade_flags(spec, files, request)
        if request.refresh_hashes:
            flags.append("--refresh")
        return lock_project(spec, files, resolver.uv, flags)

    def set_cutoff(
        self, specs: Sequence[LockSpec], workspace: Workspace, files: Files, timestamp: str
    ) -> None:
        from engine_pins.workspace.sources.cutoff import add_to_settings

        for spec in specs:
            if spec.recipe and spec.recipe.settings:
                add_to_settings(spec.recipe.settings, files, timestamp)

    def staleness(self, spec: LockSpec, files: Files) -> Report:
        from engine_pins.locks.uv_lock.staleness import uv_lock_staleness

        lock = files.lock(spec.output)
        return uv_lock_staleness(spec, lock, files) if lock else Report()

    def explain(
        self,
        failure: NoSolution,
        spec: LockSpec,
        files: Files,
        resolver: Resolver,
        request: Request,
    ) -> list[Finding]:
        """In uv's words: `uv pip compile` can't repeat a project's resolve to narrow it down."""
        from engine_pins.resolve.conflicts import no_solution
        from engine_pins.resolve.problem import Problem

        return [no_solution(resolver, Problem(spec), failure)]

    def lock_set(self, spec: LockSpec, files: Files, resolver: Resolver) -> LockSet:
        from engine_pins.locks.sets.uv_project import UvProject

        return UvProject(spec, files, resolver)
