"""Whose a top-level module was, when nobody in the lock has it."""

from collections.abc import Collection
from contextlib import suppress

from packaging.version import Version

from engine_pins.findings import CouldNotLook
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.packages import Packages, top_modules
from engine_pins.scan.dependencies.releases import around, farther
from engine_pins.scan.view.layout import NOT_A_LIBRARY

# It was once in every environment, so packages use it without saying so.
_TAKEN_FOR_GRANTED = "setuptools"


def claim_from_earlier_lock(packages: Packages, earlier: Packages, moved: Collection[str]) -> None:
    for name in moved:
        if name in earlier.versions and (layout := earlier.installation.layout(name)):
            for module in top_modules(layout):
                packages.claim(module, name)


def claim_from_earlier_releases(packages: Packages, lock: ScannedLock, name: str) -> None:
    """For the modules without which the package can't even be imported. Raises CouldNotLook."""
    importer = packages.importer(name)
    tops = top_modules(importer.layout)
    orphans = set()
    for orphan in packages.orphans(name):
        users = []
        for module, importing in importer.mentions.unconditional.items():
            if module.partition(".")[0] == orphan:
                users += importing
        if users and not NOT_A_LIBRARY.fullmatch(orphan):
            is_vital = not importer.taken_down(users).isdisjoint(tops)
            if is_vital or (name in lock.named and name not in lock.engines):
                orphans.add(orphan)
    if not orphans:
        return
    for provider in dict.fromkeys((_TAKEN_FOR_GRANTED, *lock.declared_by(name), *lock.named)):
        if orphans and provider != name and provider in packages.readable:
            with suppress(CouldNotLook):  # Then the module counts as an optional one.
                for orphan in _once_had(packages, provider, orphans):
                    packages.claim(orphan, provider)
                    orphans.remove(orphan)


def _once_had(packages: Packages, provider: str, top_levels: set[str]) -> set[str]:
    installation, locked = packages.installation, Version(packages.versions[provider])
    versions = around(installation.index, provider, locked)
    for position in farther(versions.index(locked), len(versions), -1):
        layout = installation.with_versions({provider: str(versions[position])}, ()).layout(
            provider
        )
        if layout and layout.archive.file.is_wheel and layout.top_levels & top_levels:
            return top_levels & layout.top_levels
    return set()
