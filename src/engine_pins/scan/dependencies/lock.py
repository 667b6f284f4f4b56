"""A lock as the scan of its packages sees it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet

from engine_pins.index.client import Index


@dataclass(frozen=True)
class ScannedLock:
    """The releases that are installed together, and where the use of them starts."""

    index: Index
    """As this lock sees it, with its target."""
    versions: Mapping[str, str]
    engines: Collection[str] = ()
    """Also the package that a bump or `--with` names. Any of their modules may be loaded."""
    named: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The packages that the inputs name, each with its extras."""
    user_modules: Collection[str] = ()
    """The dotted names that the user's code imports."""
    allowed: Mapping[str, SpecifierSet] = field(default_factory=dict)
    """What deliberate pins let a package be. Movable pins and earlier bounds are left out."""
