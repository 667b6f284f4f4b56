"""Version sites: the places outside the locks that name a package's version."""

from engine_pins.workspace.sites.bump import bump_sites, declared_versions

__all__ = ["bump_sites", "declared_versions"]
