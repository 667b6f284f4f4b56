"""Versions as sites write them."""

import re
from typing import TYPE_CHECKING

from engine_pins.formats.entry import public

if TYPE_CHECKING:
    from packaging.version import Version

VERSION = r"\d{1,9}(?:\.\d{1,9})+(?:(?:a|b|rc)\d{1,9})?(?:\.post\d{1,9})?(?:\.dev\d{1,9})?"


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


def whole(version: str) -> str:
    """A pattern for this version where it is not part of a longer one."""
    return rf"(?<!\d)(?<!\d\.){re.escape(version)}(?!\.?\d)"


def series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def squashed(version: str) -> str:
    return version.replace(".", "")


def before_squashed(package: str) -> str:
    """A pattern for what shows that digits are a version: `v`, or the package's name, cut short."""
    return rf"(?<![a-z])(?:v|{re.escape(package[:3])}[a-z]*[-_]?)"


def spells(text: str, package: str, version: str) -> bool:
    """True for vllm 0.27.1 in `x-0.27.1-y`, `x_0_27_1`, `v0271` and `vllm027`."""
    separated = whole(version).replace(re.escape(version), version.replace(".", "[._-]"))
    digits = f"{squashed(version)}|{squashed(series(version))}"
    run_together = rf"{before_squashed(package)}(?:{digits})(?!\d)"
    return re.search(f"{separated}|{run_together}", text, re.IGNORECASE) is not None
