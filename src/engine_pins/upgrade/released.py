"""The release to read in the place of an old version that no index has."""

from packaging.version import InvalidVersion, Version

from engine_pins.findings import CouldNotLook
from engine_pins.index.client import Index


def release_at_or_before(index: Index, package: str, version: str) -> str | None:
    """The version itself where the index has it, or can't say."""
    try:
        wanted = Version(Version(version).public)
        releases = [release.version for release in index.releases(package, ignore_cutoff=True)]
    except (CouldNotLook, InvalidVersion):
        return version
    if any(Version(release.public) == wanted for release in releases):
        return version
    earlier = [release for release in releases if release < wanted]
    return str(max(earlier)) if earlier else None
