"""A lock as the scan of its packages sees it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from packaging.specifiers import SpecifierSet

from engine_pins.index.client import Index
from engine_pins.scan.dependencies.releases import declared_ranges


@dataclass(frozen=True)
class ScannedLock:
    """The releases that are installed together, and where the use of them starts."""

    index: Index
    """As this lock sees it, with its target."""
    versions: Mapping[str, str]
    engines: Collection[str] = ()
    """Also the package that a bump names. They load modules by name, so any may be reached."""
    named: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The packages that the inputs or `--with` name, each with its extras."""
    user_modules: Collection[str] = ()
    """The dotted names that the user's code imports."""
    allowed: Mapping[str, SpecifierSet] = field(default_factory=dict)
    """What deliberate pins let a package be. Movable pins and earlier bounds are left out."""

    def declared_by(self, name: str) -> dict[str, SpecifierSet]:
        """The direct dependencies of a locked package. Raises CouldNotLook."""
        if name not in self._declared:
            extras = self.named.get(name, ())
            self._declared[name] = declared_ranges(self.index, name, self.versions[name], extras)
        return self._declared[name]

    @cached_property
    def _declared(self) -> dict[str, dict[str, SpecifierSet]]:
        return {}
