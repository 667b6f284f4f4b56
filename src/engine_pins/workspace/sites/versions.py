"""Comparing versions as sites write them."""

import re
from typing import TYPE_CHECKING

from engine_pins.formats.entry import public

if TYPE_CHECKING:
    from packaging.version import Version


def as_version(text: str) -> "Version":
    """Without its local label. What is no version sorts first."""
    from packaging.version import InvalidVersion, Version

    try:
        return Version(public(text))
    except InvalidVersion:
        return Version("0")


def same_version(one: str, other: str) -> bool:
    """`0.29` is `0.29.0`, and so is `0.29.0+cpu`."""
    return one == other or as_version(one) == as_version(other)


def squashed(version: str) -> str:
    return version.replace(".", "")


def spells(text: str, version: str) -> bool:
    """True for 0.27.1 in `x-0.27.1-y`, `x_0_27_1`, `v0271` and `vllm027`."""
    parts = version.split(".")
    dotted = r"[._-]".join(map(re.escape, parts))
    short = "|".join({re.escape(squashed(version)), re.escape("".join(parts[:2]))})
    pattern = (
        rf"(?<!\d)(?<!\d\.){dotted}(?!\.?\d)|(?:(?<=[A-Za-z])|(?<=[A-Za-z][-_]))(?:{short})(?!\d)"
    )
    return re.search(pattern, text) is not None
