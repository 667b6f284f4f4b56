"""Version sites: the places outside the locks that name a package's version."""

from engine_pins.workspace.sites.declared import declared_versions

__all__ = ["declared_versions"]
