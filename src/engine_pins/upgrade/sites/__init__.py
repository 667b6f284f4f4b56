"""A bump's work on everything besides the locks that carries the version."""

from engine_pins.upgrade.sites.changes import SiteChanges, SiteEdit
from engine_pins.upgrade.sites.steps import Sites

__all__ = ["SiteChanges", "SiteEdit", "Sites"]
