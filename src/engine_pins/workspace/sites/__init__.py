"""Version sites: the places outside the locks that name a package's version."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine_pins.workspace.sites.declared import declared_versions as declared_versions


def __getattr__(name: str) -> Any:
    """Imported on demand, since `pins check` needs only `file_kinds` while nothing changes."""
    if name != "declared_versions":
        raise AttributeError(name)
    from engine_pins.workspace.sites.declared import declared_versions

    return declared_versions
