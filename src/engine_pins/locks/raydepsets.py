"""A lock that a depset of raydepsets describes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine_pins.locks.compiled import CompiledMaker

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec


class RaydepsetsMaker(CompiledMaker):
    """Writes the bytes that raydepsets would, so that its own `--check` accepts them."""

    strip_advice = (
        "add `{command}` to the depset's `pre_hooks`, and use {output} as its constraints"
    )

    def can_stand_alone(self, spec: LockSpec, files: Files) -> bool:
        """The configuration is here, so a missing input is a fault."""
        return False
