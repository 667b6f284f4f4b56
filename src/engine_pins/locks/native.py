"""A lock that a depset of `pins`' own configuration describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.findings import Finding, Report
from engine_pins.formats.locks import lock_format
from engine_pins.locks.maker import LockMaker
from engine_pins.locks.refusals import is_folder
from engine_pins.workspace.digest import inputs_digest, is_current
from engine_pins.workspace.inputs import read_inputs

if TYPE_CHECKING:
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec, Workspace


class NativeMaker(LockMaker):
    """Has uv solve the lock, and writes it under a header with the digest of its inputs."""

    may_steer_uv = True

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        from engine_pins.resolve.lock_text import pylock_body, requirements_body, with_header
        from engine_pins.resolve.request import problem_for

        inputs = read_inputs(spec, files)
        problem = problem_for(spec, inputs, files, request)
        if lock_format(spec.output) == "pylock":
            solution = resolver.solve(problem)
            body = pylock_body(spec, *resolver.pylock(problem, solution), files.root)
        else:
            solution = resolver.solve(problem, hashes=spec.hashes)
            body = requirements_body(spec, inputs, solution)
        return with_header(spec, inputs, files, body, solution)

    def is_current(self, spec: LockSpec, files: Files) -> bool:
        inputs = read_inputs(spec, files)
        # The digest doesn't cover what a local project depends on.
        has_folder = any(is_folder(entry) for entry in inputs.requirements)
        return not has_folder and is_current(spec, inputs, files)

    def must_suit_pip(self, spec: LockSpec) -> bool:
        return True

    def staleness(self, spec: LockSpec, files: Files) -> Report:
        lock = files.lock(spec.output)
        if lock is None or lock.header is None:
            return Report()
        if lock.header.inputs == inputs_digest(spec, read_inputs(spec, files), files, lock):
            return Report()
        message = "the inputs or settings of {locks} changed since the last compile"
        hint = "run `pins compile`"
        return Report((Finding("stale-lock", "error", message, None, lock.path, 1, hint),))

    def faults(self, spec: LockSpec, files: Files) -> list[Finding]:
        """uv only constrains a subset by its source, and would let it take any other package."""
        lock = files.lock(spec.output)
        source = files.lock(spec.subset_of) if spec.subset_of else None
        if lock is None or source is None:
            return []
        asked = {entry.name: entry for entry in read_inputs(spec, files).requirements}
        source_name = files.name(source.path)
        findings = []
        for name in sorted(lock.by_name.keys() - {*source.by_name, *source.left_out}):
            message = f"{name} is not in {source_name}, of which {spec.depset} is a subset"
            hint = "add it to the source's requirements, or use `extends`"
            place = asked.get(name, spec.origin)
            findings.append(
                Finding("no-solution", "error", message, name, place.path, place.line, hint)
            )
        return findings

    def set_cutoff(
        self, specs: Sequence[LockSpec], workspace: Workspace, files: Files, timestamp: str
    ) -> None:
        from engine_pins.workspace.native_cutoff import set_native_cutoff

        set_native_cutoff(workspace, files, timestamp)

    def routing_hint(self, package: str) -> str:
        return f'indexes = [{{ url = "...", packages = ["{package}"] }}]'
