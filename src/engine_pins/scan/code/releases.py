"""The releases that code is judged against: the new ones, the old ones, and those in between."""

import re
from collections.abc import Callable, Collection, Mapping

from packaging.version import InvalidVersion, Version

from engine_pins.findings import CouldNotLook
from engine_pins.python.values import Truth
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.moved import Moves
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View

FOR_ANOTHER_RELEASE = "it is named for another release"
_RELEASE = re.compile(r"(\d+)[._](\d+)[._](\d+)")


def vanished_modules(
    now: Installation, before: Installation, arrived: Collection[str]
) -> dict[str, Layout]:
    """The top-level modules that a package has dropped, or has taken with it out of the lock."""
    vanished = {}
    for old in filter(None, map(before.layout, before.scanned)):
        for top_level in old.top_levels - now.scanned_top_levels:
            if old.name not in now.versions:
                # A package that is renamed, or replaced by another build, keeps its modules.
                heirs = filter(None, map(now.layout, sorted(arrived)))
                if not now.providers(top_level) and all(
                    top_level not in h.top_levels for h in heirs
                ):
                    vanished[top_level] = old
            elif (new := now.layout(old.name)) and now.has_lost(old.name, top_level):
                vanished[top_level] = new
    return vanished


class Releases:
    """What has been read of them is shared by all the modules that are checked."""

    def __init__(self, now: View, before: View | None, vanished: Mapping[str, Layout]) -> None:
        self.now = now
        self.before = before
        self.vanished = vanished
        """The top-level modules that no package has now, each with the release that had it."""
        self.moves = Moves(now, before)
        self.moves_back = Moves(before, now) if before else None
        self.views = [now, before] if before else [now]
        self.top_levels = now.installation.scanned_top_levels.union(vanished)
        self._between: dict[str, list[str]] = {}
        self._views: dict[tuple[str, str], View] = {}

    def old_version(self, package: str) -> str | None:
        """None for a package that has not moved."""
        if self.before and package in self.before.installation.scanned:
            return self.before.installed_version(package)
        return None

    def is_for_another(self, package: str, file: str) -> bool:
        """Whether a path such as `plugin/v0_10_0/` spells a release other than the two scanned."""
        scanned = [_numbers(view.installed_version(package)) for view in self.views]
        majors = {numbers[0] for numbers in scanned}
        spelt = [numbers for numbers in _RELEASE.findall(file) if numbers[0] in majors]
        return bool(spelt) and set(spelt).isdisjoint(scanned)

    def is_for_the_old(self, package: str, file: str) -> bool:
        """Whether a path spells the old release, so that the file may stay behind with it."""
        spelt = _RELEASE.findall(file)
        old, new = self.old_version(package), self.now.installed_version(package)
        return bool(old) and _numbers(old) in spelt and _numbers(new) not in spelt

    def find_home(self, view: View, missing: Symbol, *, may_guess: bool) -> Symbol | None:
        """Where a name is in one of the views. Only the two ends are searched."""
        moves: Moves | None = self.moves
        if view is self.before:
            # Code that was written for the new release can still be compared with the old one.
            moves = self.moves_back if self.now.name_exists(*missing) else None
        home = moves.home(missing) if moves else None
        if home and home.is_only:
            return Symbol(home.module, missing.name)
        return self.moves.successor(missing) if may_guess and view is not self.before else None

    def since(self, layout: Layout, is_broken: Callable[[View], Truth]) -> str:
        """The end of a message on something that worked before: when it broke, if not just now."""
        old = self.old_version(layout.name)
        if not old:
            return ""
        first = self._first_broken(layout.name, is_broken)
        if first is None:
            return f" (changed after {old})"
        return "" if first == layout.version else f" (changed in {first})"

    def _first_broken(self, package: str, is_broken: Callable[[View], Truth]) -> str | None:
        """The release in which something that worked in the old one broke. None if unknown."""
        try:
            versions = self._versions_between(package)
            good, bad = 0, len(versions) - 1
            while bad - good > 1:
                middle = (good + bad) // 2
                broken = is_broken(self._view_at(package, versions[middle]))
                if broken is None:
                    return None
                good, bad = (good, middle) if broken else (middle, bad)
        except (CouldNotLook, InvalidVersion):
            return None
        return versions[bad]

    def _versions_between(self, package: str) -> list[str]:
        """From the old one to the new one, both included. In a downgrade, just those two."""
        if package not in self._between:
            old, new = self.old_version(package) or "", self.now.installed_version(package) or ""
            low, high = Version(Version(old).public), Version(Version(new).public)
            between = []
            for release in self.now.installation.index.releases(package, ignore_cutoff=True):
                version = release.version
                is_final = not (release.yanked or version.is_prerelease or version.local)
                if is_final and low < version < high and any(f.is_wheel for f in release.files):
                    between.append(str(version))
            self._between[package] = [old, *between, new]
        return self._between[package]

    def _view_at(self, package: str, version: str) -> View:
        if (package, version) not in self._views:
            now = self.now.installation
            installation = now.with_versions({package: version}, now.scanned)
            installation.require(package)
            self._views[package, version] = View(installation)
        return self._views[package, version]


def _numbers(version: str | None) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", f"{version or ''}.0.0")[:3])
