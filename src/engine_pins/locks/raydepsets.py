"""A lock that a depset of raydepsets describes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.findings import InputError, did_you_mean
from engine_pins.locks.compiled import CompiledMaker

if TYPE_CHECKING:
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec, Workspace
    from engine_pins.workspace.recipe import Relax


class RaydepsetsMaker(CompiledMaker):
    """Writes the bytes that raydepsets would, so that its own `--check` accepts them."""

    strip_advice = (
        "add `{command}` to the depset's `pre_hooks`, and use {output} as its constraints"
    )

    def text(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> str:
        assert spec.recipe
        if spec.recipe.relax:
            return relaxed(spec, spec.recipe.relax, files)
        content = super().text(spec, files, resolver, request)
        if spec.recipe.drops_index_line:
            return re.sub(r"(?m)^--index-url .*\n", "", content).lstrip("\n")
        return content

    def set_cutoff(
        self, specs: Sequence[LockSpec], workspace: Workspace, files: Files, timestamp: str
    ) -> None:
        from engine_pins.workspace.sources.cutoff import add_to_yaml

        add_to_yaml([spec for spec in specs if spec.command], "append_flags", files, timestamp)

    def can_stand_alone(self, spec: LockSpec, files: Files) -> bool:
        """The configuration is here, so a missing input is a fault."""
        return False


def relaxed(spec: LockSpec, recipe: Relax, files: Files) -> str:
    """The source's lock without the relaxed packages."""
    from engine_pins.formats.relax import relax

    source = files.requirements(recipe.source)
    names = [entry.name for entry in source.entries]
    for package in recipe.packages:
        if package not in names:
            message = f"can't relax `{package}`, which is not in {files.name(recipe.source)}"
            hint = did_you_mean(package, names) or "take it out of `packages`"
            raise InputError.at(spec.origin.path, spec.origin.line, message, hint)
    return relax(source, recipe.packages)
