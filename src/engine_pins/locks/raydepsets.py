"""A lock that a depset of raydepsets describes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from engine_pins.formats.text import decode
from engine_pins.locks.compiled import CompiledMaker

if TYPE_CHECKING:
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec


class RaydepsetsMaker(CompiledMaker):
    """Writes the bytes that raydepsets would, so that its own `--check` accepts them."""

    strip_advice = (
        "add `{command}` to the depset's `pre_hooks`, and use {output} as its constraints"
    )

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        data = super().make(spec, files, resolver, request)
        if not (spec.recipe and spec.recipe.drops_index_line and spec.recipe.command):
            return data
        text = decode(data, spec.output)
        return text.encode(re.sub(r"(?m)^--index-url .*\n", "", text.content).lstrip("\r\n"))

    def can_stand_alone(self, spec: LockSpec, files: Files) -> bool:
        """The configuration is here, so a missing input is a fault."""
        return False
